#include "precond/ilu/isai.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/phase.hpp"
#include "device/tuning.hpp"
#include "linalg/reach.hpp"
#include "linalg/row_team.hpp"
#include "precond/ilu/entry_limit.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/ilu/isai";

void invert_short_rows(const Matrix &triangle, int longest, const Matrix &inverse) {
  launch_on_row_teams(triangle.device().kernel(kernel_file, triangle.config(), "invert_short_rows"), *inverse.pattern,
                      longest, triangle.arguments(), inverse.pattern->on_device().arguments(), inverse.values);
}

void invert_long_rows(const Matrix &triangle, const Buffer<int> &rows, const Matrix &inverse) {
  Kernel &kernel = triangle.device().kernel(kernel_file, triangle.config(), "invert_long_rows");
  kernel.launch({rows.size(), std::min(kernel.group_size(), tuning::long_row_group_size)}, rows, triangle.arguments(),
                inverse.pattern->on_device().arguments(), inverse.values);
}

Matrix negated(const Matrix &triangle) {
  Matrix inverse = Matrix::allocate(triangle.pattern, triangle.block, triangle.values.field());
  const std::size_t scalars = triangle.block.scalars() * triangle.pattern->entries();
  Kernel &kernel = triangle.device().kernel(kernel_file, triangle.config(), "negate");
  kernel.launch(kernel.cover(scalars), static_cast<cl_long>(scalars), triangle.values, inverse.values);
  return inverse;
}

}  // namespace

Isai::InversePattern Isai::find_long_rows(const SharedPattern &pattern, const KernelConfig &config) {
  const Device &device = pattern->device();
  const int rows = pattern->rows();
  const int longest_short_row = std::clamp(pattern->entries() / std::max(rows / tuning::long_row_factor, 1),
                                           tuning::least_long_row, tuning::most_short_row);
  const Buffer<int> count = device.zeros<int>(1), listed = device.allocate<int>(pattern->entries() / longest_short_row);
  Kernel &kernel = device.kernel(kernel_file, config, "list_long_rows");
  kernel.launch(kernel.cover(rows), rows, pattern->on_device().start, longest_short_row, count, listed);
  return {pattern, longest_short_row, Buffer<int>(listed.first(sizeof(int) * device.download<int>(count)[0]))};
}

const Isai::Power &Isai::find_power(const Triangles &triangle_pair, int power, std::int64_t limit) {
  const TrianglePatterns factors = triangle_pair.patterns();
  if (!(factors == factor_patterns_)) {
    powers_.clear();
    factor_patterns_ = factors;
  }
  const auto known = powers_.find(power);
  if (known != powers_.end() && (!known->second.of_triangle.empty() || limit <= known->second.limit)) {
    return known->second;
  }

  const PhaseScope phase(Phase::analysis);
  std::vector<SharedPattern> triangles{factors.lower};
  if (!factors.symmetric()) triangles.push_back(factors.upper_transposed);
  const int uses = factors.symmetric() ? 2 : 1;
  Power result{0, limit};
  for (const SharedPattern &triangle : triangles) {
    SharedPattern raised = triangle;
    if (power > 1) {
      BoundedPattern bounded = power_of(triangle->on_host(), power, (limit - result.entries) / uses);
      if (!bounded.pattern) return powers_[power] = {result.entries + uses * bounded.entries, limit};
      raised = Pattern::upload(triangle->device(), std::move(*bounded.pattern));
    }
    result.entries += std::int64_t{uses} * raised->entries();
    result.of_triangle[triangle.get()] = find_long_rows(raised, triangle_pair.lower.config());
  }
  return powers_[power] = std::move(result);
}

bool Isai::fits(const Triangles &factors, int power, std::int64_t most_entries) {
  const Power &found = find_power(factors, power, most_entries);
  return !found.of_triangle.empty() && found.entries <= most_entries;
}

Matrix Isai::invert_triangle(const Matrix &triangle, const InversePattern &shape) {
  Matrix inverse = Matrix::allocate(shape.pattern, triangle.block, triangle.values.field());
  invert_short_rows(triangle, shape.longest_short_row, inverse);
  invert_long_rows(triangle, shape.long_rows, inverse);
  return inverse;
}

Triangles Isai::invert(const Factors &with_order, int power) {
  const Triangles &factors = with_order.triangles;
  if (with_order.order->level_count() <= 2) {
    const PhaseScope phase(Phase::invert);
    return factors.map(negated);
  }
  const Device &device = factors.lower.device();
  const KernelConfig config = factors.lower.config();
  const Power &found = find_power(factors, power, entry_limit(device, config));
  if (found.of_triangle.empty()) refuse_pattern(concat("The power ", power), found.entries, device, config);
  const PhaseScope phase(Phase::invert);
  return factors.map(
      [&](const Matrix &triangle) { return invert_triangle(triangle, found.of_triangle.at(triangle.pattern.get())); });
}

}  // namespace gpupc
