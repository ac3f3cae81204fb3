// A PC on fewer ranks than the solver around it, as under bjacobi and asm, must not raise an error: the other ranks
// would wait for ever. So it holds the error, and acts as a failed PC, which PETSc tells all ranks of. If the outermost
// PC has our presolve, that raises the error on all of them.
#pragma once
#include <functional>

#include "petsc/objects.hpp"

namespace gpupc {

// Runs `body`, which may throw only on all ranks of the PC. That is of one of our types, or has one inside. Returns
// false if an error is held instead of being thrown. Those of PETSc and of the program's callbacks are never held.
bool run_or_hold_error(PC pc, const std::function<void()> &body);
void raise_or_hold(PC pc, const PetscErrorText &error);

// Collective. Raises the first error that is held inside an outermost PC. The solvers inside can then try again.
void raise_held_error(PC pc);
// For an outer PC whose error is being raised. PETSc would keep the failures that the error has caused.
void forget_failures_inside(PC pc);

}  // namespace gpupc
