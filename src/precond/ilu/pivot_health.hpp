#pragma once
#include "precond/ilu/factors.hpp"
#include "precond/probe.hpp"

namespace gpupc {

// What the worst pivot tells of the factors. A probe can miss a single bad place; this cannot.
struct PivotHealth {
  // A pivot's size, where each row of the matrix has size 1. It is at most 1 for an M-matrix. Where it is large the
  // preconditioner is nearly blind, and a preconditioned residual hides the error.
  double growth = 0;
  // By how much a pivot's inverse magnifies the rounding of its terms.
  double cancellation = 0;
  bool diagonal_is_definite = false;  // all the matrix's diagonal blocks, with one sign
  bool pivots_are_definite = false;   // all the pivots, with one sign
};

// Elasticity and reservoir problems have about 1. Beside a multiplier, 3.6 has hidden an error of 2%.
constexpr double harmless_growth = 2;

PivotHealth inspect_pivots(const Matrix &a, const Equilibration &equilibration, const Factors &factors);

}  // namespace gpupc
