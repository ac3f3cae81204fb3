#pragma once
#include "petsc/pc/context.hpp"

namespace gpupc {

// Fills in PCApply and its kin.
void install_applications(_PCOps &operations);

}  // namespace gpupc
