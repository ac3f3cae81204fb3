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
// Runs the KSP's method. If its solve was prepared, that is resident, and ends with this call, after an error too.
void run_resident_solve(KSP ksp, SolveFunction method);
// Ends a solve that was prepared but never ran.
void abandon_resident_solve();

}  // namespace gpupc
