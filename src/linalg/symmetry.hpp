#pragma once
#include "linalg/matrix.hpp"
#include "linalg/parallel/ranks.hpp"

namespace gpupc {

// The matrix that the upper triangle stands for, on the same values. A complex matrix that stores both triangles is
// taken for Hermitian if it is nearer to that than to symmetric.
Matrix from_upper_triangle(Matrix matrix);

// How the matrix could be stored, with no more change than rounding makes. The scales must bring its rows to a size of
// about 1. A matrix that is both symmetric and Hermitian counts as symmetric. Each of the ranks has a part of it.
Symmetry symmetry_of(const Matrix &matrix, const Buffer<double> &row_scale, const Buffer<double> &column_scale,
                     Ranks &ranks);

}  // namespace gpupc
