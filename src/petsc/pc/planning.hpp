#pragma once
#include "petsc/pc/residency.hpp"
#include "petsc/resident/plan.hpp"

namespace gpupc {

// Collective. Brings all that a solve without an obstacle needs to the device.
Plan plan_solve(const Residency &residency);

}  // namespace gpupc
