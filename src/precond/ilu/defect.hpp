// How far factors are from their matrix, and the shift that brings them nearest.
#pragma once
#include "precond/ilu/shifts.hpp"
#include "precond/probe.hpp"

namespace gpupc {

// For triangles that are still scaled, as an elimination leaves them.
bool has_harmless_defect(const Matrix &a, const Equilibration &equilibration, const Factors &factors);

// Exact factors of A + s diag(A). s is 0 unless a pivot then fails, or tiny ones make the
// defect large. If the matrix stores one triangle and has a definite diagonal, so must the pivots be, as CG needs.
ShiftResult eliminate_with_least_defect(const Elimination &elimination, const Equilibration &equilibration,
                                        PivotRule rule, const Factors &factors);

}  // namespace gpupc
