#pragma once
#include "base/bulk_array.hpp"
#include "petsc/objects.hpp"

namespace gpupc {

// One of PETSc's orderings, by blocks. Where PETSc orders scalars, a block goes where its first row does.
Indices petsc_ordering(Mat part, const std::string &name, int block_size);

}  // namespace gpupc
