#include "opencl/selection.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include "opencl/error.hpp"

namespace gpupc {
namespace {

std::string lower_case(std::string word) {
  for (char &letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return word;
}

bool has_double(const cl::Device &device) { return device.getInfo<CL_DEVICE_DOUBLE_FP_CONFIG>() != 0; }

std::vector<cl::Device> all_devices() {
  cl_uint count = 0;
  std::vector<cl::Platform> platforms;
  if (clGetPlatformIDs(0, nullptr, &count) == CL_SUCCESS && count > 0) cl::Platform::get(&platforms);
  std::vector<cl::Device> devices;
  for (const cl::Platform &platform : platforms) {
    // A driver whose hardware is absent must not hide the other platforms.
    if (clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl::Device> own;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &own);
    devices.insert(devices.end(), own.begin(), own.end());
  }
  if (devices.empty()) {
    throw Error(Cause::device,
                "No OpenCL platform with a device was found. Install your GPU's OpenCL driver, or pocl-opencl-icd "
                "to run on the CPU, and check with clinfo");
  }
  return devices;
}

std::string listing(const std::vector<cl::Device> &devices) {
  std::string list = "The devices are:";
  for (std::size_t i = 0; i < devices.size(); ++i) {
    list += text("\n  ", i, ": ", devices[i].getInfo<CL_DEVICE_NAME>(), is_gpu(devices[i]) ? " (gpu" : " (cpu",
                 has_double(devices[i]) ? ")" : ", no double precision)");
  }
  return list;
}

bool fits(const cl::Device &device, std::size_t index, const std::string &request) {
  if (request.empty()) return true;
  if (request == "gpu") return is_gpu(device);
  if (request == "cpu") return (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0;
  if (request.find_first_not_of("-0123456789") == std::string::npos) return request == std::to_string(index);
  return lower_case(device.getInfo<CL_DEVICE_NAME>()).find(request) != std::string::npos;
}

// Drops the devices that are not `preferred`, unless that would drop all.
template <class Test>
void prefer(std::vector<cl::Device> &devices, const Test &preferred) {
  const auto end = std::stable_partition(devices.begin(), devices.end(), preferred);
  if (end != devices.begin()) devices.erase(end, devices.end());
}

}  // namespace

bool is_gpu(const cl::Device &device) { return (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0; }

void require_usable(const cl::Device &device) {
  if (has_double(device)) return;
  throw Error(Cause::device,
              text("The device ", device.getInfo<CL_DEVICE_NAME>(),
                   " has no double precision. Choose another with -gpupc_device. ", listing(all_devices())));
}

cl::Device select_device(const std::string &request, int place) {
  const std::vector<cl::Device> devices = all_devices();
  std::vector<cl::Device> fitting;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (fits(devices[i], i, lower_case(request))) fitting.push_back(devices[i]);
  }
  if (fitting.empty()) {
    throw Error(Cause::argument, text("No device fits -gpupc_device ", request,
                                      ". It takes gpu, cpu, an index or part of a name. ", listing(devices)));
  }
  prefer(fitting, has_double);
  prefer(fitting, is_gpu);
  prefer(fitting, [](const cl::Device &device) { return !device.getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>(); });
  return fitting[place % fitting.size()];
}

}  // namespace gpupc
