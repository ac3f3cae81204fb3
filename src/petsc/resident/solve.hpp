// Resident solves: for the length of one KSPSolve, MatMult and the vector operations run on the device.
#pragma once
#include "petsc/resident/device_mat.hpp"

namespace gpupc {

// Why this rank cannot keep the solve on the device.
std::optional<std::string> why_not_resident(KSP ksp, Vec b, Vec x);

// Whether a resident solve is under way. One that starts inside it just shares its vectors.
bool resident_solve_running();

// Makes sure that an error in the KSP's coming solve leaves the caller's vectors usable.
void watch_solve(KSP ksp);

// Makes that solve resident. It ends by itself, after an error too.
void prepare_resident_solve(KSP ksp, Vec b, Vec x, std::shared_ptr<DeviceMat> device_matrix,
                            std::shared_ptr<VectorPool> pool);

// Ends a solve that was prepared but, because of an error, never ran.
void abandon_resident_solve();

}  // namespace gpupc
