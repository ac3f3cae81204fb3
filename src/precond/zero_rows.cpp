#include "precond/zero_rows.hpp"

#include <algorithm>
#include <cmath>

#include "device/reduction.hpp"
#include "linalg/matrix_product.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/zero_rows";

// Of the mean diagonal entry. The smoothest modes are magnified by about the inverse of this on a mesh of 1,000 cells
// a side, and must not drown the row's residual in the preconditioned norm.
constexpr double diagonal_fraction = 1e-6;

struct RowCensus {
  int zero_rows;
  double mean_diagonal;  // a magnitude, with the sign that prevails
};

RowCensus take_census(const Matrix &a, const Pattern &pattern, const Buffer<std::uint8_t> &is_zero = {}) {
  constexpr std::size_t rounds = 2;
  Kernel &kernel = a.device().kernel(kernel_file, a.config(), "find_zero_rows");
  Reduction reduction(a.device());
  const Grid grid = reduction.prepare(kernel, pattern.rows(), a.values.field(), rounds);
  kernel.launch(grid, pattern.rows(), pattern.on_device().arguments(), a.arguments(), is_zero,
                reduction.partial_results());
  reduction.fetch();
  const auto [magnitudes, real_parts] = reduction.sums(1);
  const double mean = magnitudes.real() / a.shape().rows;
  return {static_cast<int>(reduction.sums(0)[0].real()),
          std::isnormal(mean) ? std::copysign(mean, real_parts.real()) : 1};
}

bool has_only_zeros(const HostMatrix &a, int row) {
  const std::size_t words = scalar_bytes(a.field) / sizeof(double), block_row = row / a.block.rows;
  const std::size_t first = a.pattern.start[block_row] * a.block.scalars();
  const std::size_t end = a.pattern.start[block_row + 1] * a.block.scalars();
  for (std::size_t at = first + row % a.block.rows; at < end; at += a.block.rows) {
    const double *scalar = static_cast<const double *>(a.values) + at * words;
    if (std::any_of(scalar, scalar + words, [](double word) { return word != 0; })) return false;
  }
  return true;
}

}  // namespace

const SharedPattern &ZeroRows::with_diagonal(const SharedPattern &pattern) {
  if (!pattern->fingerprint().first_row_without_diagonal) return pattern;
  if (pattern != lacking_) {
    const SharedPattern diagonal = identity_pattern(pattern->device(), pattern->rows());
    completed_ = Pattern::upload(pattern->device(), pattern_union(pattern->on_host(), diagonal->on_host()));
    lacking_ = pattern;
  }
  return completed_;
}

Matrix ZeroRows::filled(const Matrix &a, const HostMatrix *beside) {
  rows_.clear();
  if (take_census(a, *a.pattern).zero_rows == 0) return a;

  const Device &device = a.device();
  const auto on_device = device.allocate<std::uint8_t>(a.shape().rows);
  const double value = diagonal_fraction * take_census(a, a.pattern_as_read(), on_device).mean_diagonal;
  const auto is_zero = device.download<std::uint8_t>(on_device);
  for (int row = 0; row < a.shape().rows; ++row) {
    if (is_zero[row] && (!beside || has_only_zeros(*beside, row))) rows_.push_back(row);
  }
  if (rows_.empty()) return a;

  Matrix copy = copy_on(with_diagonal(a.pattern), a);
  copy.stored = a.stored;
  const auto count = static_cast<int>(rows_.size());
  Kernel &kernel = device.kernel(kernel_file, a.config(), "set_diagonal_entries");
  kernel.launch(kernel.cover(count), count, device.upload(rows_), value, copy.pattern->on_device().arguments(),
                copy.values);
  return copy;
}

void ZeroRows::describe(Report &report) const {
  report.add_figure("zero_rows", rows_.size());
  if (rows_.empty()) return;
  report.add_line("rows of zeros, which pass their residual on: ", rows_.size(), ", the first being row ", rows_[0]);
}

}  // namespace gpupc
