#pragma once
#include "petsc/pc/context.hpp"

namespace gpupc {

// PCSetUp: the first call, a new pattern, or new values.
void set_up(PC pc);
// The PC's set-up, which is run first if a setting has changed.
Setup &ready(PC pc);

}  // namespace gpupc
