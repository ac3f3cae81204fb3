#pragma once
#include <petsc/private/vecimpl.h>

namespace gpupc {

// Fills in the operations that run on the device.
void install_device_operations(_VecOps &operations);
// Whether all that those would replace is still PETSc's own.
bool has_stock_operations(const _VecOps &operations);

}  // namespace gpupc
