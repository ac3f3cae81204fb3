#pragma once
#include "linalg/matrix.hpp"

namespace gpupc {

// The matrix that the upper triangle stands for, on the same values. A complex matrix that stores both triangles is
// taken for Hermitian if it is nearer to that than to symmetric.
Matrix from_upper_triangle(Matrix matrix);

}  // namespace gpupc
