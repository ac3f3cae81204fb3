// The pattern of threshold factors: the largest entries of the complete ones, as far as a search finds them.
#pragma once
#include "precond/ilu/symbolic.hpp"
#include "precond/probe.hpp"

namespace gpupc {

// What decided how many entries the factors have.
enum class FillLimit { none, asked_for, memory };

struct ThresholdPattern {
  FactorPattern pattern;
  FillLimit limit;
  int rounds;
};

// For a finite matrix with that equilibration. The pattern is symmetric if the matrix stores one triangle.
ThresholdPattern find_threshold_pattern(const Matrix &a, const Equilibration &equilibration,
                                        const FactorizerParameters &parameters);

}  // namespace gpupc
