#pragma once
#include "petsc/pc/context.hpp"

namespace gpupc {

// The user's choices, with those that PETSc's objects hold. `diagonal_part` is this rank's. Collective, within
// Ranks::together.
Choices choices_for_matrix(PC pc, Mat diagonal_part, int block_size);

}  // namespace gpupc
