// Regions of matrices that store all their entries, alone or added to another matrix.
#pragma once
#include "linalg/matrix.hpp"

namespace gpupc {

// Pattern::within keeps the result.
SharedPattern pattern_within(const Pattern &pattern, const Region &region);
Matrix submatrix(const Matrix &a, const Region &region);

// The sum has the shape and the account of b. The region of a lies at its top left.
SharedPattern pattern_of_sum(const Pattern &a, const Region &region, const Pattern &b);
Matrix sum_on(const SharedPattern &pattern, const Matrix &a, const Region &region, const Matrix &b);

}  // namespace gpupc
