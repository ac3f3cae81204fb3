#include "device/programs.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/floating_point.hpp"
#include "base/phase.hpp"
#include "base/powers_of_two.hpp"
#include "device/headroom.hpp"

namespace gpupc {

Programs::Programs(const Queue &queue, const DeviceTraits &traits)
    : queue_(queue), traits_(traits), device_(queue.commands.getInfo<CL_QUEUE_DEVICE>()) {}

// Kernels keep one block row's sums for each work-item in local memory.
int Programs::group_size(const KernelConfig &config) const {
  constexpr std::size_t certain_local_memory = 32768;
  return std::min(traits_.group_size, floor_power_of_two(certain_local_memory / config.row_bytes()));
}

const cl::Program &Programs::program(std::string_view file, const KernelConfig &config) {
  const ProgramKey key{file, config.key()};
  if (const auto known = programs_.find(key); known != programs_.end()) return known->second;

  const PhaseScope phase(Phase::build);
  const char *source = program_source(file);
  if (!source) throw Error(Cause::other, concat("There is no kernel file ", file));
  cl::Program built(queue_.commands.getInfo<CL_QUEUE_CONTEXT>(), source);
  const std::string options =
      concat("-cl-std=CL1.2 -w -DBLOCK_ROWS=", config.block.rows, " -DBLOCK_COLUMNS=", config.block.columns,
             " -DCOMPLEX=", config.field == Field::complex, " -DSINGLE=", config.storage == Precision::fp32,
             " -DRIGHT_HAND_SIDES=", config.right_hand_sides, " -DGROUP=", group_size(config));
  const cl_int status = clBuildProgram(built(), 1, &device_(), options.c_str(), nullptr, nullptr);
  if (status != CL_SUCCESS) {
    throw Error(Cause::device,
                concat("The kernels did not build for ", traits_.name, " (OpenCL error ", status,
                       "). Update the driver. Build log:\n", built.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_)));
  }
  return programs_.emplace(key, std::move(built)).first->second;
}

// A GPU's driver keeps the largest frame of any kernel ready for every work-item that the card can hold, whatever
// the size of the launch. It does so for small frames from the start.
void Programs::count_private_memory(const cl::Kernel &kernel, const KernelConfig &config, std::size_t bytes_free) {
  constexpr std::size_t items_per_unit = 2048, small_frame = 1024;
  const std::size_t frame = kernel.getWorkGroupInfo<CL_KERNEL_PRIVATE_MEM_SIZE>(device_);
  if (!traits_.gpu || frame <= small_frame) return;
  const std::size_t needed = frame * items_per_unit * traits_.compute_units;
  if (needed > private_bytes_ + bytes_free) {
    throw Error(Cause::too_large,
                concat("The kernels for blocks of ", config.block.rows, " need ", needed >> 20,
                       " MiB of private memory on ", traits_.name, ", but ", (private_bytes_ + bytes_free) >> 20,
                       " MiB are free. Use smaller blocks, or none"));
  }
  private_bytes_ = std::max(private_bytes_, needed);
}

Kernel &Programs::kernel(std::string_view file, const KernelConfig &config, std::string_view name,
                         std::size_t bytes_free) {
  const std::pair key{name, ProgramKey{file, config.key()}};
  if (const auto known = kernels_.find(key); known != kernels_.end()) return known->second;

  require_headroom(traits_);
  const TrapsSuspended compiler_may_overflow;
  const cl::Kernel made(program(file, config), std::string(name).c_str());
  count_private_memory(made, config, bytes_free);
  const int largest_group = floor_power_of_two(made.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_));
  const std::size_t local_bytes = made.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device_);
  return kernels_.try_emplace(key, queue_, made, std::min(group_size(config), largest_group), local_bytes)
      .first->second;
}

}  // namespace gpupc
