#include "device/device.hpp"

#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "base/floating_point.hpp"
#include "base/held_flag.hpp"
#include "device/driver_error.hpp"
#include "device/early_context.hpp"
#include "device/headroom.hpp"
#include "device/programs.hpp"
#include "device/selection.hpp"
#include "device/staging.hpp"

namespace gpupc {

struct Device::Shared {
  enum class Owner { gpupc, other_library };

  Shared(const cl::CommandQueue &commands, Owner queue_owner)
      : queue{commands, {}},
        context(commands.getInfo<CL_QUEUE_CONTEXT>()),
        device(commands.getInfo<CL_QUEUE_DEVICE>()),
        traits(traits_of(device)),
        owner(queue_owner),
        programs(queue, traits) {
    require_usable(device);
    if (traits.gpu) staging.emplace(context, commands);
  }
  ~Shared() { clFinish(queue.commands()); }
  Shared(const Shared &) = delete;
  Shared &operator=(const Shared &) = delete;

  // A second transfer would take the first one's pinned memory. CPU devices have none, but tests on them must see it.
  void require_no_read_under_way() const {
    if (reading) throw Error(Cause::other, "A transfer was started while a read was under way");
  }

  Queue queue;
  cl::Context context;
  cl::Device device;
  DeviceTraits traits;
  Owner owner;
  Programs programs;
  std::optional<Staging> staging;
  bool reading = false;  // while read_first's `meanwhile` runs
  std::shared_ptr<Account> total = std::make_shared<Account>();
  int sharers = 1;
  static inline int opened = 0;
  int serial = ++opened;
  std::size_t least_held_at_refusal = SIZE_MAX;
};

Device::Device(std::shared_ptr<Shared> shared) : shared_(std::move(shared)), account_(shared_->total) {}

// Never destroyed: at exit the driver may be gone before static destructors run.
std::vector<std::shared_ptr<Device::Shared>> &Device::open_devices() {
  static auto *devices = new std::vector<std::shared_ptr<Shared>>;
  return *devices;
}

Device Device::open(const std::string &request, NodePlace place, int ranks_served) {
  const TrapsSuspended driver_may_overflow;
  const cl::Context early = take_early_context();
  const Dealt<cl::Device> dealt = select_device(request, place);
  std::vector<std::shared_ptr<Shared>> &devices = open_devices();
  auto known = std::find_if(devices.begin(), devices.end(), [&](const auto &shared) {
    return shared->owner == Shared::Owner::gpupc && shared->device() == dealt.device();
  });
  if (known == devices.end() || Device(*known).is_lost()) {
    if (known != devices.end()) devices.erase(known);
    const bool early_fits = early() && early.getInfo<CL_CONTEXT_DEVICES>().front() == dealt.device;
    const cl::CommandQueue commands(early_fits ? early : cl::Context(dealt.device), dealt.device);
    known = devices.insert(devices.end(), std::make_shared<Shared>(commands, Shared::Owner::gpupc));
  }
  (*known)->sharers = (dealt.sharers + ranks_served - 1) / ranks_served;
  return Device(*known);
}

void Device::prepare(const std::string &request, NodePlace place) {
  if (open_devices().empty()) start_early_context(request, place);
}

Device Device::on_queue(cl_command_queue queue) {
  take_early_context();  // which is not needed
  for (const auto &shared : open_devices()) {
    if (shared->queue.commands() == queue) return Device(shared);
  }
  constexpr bool retain = true;
  const cl::CommandQueue commands(queue, retain);
  if (commands.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
    throw Error(Cause::unsupported, "The OpenCL queue runs out of order. Only in-order queues are accepted");
  }
  open_devices().push_back(std::make_shared<Shared>(commands, Shared::Owner::other_library));
  return Device(open_devices().back());
}

void Device::close_all() {
  take_early_context();
  open_devices().clear();
}

Device Device::with_own_account() const {
  Device device(shared_);
  device.account_ = std::make_shared<Account>(Account{0, shared_->total});
  return device;
}

Device Device::with_sub_account() const {
  Device device(shared_);
  device.account_ = std::make_shared<Account>(Account{0, account_, account_->slabs});
  return device;
}

std::size_t Device::bytes_free() const {
  return traits().memory - shared_->total->bytes - shared_->programs.private_bytes();
}

std::size_t Device::bytes_to_spare() const {
  const std::size_t share = (traits().memory - shared_->programs.private_bytes()) / shared_->sharers;
  const std::size_t most = std::min(share, shared_->least_held_at_refusal);
  return most - std::min(most, shared_->total->bytes);
}

void Device::forget_refusals() const { shared_->least_held_at_refusal = SIZE_MAX; }

bool Device::is_lost() const { return clFinish(queue().commands()) != CL_SUCCESS; }

const DeviceTraits &Device::traits() const { return shared_->traits; }
int Device::serial() const { return shared_->serial; }
Queue &Device::queue() const { return shared_->queue; }

// A driver may find a buffer's memory only at its first use. So it is used at once, and any refusal comes from here.
cl::Buffer Device::new_buffer(std::size_t bytes) const {
  if (bytes > traits().largest_buffer || bytes > bytes_free()) {
    throw Error(Cause::out_of_memory,
                concat("A buffer of ", bytes, " bytes is needed, but the limit on ", traits().name, " is ",
                       traits().largest_buffer, " bytes a buffer, with ", bytes_free(),
                       " bytes free. Use more ranks and GPUs, or a lower fill level or power"));
  }
  require_headroom(traits(), bytes);
  // PoCL would abort if it found no memory at the first use.
  const cl_mem_flags at_once = traits().gpu ? 0 : CL_MEM_ALLOC_HOST_PTR;
  constexpr std::size_t least_bytes = 16;  // OpenCL has no empty buffers
  cl::Buffer buffer(shared_->context, CL_MEM_READ_WRITE | at_once, std::max(bytes, least_bytes));
  queue().commands.enqueueFillBuffer(buffer, cl_uint{0}, 0, sizeof(cl_uint));
  return buffer;
}

Memory Device::allocate_bytes(std::size_t bytes) const try {
  const auto provide = [&](Allocation &allocation) {
    if (!account_->slabs->cut(allocation)) allocation.buffer = new_buffer(bytes);
  };
  return {bytes, provide, account_};
} catch (...) {
  shared_->least_held_at_refusal = std::min(shared_->least_held_at_refusal, shared_->total->bytes);
  throw;
}

// While they are compacted, slabs take up to three times what their pieces do.
Slabs::Scope Device::cut_from_slabs(std::size_t slab_bytes) const {
  const auto allocate = [*this](std::size_t bytes) {
    std::optional<cl::Buffer> buffer;
    if (3 * (bytes_held() + bytes) <= bytes_to_spare()) has_room_for([&] { buffer = new_buffer(bytes); });
    return buffer;
  };
  return {*account_->slabs, queue().commands, slab_bytes, allocate};
}

Scalars Device::allocate_scalars(Field field, std::size_t count, Precision precision) const {
  return {allocate_bytes(count * scalar_bytes(field, precision)), field};
}

void Device::reserve_blocks(Scalars &scalars, const KernelConfig &config, std::size_t blocks) const {
  if (scalars && scalars.field() == config.field && scalars.bytes() == blocks * config.block_bytes()) return;
  scalars = {};  // first, so that the old and the new need not fit together
  scalars = allocate_scalars(config.field, blocks * config.block.scalars(), config.storage);
}

void Device::clear(const Memory &memory) const {
  queue().launch_pending();
  if (memory.bytes() > 0) queue().commands.enqueueFillBuffer(memory.buffer(), cl_uchar{0}, 0, memory.bytes());
}

void Device::write(const Memory &to, const void *from, std::size_t bytes, std::size_t offset) const {
  shared_->require_no_read_under_way();
  queue().launch_pending();
  if (bytes == 0) return;
  if (shared_->staging) return shared_->staging->write(to.buffer(), offset, static_cast<const char *>(from), bytes);
  queue().commands.enqueueWriteBuffer(to.buffer(), CL_TRUE, offset, bytes, from);
}

void Device::read(const Memory &from, void *to, std::size_t bytes, std::size_t offset) const {
  shared_->require_no_read_under_way();
  queue().launch_pending();
  if (bytes == 0) return;
  if (shared_->staging) return shared_->staging->read(from.buffer(), offset, static_cast<char *>(to), bytes);
  queue().commands.enqueueReadBuffer(from.buffer(), CL_TRUE, offset, bytes, to);
}

void Device::read_first(const Memory &from, void *to, std::size_t bytes, const std::function<void()> &meanwhile) const {
  const auto launches = [&] {
    const Raised reading(shared_->reading);
    meanwhile();
  };
  if (!meanwhile) return read(from, to, bytes);
  if (shared_->staging && bytes > 0) {
    queue().launch_pending();
    return shared_->staging->read(from.buffer(), 0, static_cast<char *>(to), bytes, launches);
  }
  read(from, to, bytes);
  launches();
}

Memory Device::duplicate(const Memory &from) const {
  queue().launch_pending();
  Memory copy = allocate_bytes(from.bytes());
  if (from.bytes() > 0) queue().commands.enqueueCopyBuffer(from.buffer(), copy.buffer(), 0, 0, from.bytes());
  return copy;
}

Kernel &Device::kernel(std::string_view file, const KernelConfig &config, std::string_view name) const {
  return shared_->programs.kernel(file, config, name, bytes_free());
}

}  // namespace gpupc
