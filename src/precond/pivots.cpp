#include "precond/pivots.hpp"

#include <algorithm>

namespace gpupc {

PivotRule pivot_rule(std::optional<double> zero_pivot) {
  PivotRule rule{};
  rule.absolute = zero_pivot.value_or(0);
  rule.relative = std::min(rounding_level, zero_pivot.value_or(rounding_level));
  return rule;
}

PivotStatus PivotStatus::read(const DeviceStatus &status) {
  const auto rows = status.read();
  return {rows[PIVOT_ZERO], rows[PIVOT_OVERFLOW], rows[PIVOT_INDEFINITE], rows[PIVOT_GROUNDED],
          DeviceStatus::count(rows[PIVOT_GROUNDED_COUNT])};
}

std::optional<Failure> PivotStatus::failure(int block_size, const SharedPermutation &numbering) const {
  if (clean()) return std::nullopt;
  const auto first_row_of = [&](int block_row) {
    return (numbering ? numbering->order()[block_row] : block_row) * block_size;
  };
  const int other_fault = std::min(overflow.value_or(INT_MAX), indefinite.value_or(INT_MAX));
  if (zero_pivot && *zero_pivot / block_size <= other_fault) {
    return Failure{Failure::Kind::zero_pivot, first_row_of(*zero_pivot / block_size) + *zero_pivot % block_size};
  }
  // PETSc too reports a pivot of the wrong sign as a zero one.
  return Failure{overflow == other_fault ? Failure::Kind::overflow : Failure::Kind::zero_pivot,
                 first_row_of(other_fault)};
}

}  // namespace gpupc
