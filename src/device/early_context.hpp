// Starting a GPU's driver and making a context takes as long as several solves. A thread can do that while the program
// assembles its first matrix.
#pragma once
#include "device/selection.hpp"

namespace gpupc {

// Returns at once. It does nothing while an earlier one has not been taken.
void start_early_context(const std::string &request, NodePlace place);

// These wait for the thread. The context is null if none was begun, if it has been taken, or if it could not be made.
void wait_for_early_context();
cl::Context take_early_context();

}  // namespace gpupc
