#include "device/early_context.hpp"

#include <future>

#include "base/floating_point.hpp"

namespace gpupc {
namespace {

// Never destroyed: at exit the driver may be gone before static destructors run.
std::future<cl::Context> &early_context() {
  static auto *context = new std::future<cl::Context>;
  return *context;
}

// The set-up meets any fault again, and reports it.
cl::Context context_or_none(const std::string &request, NodePlace place) try {
  return cl::Context(select_device(request, place).device);
} catch (const std::exception &) {
  return {};
}

// A program may exit without closing the devices. A thread's own objects end before any of the driver's exit handlers.
struct WaitAtExit {
  ~WaitAtExit() { wait_for_early_context(); }
};

}  // namespace

void start_early_context(const std::string &request, NodePlace place) {
  if (early_context().valid()) return;
  thread_local const WaitAtExit wait_at_exit;
  const TrapsSuspended driver_may_overflow;
  early_context() = std::async(std::launch::async | std::launch::deferred, context_or_none, request, place);
}

void wait_for_early_context() {
  if (early_context().valid()) early_context().wait();
}

cl::Context take_early_context() { return early_context().valid() ? early_context().get() : cl::Context(); }

}  // namespace gpupc
