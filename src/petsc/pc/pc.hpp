#pragma once
#include "petsc/pc/context.hpp"

namespace gpupc {

// Gives `pc` its context and its table of operations.
void create(PC pc, Method method);

}  // namespace gpupc
