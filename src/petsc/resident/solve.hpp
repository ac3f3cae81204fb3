// Resident solves: for the length of one KSPSolve, the products and the vector operations run on the device.
#pragma once
#include "petsc/resident/krylov.hpp"
#include "petsc/resident/plan.hpp"

namespace gpupc {

// Whether the KSP is an inner solver in the plan of the solve that is running.
bool belongs_to_running_solve(KSP ksp);

// Attaches b and x, so that what PETSc does with them before the method starts is on the device too.
void prepare_resident_solve(KSP ksp, Vec b, Vec x, Plan plan);
bool is_prepared(KSP ksp);
// Unless it is done, x has the values that the host last saw. A matrix may have been changed without PETSc's knowledge.
// A device's error is raised when the outermost iteration ends.
enum class SolveOutcome { done, matrix_changed_before, matrix_changed_meanwhile, device_failed };
// Runs the KSP's method. If its solve was prepared, that is resident, and ends with this call, after an error too. The
// outcome is the same on all ranks.
SolveOutcome run_resident_solve(KSP ksp, SolveFunction method);
// Ends a solve that was prepared but never ran.
void abandon_resident_solve();

}  // namespace gpupc
