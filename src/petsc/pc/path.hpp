// The path of a solve: resident on the device, or copying vectors.
#pragma once
#include "petsc/pc/context.hpp"

namespace gpupc {

// Collective. Decides on the path of the KSP's coming solve, and prepares that if it is resident.
void choose_path(KSP ksp, Vec b, Vec x);
// For the views of these PCs of ours.
void tell(const std::vector<PC> &ours, const LastSolve &solve);
// Frees what they keep for resident solves.
void free_operators(const std::vector<PC> &ours);

}  // namespace gpupc
