#include "precond/row_profile.hpp"

#include <cmath>

#include "base/phase.hpp"
#include "device/reduction.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/row_profile";

// A Laplacian's rows change so much if the couplings along one axis grow or shrink about tenfold.
constexpr double reshaping_octaves = 1;

}  // namespace

RowProfile::RowProfile(const DistributedMatrix &a)
    : key_(key_of(a)),
      config_(a.diagonal.config()),
      rows_(a.diagonal.device().allocate<cl_short4>(a.diagonal.shape().rows)) {
  const PhaseScope phase(Phase::probe);
  const Matrix &own = a.diagonal;
  const int rows = own.pattern->rows();
  Kernel &kernel = own.device().kernel(kernel_file, config_, "take_profile");
  kernel.launch(kernel.cover(rows), rows, own.pattern_as_read().on_device().arguments(), own.arguments(),
                a.halo ? a.off_diagonal.pattern->on_device().start : Buffer<int>(), a.off_diagonal.values, rows_);
}

ValueChange RowProfile::change_since(const RowProfile &earlier, Ranks &ranks) const {
  const PhaseScope phase(Phase::probe);
  constexpr std::size_t rounds = 2;
  constexpr int run = 16;
  const Device &device = std::get<0>(key_)->device();
  const auto rows = static_cast<int>(rows_.size());
  Kernel &kernel = device.kernel(kernel_file, config_, "compare_profiles");
  Reduction reduction(device);
  const Grid grid = reduction.prepare(kernel, rows / run + 1, config_.field, rounds);
  kernel.launch(grid, rows, run, earlier.rows_, rows_, reshaping_octaves, reduction.partial_results());
  reduction.fetch();
  const auto [of_any_measure, of_size] = reduction.maxima(0);
  const double reshaped = ranks.sum(reduction.sums(1)[0].real());
  return {std::exp2(ranks.max(of_any_measure)), std::exp2(ranks.max(of_size)),
          reshaped / std::max(ranks.sum(rows), 1.0)};
}

}  // namespace gpupc
