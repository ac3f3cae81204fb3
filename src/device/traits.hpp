#pragma once
#include <CL/opencl.hpp>
#include <string>

namespace gpupc {

struct DeviceTraits {
  std::string name;
  bool gpu = false;
  bool forward_progress = false;  // resident work-groups run side by side, so one may wait for another
  bool watchdog = false;          // a launch that takes seconds may be ended, as on a GPU that drives a display
  int compute_units = 1;
  int group_size = 1;            // a power of two
  std::size_t local_memory = 0;  // that a compute unit has at least
  std::size_t memory = 0;
  std::size_t largest_buffer = 0;
};

DeviceTraits traits_of(const cl::Device &device);

}  // namespace gpupc
