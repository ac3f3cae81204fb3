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

// Its steps, for a caller that finds the fill itself.

// With the twins of the upper triangle, if only that is read.
const SharedPattern &pattern_as_read(const Matrix &a);
// Empty for the natural order.
Indices elimination_order(const Pattern &pattern, const Ordering &ordering, int block_size);
FactorPattern split_by_levels(const Pattern &filled, Indices order);

// Their values are not set.
Factors allocate_factors(const FactorPattern &pattern, const Matrix &a);

}  // namespace gpupc
