// Exact factors, with PETSc's shifts where a pivot fails.
#pragma once
#include "precond/ilu/elimination.hpp"

namespace gpupc {

struct ShiftResult {
  PivotStatus pivots;  // of the last attempt, without those that were repaired
  double shift = 0;    // added to the whole diagonal
  bool repaired_pivots = false;
  double relative_shift = 0;  // that was found to be needed
};

ShiftResult eliminate_with_shifts(const Elimination &elimination, const FactorizerParameters &parameters,
                                  const Factors &factors);

// The sign that pivots must have under the positive-definite shift: -1 for a negative definite diagonal, and 0 where no
// shift is tried.
double definite_sign(const Matrix &a, const Factors &factors);
// That of the diagonal, if it is definite and the matrix stores one triangle of a real symmetric or Hermitian one; else
// 0.
double sign_for_cg(const Matrix &a, const Factors &factors);

}  // namespace gpupc
