#include "device/selection.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <iterator>
#include <map>
#include <set>

#include "base/error.hpp"

namespace gpupc {
namespace {

std::string lower_case(std::string word) {
  for (char &letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return word;
}

std::string defect_of(const cl::Device &device) {
  if (!device.getInfo<CL_DEVICE_AVAILABLE>()) return "no connection to its hardware";
  if (!device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>()) return "no compiler";
  const std::string language = device.getInfo<CL_DEVICE_OPENCL_C_VERSION>();
  for (const char *too_old : {"OpenCL C 1.0", "OpenCL C 1.1"}) {
    if (language.rfind(too_old, 0) == 0) return "no OpenCL C 1.2";
  }
  return device.getInfo<CL_DEVICE_DOUBLE_FP_CONFIG>() == 0 ? "no double precision" : "";
}

struct Inventory {
  std::vector<cl::Device> devices;
  std::vector<DeviceOffer> offers;  // one for each
};

Inventory take_inventory() {
  cl_uint count = 0;
  std::vector<cl::Platform> platforms;
  if (clGetPlatformIDs(0, nullptr, &count) == CL_SUCCESS && count > 0) cl::Platform::get(&platforms);
  Inventory all;
  for (std::size_t platform = 0; platform < platforms.size(); ++platform) {
    // A driver whose hardware is absent must not hide the other platforms.
    if (clGetDeviceIDs(platforms[platform](), CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl::Device> devices;
    platforms[platform].getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device &device : devices) {
      all.devices.push_back(device);
      all.offers.push_back({device.getInfo<CL_DEVICE_NAME>(), static_cast<int>(platform),
                            device.getInfo<CL_DEVICE_TYPE>(), device.getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>() != 0,
                            defect_of(device)});
    }
  }
  if (all.devices.empty()) {
    throw Error(Cause::other,
                "No OpenCL platform with a device was found. Install your GPU's OpenCL driver, or pocl-opencl-icd "
                "to run on the CPU, and check with clinfo");
  }
  return all;
}

bool is_gpu(const DeviceOffer &offer) { return (offer.type & CL_DEVICE_TYPE_GPU) != 0; }

std::string listing(const std::vector<DeviceOffer> &offers) {
  std::string list = "The devices are:";
  for (std::size_t index = 0; index < offers.size(); ++index) {
    const DeviceOffer &offer = offers[index];
    list += concat("\n  ", index, ": ", offer.name, is_gpu(offer) ? " (gpu" : " (cpu", offer.defect.empty() ? "" : ", ",
                   offer.defect, ")");
  }
  return list;
}

bool fits(const DeviceOffer &offer, std::size_t index, const std::string &request) {
  if (request.empty()) return true;
  if (request == "gpu") return is_gpu(offer);
  if (request == "cpu") return (offer.type & CL_DEVICE_TYPE_CPU) != 0;
  if (request.find_first_not_of("-0123456789") == std::string::npos) return request == std::to_string(index);
  return lower_case(offer.name).find(request) != std::string::npos;
}

}  // namespace

// Neighbouring ranks share a device, so that all devices have work if only every k-th rank has, as under telescope.
// That needs the number of ranks.
Dealt<int> deal(int devices, NodePlace place) {
  if (!place.ranks || *place.ranks <= devices) return {place.rank % devices, 1, devices};
  return {place.rank * devices / *place.ranks, (*place.ranks + devices - 1) / devices, devices};
}

Dealt<std::size_t> choose_offer(const std::vector<DeviceOffer> &offers, const std::string &request, NodePlace place) {
  std::vector<std::size_t> fitting;
  for (std::size_t index = 0; index < offers.size(); ++index) {
    if (fits(offers[index], index, lower_case(request))) fitting.push_back(index);
  }
  if (fitting.empty()) {
    throw Error(Cause::argument, concat("No device fits -gpupc_device ", request,
                                        ". It takes gpu, cpu, an index or part of a name. ", listing(offers)));
  }
  // Drops the offers that are not `preferred`, unless that would drop all.
  const auto prefer = [&](const auto &preferred) {
    const auto end = std::stable_partition(fitting.begin(), fitting.end(),
                                           [&](std::size_t index) { return preferred(offers[index]); });
    if (end != fitting.begin()) fitting.erase(end, fitting.end());
  };
  prefer([](const DeviceOffer &offer) { return offer.defect.empty(); });
  prefer(is_gpu);
  prefer([](const DeviceOffer &offer) { return !offer.shares_host_memory; });

  std::map<int, int> devices_of_platform;
  for (const std::size_t index : fitting) ++devices_of_platform[offers[index].platform];
  const auto fewer_devices = [](const auto &a, const auto &b) { return a.second < b.second; };
  const int platform = std::max_element(devices_of_platform.begin(), devices_of_platform.end(), fewer_devices)->first;
  prefer([&](const DeviceOffer &offer) { return offer.platform == platform; });
  const auto [turn, sharers, choices] = deal(static_cast<int>(fitting.size()), place);
  return {fitting[turn], sharers, choices};
}

Dealt<cl::Device> select_device(const std::string &request, NodePlace place) {
  const Inventory all = take_inventory();
  const auto [index, sharers, choices] = choose_offer(all.offers, request, place);
  return {all.devices[index], sharers, choices};
}

std::string identity_of(const cl::Device &device) {
  std::string identity = device.getInfo<CL_DEVICE_NAME>();
  // The UUID and the PCI address, as the extensions cl_khr_device_uuid and cl_khr_pci_bus_info number them.
  for (const cl_device_info address : {0x106A, 0x410F}) {
    std::array<char, 16> bytes{};
    if (clGetDeviceInfo(device(), address, bytes.size(), bytes.data(), nullptr) != CL_SUCCESS) continue;
    return identity.append(bytes.begin(), bytes.end());
  }
  const std::vector<cl::Device> all = take_inventory().devices;
  return concat(identity, std::find(all.begin(), all.end(), device) - all.begin());
}

// Launchers hide devices through variables such as CUDA_VISIBLE_DEVICES, or through control groups.
std::string outlook_on_devices() {
  std::set<std::string> settings;
  for (char **entry = environ; *entry; ++entry) {
    const std::string setting = *entry, name = setting.substr(0, setting.find('='));
    for (const char *part : {"DEVICE", "AFFINITY_MASK", "OCL_", "OPENCL", "RUSTICL"}) {
      if (name.find(part) != std::string::npos) settings.insert(setting);
    }
  }
  std::ostringstream outlook;
  std::copy(settings.begin(), settings.end(), std::ostream_iterator<std::string>(outlook, "\n"));
  outlook << std::ifstream("/proc/self/cgroup").rdbuf();
  return outlook.str();
}

void require_usable(const cl::Device &device) {
  const std::string defect = defect_of(device);
  if (defect.empty()) return;
  throw Error(Cause::device, concat("The device ", device.getInfo<CL_DEVICE_NAME>(), " has ", defect, ". ",
                                    listing(take_inventory().offers)));
}

}  // namespace gpupc
