// Factors by fixed-point sweeps over all entries at once.
#pragma once
#include "precond/ilu/elimination.hpp"

namespace gpupc {

enum class SweepStart { from_matrix, from_factors };

struct SweepResult {
  SweepStart start = SweepStart::from_matrix;
  double residual = 0;  // of A - L D U on the pattern, relative to A, under diagonal scaling
  bool diverged = false;
  PivotStatus pivots = {};
};

// `factors` may come back on other memory. Like the elimination, this leaves the triangles scaled.
SweepResult sweep_factors(const Elimination &elimination, const PivotRule &rule, int sweeps, SweepStart start,
                          Factors &factors);

}  // namespace gpupc
