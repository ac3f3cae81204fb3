#pragma once
#include "precond/ilu/factors.hpp"
#include "precond/ilu/parameters.hpp"

namespace gpupc {

struct FactorPattern {
  std::shared_ptr<const LevelOrder> order;
  TrianglePatterns triangles;
};

// The symbolic factorization: the order, the fill and the levels. It reads none of the matrix's values.
FactorPattern analyse(const Matrix &a, const FactorizerParameters &parameters);

}  // namespace gpupc
