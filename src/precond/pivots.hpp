#pragma once
#include <limits>

#include "device/status.hpp"
#include "linalg/permutation.hpp"
#include "linalg/pivot_rule.h"
#include "precond/failure.hpp"

namespace gpupc {

// A pivot that is this small beside the terms that it was summed from has lost all but its rounding errors.
constexpr double rounding_level = 100 * std::numeric_limits<double>::epsilon();

// Without a `zero_pivot` only the relative test applies. With one, PETSc's absolute test is added. One that is under
// the rounding level asks for tiny pivots to pass, as they do in PETSc, so it also lowers the relative test.
PivotRule pivot_rule(std::optional<double> zero_pivot = std::nullopt);

// The first rows at which the pivots of one factorization had each fault.
struct PivotStatus {
  static PivotStatus read(const DeviceStatus &status);

  bool clean() const { return !zero_pivot && !overflow && !indefinite; }
  // The earliest fault, for rows that were in the given numbering.
  std::optional<Failure> failure(int block_size, const SharedPermutation &numbering = {}) const;

  std::optional<int> zero_pivot;  // a scalar row
  std::optional<int> overflow;    // a block row
  std::optional<int> indefinite;  // likewise
  // These are no faults: pivots of floating parts. The block row is in the caller's numbering.
  std::optional<int> first_grounded;
  int grounded = 0;
};

}  // namespace gpupc
