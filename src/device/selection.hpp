#pragma once
#include <CL/opencl.hpp>
#include <string>
#include <vector>

namespace gpupc {

// What the choice of a device rests on.
struct DeviceOffer {
  std::string name;
  int platform = 0;
  cl_device_type type = CL_DEVICE_TYPE_GPU;
  bool shares_host_memory = false;
  std::string defect = {};  // why the kernels cannot run on it, such as "no double precision"
};

// The index of the offer for `request`: "gpu", "cpu", an index, part of a name, or empty for a GPU if there is one.
// Where several fit, `place` picks in turn among those of one platform, since two drivers may offer the same hardware.
std::size_t choose_offer(const std::vector<DeviceOffer> &offers, const std::string &request, int place);

// The same choice among the devices of all platforms.
cl::Device select_device(const std::string &request, int place);

// Throws unless the kernels can run on `device`.
void require_usable(const cl::Device &device);

}  // namespace gpupc
