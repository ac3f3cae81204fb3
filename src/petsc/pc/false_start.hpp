// Lets the real solves steer how deeply our PCs are refreshed.
#pragma once
#include <functional>

#include "petsc/compat.hpp"

namespace gpupc {

// Calls `run`, which runs the KSP's method, and tells our PCs inside how that went. If one of them has kept something
// of earlier values, and the solve fails or falls far behind the last, that was a false start. Then they are all set up
// anew, the KSP gets its first guess back, and `run_again` is called. Collective.
void run_steering_refreshes(KSP ksp, const std::function<void()> &run, const std::function<void()> &run_again);

}  // namespace gpupc
