#include "precond/ilu/entry_limit.hpp"

#include <algorithm>
#include <climits>

#include "base/error.hpp"

namespace gpupc {
namespace {

// Values as computed and as applied, and the column by rows, by columns and as applied.
std::size_t bytes_per_entry(const KernelConfig &config) { return 2 * config.block_bytes() + 3 * sizeof(int); }

std::int64_t entries_within(std::size_t bytes, const Device &device, const KernelConfig &config) {
  return static_cast<std::int64_t>(std::min({std::size_t{INT_MAX}, bytes / bytes_per_entry(config),
                                             2 * (device.traits().largest_buffer / config.block_bytes())}));
}

}  // namespace

std::int64_t entry_limit(const Device &device, const KernelConfig &config) {
  return entries_within(device.bytes_free(), device, config);
}

std::int64_t entries_to_spare(const Device &device, const KernelConfig &config) {
  return entries_within(device.bytes_to_spare(), device, config);
}

void refuse_pattern(const std::string &what, std::int64_t entries, const Device &device, const KernelConfig &config) {
  throw Error(Cause::too_large,
              concat(what, " needs about ", entries, " entries or more (", entries * bytes_per_entry(config) >> 20,
                     " MiB), but the limit is ", entry_limit(device, config), " entries, with ",
                     device.bytes_free() >> 20, " MiB free on the device. Lower it, or use more ranks and GPUs"));
}

}  // namespace gpupc
