#include "device/reduction.hpp"

#include <algorithm>

#include "device/tuning.hpp"

namespace gpupc {

Grid Reduction::prepare(const Kernel &kernel, std::size_t items, Field field, std::size_t rounds) {
  groups_ = std::min(kernel.cover(items).groups, tuning::reduction_groups_per_unit * device_.traits().compute_units);
  const std::size_t scalars = 2 * groups_ * rounds, bytes = scalars * scalar_bytes(field);
  if (!partial_results_ || partial_results_.bytes() < bytes || partial_results_.field() != field) {
    partial_results_ = device_.allocate_scalars(field, scalars);
  }
  fetched_.resize(bytes / sizeof(double));
  return {groups_, kernel.group_size()};
}

void Reduction::fetch(const std::function<void()> &meanwhile) {
  device_.read_first(partial_results_, fetched_.data(), fetched_.size() * sizeof(double), meanwhile);
}

Complex Reduction::fetched(std::size_t round, std::size_t group, std::size_t member) const {
  const std::size_t index = 2 * (round * groups_ + group) + member;
  if (partial_results_.field() == Field::real) return fetched_[index];
  return {fetched_[2 * index], fetched_[2 * index + 1]};
}

std::array<Complex, 2> Reduction::sums(std::size_t round) const {
  std::array<Complex, 2> totals;
  for (std::size_t group = 0; group < groups_; ++group) {
    for (const std::size_t member : {0, 1}) totals[member] += fetched(round, group, member);
  }
  return totals;
}

std::array<double, 2> Reduction::maxima(std::size_t round) const {
  std::array<double, 2> largest{};
  for (std::size_t group = 0; group < groups_; ++group) {
    for (const std::size_t member : {0, 1}) {
      largest[member] = std::max(largest[member], fetched(round, group, member).real());
    }
  }
  return largest;
}

}  // namespace gpupc
