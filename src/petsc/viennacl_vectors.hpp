// PETSc's own ViennaCL vectors, through their raw OpenCL handles. ViennaCL's headers must stay out of this library:
// they would make a second context beside PETSc's.
#pragma once
#include <optional>

#include "opencl/device.hpp"
#include "petsc/boundary.hpp"

namespace gpupc {

// PETSc's context and queue, if the matrix goes with ViennaCL vectors.
std::optional<Device> viennacl_device(Mat matrix);

// Calls kernel(x, y) with the vectors' device memory, and returns true, if both are ViennaCL vectors on `device`.
bool with_viennacl_buffers(const Device &device, Vec x, Vec y,
                           const std::function<void(const Buffer &, const Buffer &)> &kernel);

bool is_viennacl(Vec vector);

}  // namespace gpupc
