#include "device/traits.hpp"

#include <CL/cl_ext.h>

#include <algorithm>

#include "base/powers_of_two.hpp"
#include "device/tuning.hpp"

namespace gpupc {
namespace {

// Only NVIDIA's driver tells. Any other GPU is taken to have one.
bool has_watchdog(const cl::Device &gpu) {
  cl_bool timeout = CL_TRUE;
  const cl_int status = clGetDeviceInfo(gpu(), CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV, sizeof timeout, &timeout, nullptr);
  return status != CL_SUCCESS || timeout == CL_TRUE;
}

}  // namespace

DeviceTraits traits_of(const cl::Device &device) {
  constexpr cl_uint nvidia = 0x10DE;
  DeviceTraits traits;
  traits.name = device.getInfo<CL_DEVICE_NAME>();
  traits.gpu = (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
  traits.forward_progress = traits.gpu && device.getInfo<CL_DEVICE_VENDOR_ID>() == nvidia;
  traits.watchdog = traits.gpu && has_watchdog(device);
  traits.compute_units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>());
  traits.group_size = floor_power_of_two(std::min({traits.gpu ? tuning::gpu_group_size : tuning::cpu_group_size,
                                                   device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                                   device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().front()}));
  traits.local_memory = device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>();
  traits.memory = device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>();
  traits.largest_buffer = device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
  return traits;
}

}  // namespace gpupc
