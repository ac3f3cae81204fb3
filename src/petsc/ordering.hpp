#pragma once
#include "base/bulk_array.hpp"
#include "petsc/objects.hpp"

namespace gpupc {

// One of PETSc's orderings, by blocks. Where PETSc orders scalars, a block goes where its first row does.
Indices petsc_ordering(Mat part, const std::string &name, int block_size);

// The column that PCFactorReorderForNonzeroDiagonal gives each scalar row, when it starts from that ordering.
Indices columns_for_nonzero_diagonal(Mat part, const std::string &name, PetscReal tolerance);

}  // namespace gpupc
