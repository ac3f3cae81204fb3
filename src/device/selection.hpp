#pragma once
#include <CL/opencl.hpp>
#include <string>
#include <vector>

#include "base/cores.hpp"

namespace gpupc {

// What the choice of a device rests on.
struct DeviceOffer {
  std::string name;
  int platform = 0;
  cl_device_type type = CL_DEVICE_TYPE_GPU;
  bool shares_host_memory = false;
  std::string defect = {};  // why the kernels cannot run on it, such as "no double precision"
};

template <class Choice>
struct Dealt {
  Choice device;
  int sharers = 1;  // the most ranks of the node that get one device
  int choices = 1;  // the devices that they are dealt over
};

// Which of so many devices a rank gets.
Dealt<int> deal(int devices, NodePlace place);

// The index of the offer for `request`: "gpu", "cpu", an index, part of a name, or empty for a GPU if there is one.
// Where several fit, the node's ranks are dealt over those of one platform, since two drivers may offer the same
// hardware.
Dealt<std::size_t> choose_offer(const std::vector<DeviceOffer> &offers, const std::string &request, NodePlace place);

// The same choice among the devices of all platforms.
Dealt<cl::Device> select_device(const std::string &request, NodePlace place = {});

// The same text in all processes of a node for the same hardware, though a launcher may have hidden its other devices.
std::string identity_of(const cl::Device &device);

// What decides which devices this process would find. It does not start a driver, which can take a second.
std::string outlook_on_devices();

// Throws unless the kernels can run on `device`.
void require_usable(const cl::Device &device);

}  // namespace gpupc
