#pragma once
#include "petsc/pc/context.hpp"

namespace gpupc {

// PCSetUp: the first call, a new pattern, or new values.
void set_up(PC pc);
// The PC's set-up, which is run first if a setting has changed. Null if it has failed, or if the PC holds an error.
Setup *ready(PC pc);
// Collective. If its device was lost, the PC is set up anew when it is next used.
void leave_lost_device(PC pc);
// Leaves nothing of any set-up.
void drop_set_up(PC pc);

}  // namespace gpupc
