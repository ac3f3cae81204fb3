#pragma once
#include <CL/opencl.hpp>
#include <string>

namespace gpupc {

// The device for `request`: "gpu", "cpu", an index over all platforms, part of a name, or empty for a GPU if
// there is one. Where several devices fit, `place` picks among them in turn.
cl::Device select_device(const std::string &request, int place);

// Throws unless the kernels can run on `device`.
void require_usable(const cl::Device &device);

bool is_gpu(const cl::Device &device);

}  // namespace gpupc
