#pragma once
#include "petsc/pc/context.hpp"

namespace gpupc {

// What the last set-up has decided. Only a group's owner knows.
Report describe_decisions(const Setup &setup);

void view(PC pc, PetscViewer viewer);

}  // namespace gpupc
