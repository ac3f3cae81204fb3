#include "precond/isai.hpp"

#include <cmath>
#include <mutex>

#include "opencl/error.hpp"
#include "opencl/phase.hpp"
#include "sparse/reach.hpp"
#include "sparse/reduction.hpp"

namespace gpupc {

Isai::LongRows Isai::find_long_rows(PatternView pattern) const {
  // Rows that stand out would keep the whole device waiting. A uniform length does so only if it is great.
  const int threshold = std::clamp(pattern.entries() / std::max(pattern.rows / 4, 1), 32, 128);
  std::vector<int> rows;
  std::mutex turn;
  for_each_index(pattern.rows, [&](int row) {
    if (pattern.length(row) <= threshold) return;
    const std::lock_guard<std::mutex> lock(turn);
    rows.push_back(row);
  });
  return {threshold, rows.size(), analysis_.device.upload(rows)};
}

const Isai::Power &Isai::power_of(int power, std::int64_t limit) {
  if (const auto known = powers_.find(power); known != powers_.end()) return known->second;
  const PhaseScope phase(Phase::analysis);
  const TrianglePatterns &factors = analysis_.factors;
  Power result{factors, factors.entries(), {}, {}};
  if (power > 1) {
    const bool symmetric = factors.symmetric();
    Grown lower = gpupc::power_of(factors.lower.view(), power, symmetric ? limit / 2 : limit), upper;
    if (lower.pattern && !symmetric) upper = gpupc::power_of(factors.upper.view(), power, limit - lower.entries);
    result.entries = lower.entries + (symmetric ? lower.entries : upper.entries);
    result.patterns.reset();
    if (lower.pattern && (symmetric || upper.pattern)) {
      const TrianglePattern first = TrianglePattern::of(analysis_.device, std::move(*lower.pattern));
      result.patterns = {first, symmetric ? first : TrianglePattern::of(analysis_.device, std::move(*upper.pattern))};
    }
  }
  if (result.patterns) {
    result.lower = find_long_rows(result.patterns->lower.outline());
    result.upper = factors.symmetric() ? result.lower : find_long_rows(result.patterns->upper.outline());
  }
  return powers_.emplace(power, std::move(result)).first->second;
}

Triangles Isai::invert(const Triangles &factors, int power) {
  const Power &shape = power_of(power, entry_limit(analysis_.device, analysis_.variant));
  if (!shape.patterns) {
    const std::int64_t entries = shape.entries;
    powers_.erase(power);
    refuse_pattern(text("The power ", power), entries, analysis_.device, analysis_.variant);
  }
  const PhaseScope phase(Phase::invert);
  Triangles inverses = Triangles::allocate(analysis_, *shape.patterns, factors.symmetric());
  Kernel &by_item = analysis_.setup_kernel("invert_short_rows"), &by_group = analysis_.setup_kernel("invert_long_rows");
  for (const auto side : factors.sides()) {
    const LongRows &long_rows = side == &Triangles::lower ? shape.lower : shape.upper;
    const CsrMatrix factor = (factors.*side).matrix(), inverse = (inverses.*side).matrix();
    by_item(analysis_.rows(), analysis_.rows(), long_rows.threshold, factor.arguments(), inverse.pattern.arguments(),
            inverse.values);
    by_group(Grid{long_rows.count, std::min<std::size_t>(by_group.group_size(), 64)}, long_rows.list,
             factor.arguments(), inverse.pattern.arguments(), inverse.values);
  }
  return inverses;
}

// The scaled residual that the approximate solve with either triangle leaves on a fixed vector of random signs.
Isai::Residual Isai::error_of(const Triangles &factors, const Triangles &inverses, const Buffer &weights,
                              int relaxations) const {
  const PhaseScope phase(Phase::invert);
  const int rows = analysis_.rows(), size = rows * analysis_.variant.block_size;
  const Buffer solution = analysis_.device.allocate(analysis_.variant.vector_bytes(rows));
  const Buffer residual = analysis_.device.allocate(solution.bytes());
  Kernel &multiply = analysis_.setup_kernel("multiply_probe");
  Reduction reduction(analysis_.device, analysis_.variant.complex);
  Residual worst;
  for (const auto side : factors.sides()) {
    for (int step = 0; step <= relaxations; ++step) {
      multiply(rows, rows, (inverses.*side).matrix().arguments(), weights, false, 1.0, step ? residual : Buffer(),
               step > 0, solution);
      multiply(rows, rows, (factors.*side).matrix().arguments(), weights, true, -1.0, solution, false, residual);
    }
    const auto [sum, peaks] = reduction.run(analysis_.setup_kernel("weighted_norm"), size, size, weights, residual);
    worst.mean = std::max(worst.mean, std::isnan(sum.real()) ? HUGE_VAL : std::sqrt(sum.real() / size));
    worst.has_peak |= peaks.real() > 0;
  }
  return worst;
}

IsaiChoice Isai::choose(const Factors &factors, const Settings &settings, Triangles &inverses) {
  IsaiChoice choice{std::max(settings.power, 1), std::max(settings.relaxations, 0)};
  inverses = invert(factors.triangles, choice.power);
  // No path through the triangles is longer than this, so at this power the inverses are exact.
  const int exact_power = analysis_.levels.count() - 1;
  if (exact_power <= 1 || settings.power > 0) return choice;

  // A product with this few values takes no longer than its launch, so up to here accuracy is free. Beyond it,
  // relaxations gain as much as powers do, and need no new pattern.
  const int block_size = analysis_.variant.block_size;
  const std::int64_t budget =
      std::min((std::int64_t{1} << 20) / block_size / block_size, entry_limit(analysis_.device, analysis_.variant) / 2);
  const bool small = 4 * analysis_.factors.entries() <= budget;
  const double tolerance = small ? 0.03 : 0.1;
  constexpr int highest_power = 4, most_relaxations = 3;

  const Buffer weights = diagonal_weights(analysis_, factors.diagonal);
  const auto good_enough = [&] {
    const Residual residual = error_of(factors.triangles, inverses, weights, choice.relaxations);
    choice.error = residual.mean;
    return residual.mean <= tolerance && !residual.has_peak;
  };
  while (!good_enough()) {
    if (small && choice.power < std::min(highest_power, exact_power) && power_of(choice.power + 1, budget).patterns) {
      inverses = {};
      inverses = invert(factors.triangles, ++choice.power);
    } else if (settings.relaxations < 0 && choice.relaxations < most_relaxations) {
      ++choice.relaxations;
    } else {
      choice.exact_solves = true;
      break;
    }
  }
  return choice;
}

}  // namespace gpupc
