// The settings of gpuamg, gpucpr and gpuams, as functions and as options.
#pragma once
#include "petsc/pc/context.hpp"

namespace gpupc {

void read_multigrid_options(PC pc, OptionItems PetscOptionsObject);
// Makes PCSetCoordinates work, on the type that uses them.
void compose_multigrid_functions(PC pc);
void remove_multigrid_functions(PC pc);

}  // namespace gpupc
