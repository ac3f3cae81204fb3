#pragma once
#include "petsc/pc/context.hpp"

namespace gpupc {

// Decides whether the KSP's coming solve is resident, and prepares it if so.
PetscErrorCode presolve(PC pc, KSP ksp, Vec b, Vec x);

}  // namespace gpupc
