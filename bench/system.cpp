#include "system.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

namespace bench {
namespace {

template <class Visit>
void for_each_entry(const System &system, const Visit &visit) {
  const int size = system.block_size;
  const double *value = system.values.data();
  for (int i = 0; i < system.block_rows(); ++i) {
    for (int at = system.start[i]; at < system.start[i + 1]; ++at) {
      for (int c = 0; c < size; ++c) {
        for (int r = 0; r < size; ++r) visit(i * size + r, system.column[at] * size + c, *value++);
      }
    }
  }
}

// Where scalar (i, j) is in the values, or -1.
std::ptrdiff_t place_of(const System &system, int i, int j) {
  const int size = system.block_size;
  const auto end = system.column.begin() + system.start[i / size + 1];
  const auto at = std::lower_bound(system.column.begin() + system.start[i / size], end, j / size);
  return at == end || *at != j / size ? -1 : ((at - system.column.begin()) * size + j % size) * size + i % size;
}

}  // namespace

std::vector<double> System::times(const std::vector<double> &x) const {
  std::vector<double> y(size());
  for_each_entry(*this, [&](int i, int j, double value) { y[i] += value * x[j]; });
  return y;
}

bool System::suits_cg() const {
  const auto value_at = [&](int i, int j) {
    const std::ptrdiff_t place = place_of(*this, i, j);
    return place < 0 ? 0 : values[place];
  };
  std::vector<double> diagonal(size());
  for (int i = 0; i < size(); ++i) diagonal[i] = value_at(i, i);
  bool suits = std::all_of(diagonal.begin(), diagonal.end(), [](double value) { return value > 0; });
  for_each_entry(*this, [&](int i, int j, double value) {
    suits = suits && std::abs(value - value_at(j, i)) <= 1e-12 * std::sqrt(diagonal[i] * diagonal[j]);
  });
  return suits;
}

System System::with_block_size(int new_size) const {
  if (new_size == block_size) return *this;
  std::vector<Entry> entries;
  entries.reserve(values.size());
  for_each_entry(*this, [&](int i, int j, double value) { entries.push_back({i, j, value}); });
  return assemble(name, size(), entries, new_size);
}

System System::renumbered(const std::vector<int> &numbers) const {
  std::vector<Entry> entries;
  entries.reserve(values.size());
  for_each_entry(*this, [&](int i, int j, double value) { entries.push_back({numbers[i], numbers[j], value}); });
  return assemble(name, size(), entries, block_size);
}

double *System::block(int i, int j) { return &values.at(place_of(*this, i * block_size, j * block_size)); }

DerivedSystem::DerivedSystem(System original, const std::function<System(const System &)> &derive) {
  const std::vector<double> values = original.values;
  std::iota(original.values.begin(), original.values.end(), 1.0);
  system_ = derive(original);
  sources_.assign(system_.values.begin(), system_.values.end());
  follow(values);
}

void DerivedSystem::follow(const std::vector<double> &values) {
  std::transform(sources_.begin(), sources_.end(), system_.values.begin(),
                 [&](std::size_t source) { return source > 0 ? values[source - 1] : 0; });
}

System assemble(std::string name, int size, const std::vector<Entry> &entries, int block_size) {
  if (block_size < 1 || size % block_size != 0) {
    throw std::runtime_error("the block size " + std::to_string(block_size) + " does not divide " +
                             std::to_string(size) + " rows");
  }
  if (entries.size() >= std::numeric_limits<int>::max()) throw std::runtime_error("the limit is 2^31 entries");
  const int rows = size / block_size;
  std::vector<int> next(rows + std::size_t{1}), columns(entries.size());
  for (const Entry &entry : entries) ++next[entry.row / block_size + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (const Entry &entry : entries) columns[next[entry.row / block_size]++] = entry.column / block_size;

  System system{std::move(name), block_size, {0}, {}, {}};
  for (int i = 0; i < rows; ++i) {
    const auto first = columns.begin() + (i ? next[i - 1] : 0), last = columns.begin() + next[i];
    std::sort(first, last);
    system.column.insert(system.column.end(), first, std::unique(first, last));
    system.start.push_back(static_cast<int>(system.column.size()));
  }
  system.values.resize(system.column.size() * block_size * block_size);
  for (const Entry &entry : entries) system.values[place_of(system, entry.row, entry.column)] += entry.value;
  return system;
}

}  // namespace bench
