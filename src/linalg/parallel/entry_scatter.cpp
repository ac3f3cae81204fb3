#include "linalg/parallel/entry_scatter.hpp"

#include <algorithm>
#include <numeric>

#include "linalg/parallel/items.hpp"

namespace gpupc {
namespace {

// For each row, the k that have it as row_of[k].
HostPattern lists_by_row(Indices row_of, int rows) {
  HostPattern one_each(static_cast<int>(row_of.size()), rows);
  std::iota(one_each.start.begin(), one_each.start.end(), 0);
  one_each.column = std::move(row_of);
  return transposed(one_each.view());
}

}  // namespace

EntryScatter::EntryScatter(const Device &device, const Entries &sent, Numbering &rows, Numbering &columns)
    : ranks_(rows.distribution().ranks),
      route_(ranks_->route(sent.destinations)),
      positions_(device.upload(sent.positions)),
      targets_(route_->arrivals()) {
  Indices row_of, column_of;
  for (const Place &place : route_->deliver(sent.places)) {
    row_of.push_back(rows.local(place.row));
    column_of.push_back(columns.local(place.column));
  }
  const HostPattern arrivals = lists_by_row(std::move(row_of), rows.size());
  HostPattern pattern(rows.size(), columns.size());
  Indices &column = pattern.column;
  pattern.start[0] = 0;
  for (int row = 0; row < rows.size(); ++row) {
    for (const int k : arrivals.view()[row]) column.push_back(column_of[k]);
    const auto first = column.begin() + pattern.start[row];
    std::sort(first, column.end());
    const auto last = std::unique(first, column.end());
    for (const int k : arrivals.view()[row]) {
      targets_[k] = static_cast<int>(std::lower_bound(first, last, column_of[k]) - column.begin());
    }
    column.erase(last, column.end());
    pattern.start[row + 1] = static_cast<int>(column.size());
  }
  pattern_ = Pattern::upload(device, std::move(pattern));
}

Matrix EntryScatter::deliver(const Matrix &source) const {
  const Device &device = pattern_->device();
  const std::size_t block_bytes = source.config().block_bytes(), width = block_bytes / sizeof(double);
  const Buffer<double> message = device.allocate<double>(positions_.size() * width);
  gather_items(device, positions_, source.values, {block_bytes}, message);
  BulkArray<double> sent(message.size()), arrived(targets_.size() * width), sums(pattern_->entries() * width, 0);
  device.read(message, sent.data(), message.bytes());
  route_->forward(sent.data(), arrived.data(), block_bytes);
  for (std::size_t k = 0; k < targets_.size(); ++k) {
    for (std::size_t word = 0; word < width; ++word) sums[targets_[k] * width + word] += arrived[k * width + word];
  }
  return {pattern_, source.block, Scalars(device.upload(sums), source.values.field())};
}

}  // namespace gpupc
