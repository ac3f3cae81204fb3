#pragma once
#include "linalg/matrix.hpp"

namespace gpupc {

// Throws unless the kernels can take such blocks.
void require_block_size(int block_size);

// The matrix with square blocks of this size: itself if it has them, and otherwise a copy of a scalar matrix whose
// dimensions the size divides. Blocks are filled up with zeros.
Matrix with_block_size(const Matrix &matrix, int block_size);

}  // namespace gpupc
