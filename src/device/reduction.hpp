#pragma once
#include <array>
#include <functional>
#include <vector>

#include "device/device.hpp"

namespace gpupc {

// Finishes, on the host and in a fixed order, what the work-groups of a reducing kernel leave: in each of some
// rounds, a pair of partial sums or maxima for each group. kernels/device/reduction.clh stores them.
class Reduction {
 public:
  explicit Reduction(Device device) : device_(std::move(device)) {}

  const Device &device() const { return device_; }

  // Makes room for a launch over `items` that leaves scalars of `field`, and returns its grid.
  Grid prepare(const Kernel &kernel, std::size_t items, Field field, std::size_t rounds = 1);
  // The argument in which the kernel leaves them.
  const Scalars &partial_results() const { return partial_results_; }
  // Waits for them. See Device::read_first for `meanwhile`.
  void fetch(const std::function<void()> &meanwhile = {});

  // All three steps, for a kernel of one round whose last parameter takes the partial results.
  template <class... Arguments>
  void run(Kernel &kernel, std::size_t items, Field field, const Arguments &...arguments) {
    const Grid grid = prepare(kernel, items, field);
    kernel.launch(grid, arguments..., partial_results_);
    fetch();
  }

  std::array<Complex, 2> sums(std::size_t round = 0) const;
  // Of values that are not negative.
  std::array<double, 2> maxima(std::size_t round = 0) const;

 private:
  Complex fetched(std::size_t round, std::size_t group, std::size_t member) const;

  Device device_;
  Scalars partial_results_;
  std::size_t groups_ = 0;
  std::vector<double> fetched_;
};

}  // namespace gpupc
