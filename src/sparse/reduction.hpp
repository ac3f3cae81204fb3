#pragma once
#include <array>
#include <complex>

#include "opencl/device.hpp"

namespace gpupc {

using Complex = std::complex<double>;
using SumPair = std::array<Complex, 2>;

// Adds up, on the host and in a fixed order, the pairs of partial sums that a kernel's work-groups leave.
class Reduction {
 public:
  Reduction(Device device, bool complex) : device_(std::move(device)), words_(complex ? 2 : 1) {}

  // Enough groups to fill the device, and few enough to read back at once.
  Grid grid(const Kernel &kernel, std::size_t items) const {
    const std::size_t most = 8 * static_cast<std::size_t>(device_.traits().compute_units);
    return {std::min(kernel.cover(items).groups, most), kernel.group_size()};
  }

  // Room for that many pairs of partial sums.
  const Buffer &partial(std::size_t pairs) {
    if (!partial_ || partial_.bytes() < bytes(pairs)) partial_ = device_.allocate(bytes(pairs));
    return partial_;
  }

  // The totals of `rounds` sets of pairs, one pair for each of `groups`. See Device::read_first for `meanwhile`.
  std::vector<SumPair> totals(std::size_t groups, std::size_t rounds = 1, const std::function<void()> &meanwhile = {}) {
    host_.resize(groups * rounds * 2 * words_);
    device_.read_first(partial_, host_.data(), bytes(groups * rounds), meanwhile);
    std::vector<SumPair> sums(rounds);
    const double *word = host_.data();
    for (SumPair &pair : sums) {
      for (std::size_t group = 0; group < groups; ++group) {
        for (Complex &sum : pair) sum += Complex(word[0], words_ == 2 ? word[1] : 0), word += words_;
      }
    }
    return sums;
  }

  // Runs a kernel whose last parameter is the array of partial sums.
  template <class... Arguments>
  SumPair run(Kernel &kernel, std::size_t items, const Arguments &...arguments) {
    const Grid shape = grid(kernel, items);
    kernel(shape, arguments..., partial(shape.groups));
    return totals(shape.groups)[0];
  }

 private:
  std::size_t bytes(std::size_t pairs) const { return pairs * 2 * words_ * sizeof(double); }

  Device device_;
  int words_;
  Buffer partial_;
  std::vector<double> host_;
};

}  // namespace gpupc
