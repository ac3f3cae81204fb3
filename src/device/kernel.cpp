#include "device/kernel.hpp"

#include "base/error.hpp"

namespace gpupc {

Kernel::Kernel(const Queue &queue, cl::Kernel kernel, std::size_t group_size, std::size_t local_bytes)
    : queue_(&queue),
      kernel_(std::move(kernel)),
      group_size_(group_size),
      local_bytes_(local_bytes),
      parameters_(kernel_.getInfo<CL_KERNEL_NUM_ARGS>()) {}

void Kernel::bind_bytes(const void *value, std::size_t bytes) {
  if (bound_ < parameters_) kernel_.setArg(bound_, bytes, value);
  ++bound_;
}

void Kernel::enqueue(Grid grid) {
  // OpenCL would fill a missing argument with that of the last launch.
  if (bound_ != parameters_) {
    throw Error(Cause::other, concat("The kernel ", kernel_.getInfo<CL_KERNEL_FUNCTION_NAME>(), " takes ", parameters_,
                                     " arguments, but was given ", bound_));
  }
  if (grid.groups == 0) return;
  queue_->commands.enqueueNDRangeKernel(kernel_, cl::NullRange, grid.groups * grid.group_size, grid.group_size);
}

}  // namespace gpupc
