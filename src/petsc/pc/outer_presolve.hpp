// PETSc calls the presolve of a KSP's own PC only. So for our types to keep a solve on the device from inside one of
// the outer types, that needs our presolve.
#pragma once
#include "petsc/objects.hpp"

namespace gpupc {

constexpr const char *nested_option = "-gpupc_nested";

// Wraps their constructors, which from now on add that presolve unless the option is false.
void reach_into_outer_types();
// The option's value for this PC.
bool reaches_into_outer_types(PC pc);

}  // namespace gpupc
