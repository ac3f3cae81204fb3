#pragma once
#include "petsc/pc/context.hpp"

namespace gpupc {

void view(PC pc, PetscViewer viewer);

}  // namespace gpupc
