#pragma once
#include "petsc/pc/context.hpp"

namespace gpupc {

// Gives `pc` its context and its table of operations.
void create(PC pc, const Method &method);

}  // namespace gpupc
