#pragma once
#include "petsc/objects.hpp"

namespace gpupc {

// Makes the KSP's next solve run on the path that is chosen for it, and on another if that one proves unfit.
void take_over_next_solve(KSP ksp);

}  // namespace gpupc
