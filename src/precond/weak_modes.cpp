#include "precond/weak_modes.hpp"

#include <algorithm>

#include "base/phase.hpp"
#include "device/reduction.hpp"

namespace gpupc {
namespace {

// At PETSc's default tolerance of 1e-5, three times this contrast can hide an error of 1e-2 even on a small grid.
constexpr double harmless_contrast = 100;
// Of the rows' sums to their magnitudes. Under the first, that tolerance misses the constant. Under the second, the
// sums are rounding, so that the constant is a null vector.
constexpr double harmless_loss = 1e-5, rounded_loss = 1e-15;

}  // namespace

double weakness_of(const Matrix &a) {
  const PhaseScope phase(Phase::probe);
  constexpr std::size_t rounds = 2;
  const int rows = a.pattern->rows();
  Kernel &kernel = a.device().kernel("precond/weak_modes", a.config(), "measure_rows");
  Reduction reduction(a.device());
  const Grid grid = reduction.prepare(kernel, rows, a.values.field(), rounds);
  kernel.launch(grid, rows, a.pattern_as_read().on_device().arguments(), a.arguments(), reduction.partial_results());
  reduction.fetch();
  const auto [largest, inverse_of_smallest] = reduction.maxima(0);
  const double loss = reduction.sums(1)[0].real() / reduction.sums(1)[1].real();
  return std::max(largest * inverse_of_smallest / harmless_contrast, loss > rounded_loss ? harmless_loss / loss : 0);
}

}  // namespace gpupc
