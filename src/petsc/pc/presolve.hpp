// The way into resident solves: PETSc calls a PC's presolve before each solve of its KSP.
#pragma once
#include "petsc/objects.hpp"

namespace gpupc {

// Gives the PC a presolve that decides whether the KSP's coming solve is resident, and prepares it if so. It does
// nothing for a PC that has none of our types in it.
void install_presolve(PC pc);
// Whether it has a callback from PCSetPreSolve.
bool has_users_presolve(PC pc);

}  // namespace gpupc
