#include "device/scan.hpp"

#include "device/tuning.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "device/scan";

void scan(const Device &device, const Buffer<int> &counts) {
  const int size = static_cast<int>(counts.size()) - 1;
  const int runs = std::max(size - 1, 0) / tuning::scan_run + 1;
  Buffer<int> run_offsets;
  if (runs > 1) {
    run_offsets = device.allocate<int>(runs + 1);
    Kernel &sum_runs = device.kernel(kernel_file, {}, "sum_runs");
    sum_runs.launch(sum_runs.cover(runs), size, tuning::scan_run, counts, run_offsets);
    scan(device, run_offsets);
  }
  Kernel &scan_runs = device.kernel(kernel_file, {}, "scan_runs");
  scan_runs.launch(scan_runs.cover(runs), size, tuning::scan_run, run_offsets, counts);
}

}  // namespace

int counts_to_offsets(const Device &device, const Buffer<int> &counts) {
  scan(device, counts);
  int total = 0;
  device.read(counts, &total, sizeof total, counts.bytes() - sizeof total);
  return total;
}

}  // namespace gpupc
