#include "opencl/device.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "opencl/error.hpp"
#include "opencl/phase.hpp"
#include "opencl/selection.hpp"
#include "opencl/staging.hpp"

namespace gpupc {
namespace {

DeviceTraits traits_of(const cl::Device &device) {
  constexpr cl_uint nvidia = 0x10DE;
  DeviceTraits traits;
  traits.name = device.getInfo<CL_DEVICE_NAME>();
  traits.gpu = is_gpu(device);
  traits.groups_progress = traits.gpu && device.getInfo<CL_DEVICE_VENDOR_ID>() == nvidia;
  traits.compute_units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>());
  traits.group_size = floor_power_of_two(
      std::min({std::size_t{traits.gpu ? 256U : 64U}, device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().front()}));
  traits.memory = device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>();
  traits.largest_buffer = device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
  return traits;
}

}  // namespace

struct Device::Shared {
  Shared(cl::CommandQueue own_queue, bool is_borrowed)
      : queue(std::move(own_queue)),
        context(queue.getInfo<CL_QUEUE_CONTEXT>()),
        device(queue.getInfo<CL_QUEUE_DEVICE>()),
        traits(traits_of(device)),
        borrowed(is_borrowed) {
    require_usable(device);
    if (traits.gpu) staging.emplace(context, queue);
  }
  ~Shared() { clFinish(queue()); }
  Shared(const Shared &) = delete;
  Shared &operator=(const Shared &) = delete;

  // Kernels keep one block row's sums for each work-item in local memory, of which 32 KiB are certain.
  int group_size(const Variant &variant) const {
    return std::min(traits.group_size, floor_power_of_two(32768 / variant.vector_bytes(1)));
  }

  cl::Program build(Program which, const Variant &variant) const {
    const PhaseScope phase(Phase::build);
    cl::Program program(context, program_source(which));
    const std::string options =
        text("-cl-std=CL1.2 -w -DBS=", variant.block_size, " -DCOMPLEX=", variant.complex, " -DSINGLE=", variant.single,
             " -DCOLUMNS=", variant.columns, " -DGROUP=", group_size(variant));
    const cl_int status = clBuildProgram(program(), 1, &device(), options.c_str(), nullptr, nullptr);
    if (status != CL_SUCCESS) {
      throw Error(Cause::device, text("The kernels did not build for ", traits.name, " (OpenCL error ", status,
                                      "). Update the driver, or choose another device with -gpupc_device. Build log:\n",
                                      program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device)));
    }
    return program;
  }

  using ProgramKey = std::pair<Program, decltype(Variant().key())>;
  cl::CommandQueue queue;
  cl::Context context;
  cl::Device device;
  DeviceTraits traits;
  bool borrowed;
  std::optional<Staging> staging;
  std::shared_ptr<Account> total = std::make_shared<Account>();
  std::map<ProgramKey, cl::Program> programs;
  std::map<std::pair<ProgramKey, std::string_view>, Kernel> kernels;
};

Device::Device(std::shared_ptr<Shared> shared) : shared_(std::move(shared)), account_(shared_->total) {}

// Never destroyed: at exit the driver may be gone before static destructors run.
std::vector<std::shared_ptr<Device::Shared>> &Device::open_devices() {
  static auto *devices = new std::vector<std::shared_ptr<Shared>>;
  return *devices;
}

Device Device::open(const std::string &request, int place) {
  const cl::Device device = select_device(request, place);
  for (const auto &shared : open_devices()) {
    if (!shared->borrowed && shared->device() == device()) return Device(shared);
  }
  open_devices().push_back(std::make_shared<Shared>(cl::CommandQueue(cl::Context(device), device), false));
  return Device(open_devices().back());
}

Device Device::on_queue(cl_command_queue queue) {
  for (const auto &shared : open_devices()) {
    if (shared->queue() == queue) return Device(shared);
  }
  const cl::CommandQueue borrowed(queue, true);
  if (borrowed.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
    throw Error(Cause::unsupported, "The OpenCL queue runs out of order. Only in-order queues are accepted");
  }
  open_devices().push_back(std::make_shared<Shared>(borrowed, true));
  return Device(open_devices().back());
}

void Device::close_all() { open_devices().clear(); }

Device Device::with_own_account() const {
  Device device(shared_);
  device.account_ = std::make_shared<Account>(Account{0, shared_->total});
  return device;
}

std::size_t Device::bytes_free() const { return traits().memory - shared_->total->bytes; }
const DeviceTraits &Device::traits() const { return shared_->traits; }
cl_command_queue Device::queue() const { return shared_->queue(); }

Buffer Device::allocate(std::size_t bytes) const {
  if (bytes > traits().largest_buffer || bytes > bytes_free()) {
    throw Error(Cause::too_large, text("A buffer of ", bytes, " bytes is needed, but the limit on ", traits().name,
                                       " is ", traits().largest_buffer, " bytes a buffer, with ", bytes_free(),
                                       " bytes free. Use more ranks and GPUs, or a lower fill level or power"));
  }
  // OpenCL has no empty buffers.
  return {cl::Buffer(shared_->context, CL_MEM_READ_WRITE, std::max<std::size_t>(bytes, 16)), bytes, account_};
}

void Device::reserve(Buffer &buffer, std::size_t bytes) const {
  if (buffer && buffer.bytes() == bytes) return;
  buffer = {};
  buffer = allocate(bytes);
}

void Device::write(const Buffer &to, const void *from, std::size_t bytes, std::size_t offset) const {
  if (bytes == 0) return;
  if (shared_->staging) return shared_->staging->write(to.memory(), offset, static_cast<const char *>(from), bytes);
  shared_->queue.enqueueWriteBuffer(to.memory(), CL_TRUE, offset, bytes, from);
}

void Device::read(const Buffer &from, void *to, std::size_t bytes, std::size_t offset) const {
  if (bytes == 0) return;
  if (shared_->staging) return shared_->staging->read(from.memory(), offset, static_cast<char *>(to), bytes);
  shared_->queue.enqueueReadBuffer(from.memory(), CL_TRUE, offset, bytes, to);
}

void Device::read_first(const Buffer &from, void *to, std::size_t bytes, const std::function<void()> &meanwhile) const {
  if (shared_->staging && bytes > 0)
    return shared_->staging->read(from.memory(), 0, static_cast<char *>(to), bytes, meanwhile);
  read(from, to, bytes);
  if (meanwhile) meanwhile();
}

void Device::flush() const { shared_->queue.flush(); }

Kernel &Device::kernel(Program program, const Variant &variant, std::string_view name) const {
  // Only the kernels that apply matrices depend on storage and columns; vector kernels know no blocks either.
  const Variant built = program == Program::apply
                            ? variant
                            : Variant{program == Program::setup ? variant.block_size : 1, variant.complex};
  const Shared::ProgramKey key{program, built.key()};
  const auto known = shared_->kernels.find({key, name});
  if (known != shared_->kernels.end()) return known->second;

  if (shared_->programs.count(key) == 0) shared_->programs.emplace(key, shared_->build(program, built));
  const cl::Kernel kernel(shared_->programs.at(key), std::string(name).c_str());
  const int size = std::min(shared_->group_size(built),
                            floor_power_of_two(kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(shared_->device)));
  return shared_->kernels.emplace(std::pair(key, name), Kernel(shared_->queue, kernel, size)).first->second;
}

}  // namespace gpupc
