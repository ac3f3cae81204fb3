// PETSc's own settings for factorizations: the PCFactor functions and the -pc_factor_ options.
#pragma once
#include "petsc/pc/context.hpp"

namespace gpupc {

void read_factor_options(PC pc, OptionItems PetscOptionsObject);
void compose_factor_functions(PC pc);
void remove_factor_functions(PC pc);

}  // namespace gpupc
