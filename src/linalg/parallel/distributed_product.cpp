#include "linalg/parallel/distributed_product.hpp"

#include "linalg/matrix_product.hpp"
#include "linalg/parallel/items.hpp"
#include "linalg/submatrix.hpp"

namespace gpupc {
namespace {

// Only the columns of these rows come to the host.
EntryScatter::Entries requested_rows(const Halo &halo, const Pattern &pattern, const Numbering &columns) {
  const RowOffsets offsets = pattern.row_offsets();
  EntryScatter::Entries sent;
  for (const auto [node, rank] : halo.requests()) {
    for (int at = offsets.start[node]; at < offsets.start[node + 1]; ++at) {
      sent.add(at, rank, {halo.distribution().first() + node, 0});
    }
  }
  const Device &device = pattern.device();
  const std::vector<int> local = download_items(device, device.upload(sent.positions), pattern.on_device().column);
  for (std::size_t k = 0; k < local.size(); ++k) sent.places[k].column = columns.global(local[k]);
  return sent;
}

}  // namespace

std::optional<DistributedProduct> DistributedProduct::find(const OverlappedMatrix &a, const Pattern &b,
                                                           Numbering &columns, std::int64_t most_entries,
                                                           const EntryMask &kept) {
  const Device &device = a.square.device();
  DistributedProduct made;
  if (a.halo) {
    Numbering rows(a.halo->distribution(), a.halo->ghosts());
    made.ghost_rows_.emplace(device, requested_rows(*a.halo, b, columns), rows, columns);
    made.b_with_ghost_rows_ = pattern_of_sum(b, b.whole(), *made.ghost_rows_->pattern());
  }
  const Pattern &right = a.halo ? *made.b_with_ghost_rows_ : b;
  made.pattern_ = product_pattern(device, *a.own_rows().pattern, right, most_entries, kept);
  if (a.ranks().any(!made.pattern_)) return std::nullopt;
  return made;
}

Matrix DistributedProduct::of(const Matrix &a, const Matrix &b) const {
  if (!ghost_rows_) return product_on(pattern_, a, b);
  return product_on(pattern_, a, sum_on(b_with_ghost_rows_, b, b.pattern->whole(), ghost_rows_->deliver(b)));
}

}  // namespace gpupc
