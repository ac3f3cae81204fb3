// Each round factors exactly on the pattern that it has, takes the pattern of L U and of A as candidates, computes the
// value that each would get from those factors, and keeps the largest.
#include "precond/ilu/threshold.hpp"

#include <cmath>

#include "base/phase.hpp"
#include "device/reduction.hpp"
#include "linalg/pattern_product.hpp"
#include "linalg/submatrix.hpp"
#include "precond/ilu/defect.hpp"
#include "precond/ilu/entry_limit.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/ilu/threshold";

// The search ends after so many rounds that had more candidates than room. Each of the others doubles the length of the
// paths that make fill, so those end by themselves.
constexpr int full_rounds = 4, most_rounds = 32;
// Its column twice, its merit and whether it is kept, with room for the rest.
constexpr std::size_t bytes_per_candidate = 24;

// Merits are floats that are not negative, and compare as their bits do.
using Merits = Buffer<cl_uint>;

// The entries of a pattern whose column is eliminated before their row, or after it. Both sides have the diagonal.
enum class Side { lower, upper };

// Rows with more than `longest` entries on that side keep only their diagonal.
SharedPattern side_of(const Pattern &pattern, const Permutation &numbering, Side side, int longest) {
  const EntryMask kept = pattern.device().allocate<std::uint8_t>(pattern.entries());
  Kernel &kernel = pattern.device().kernel(kernel_file, {}, "mark_side");
  kernel.launch(kernel.cover(pattern.rows()), pattern.rows(), pattern.on_device().arguments(),
                numbering.device_inverse_order, side == Side::upper, longest, kept);
  return masked_pattern(pattern, kept);
}

// Bounds under which a round's time follows the entries, whatever hubs the graph has. Even rows stay well within them,
// and so does any small matrix.
struct WorkLimits {
  WorkLimits(std::int64_t most_kept, int rows) {
    constexpr double longest_mean_row = 256, terms_always_affordable = 1 << 20;
    mean_row = std::min(static_cast<double>(most_kept) / std::max(rows, 1), longest_mean_row);
    // Even rows would make half of this.
    terms = std::max(terms_always_affordable, static_cast<double>(most_kept) * mean_row / 2);
  }

  // A candidate's value takes a step for each entry in the shorter of its row of L and its column of U.
  int longest_sum(int candidates) const {
    constexpr double steps_always_affordable = 1 << 26, mean_rows = 4;
    return static_cast<int>(std::max(steps_always_affordable / std::max(candidates, 1), mean_rows * mean_row));
  }

  double mean_row;  // of the factors that are sought
  double terms;     // of the product L U
};

// The greatest length up to which the rows of U together make no more terms than that.
int longest_affordable_row(const TrianglePatterns &triangles, double most_terms) {
  const RowOffsets l_columns = triangles.lower->transposed()->row_offsets();
  const RowOffsets u_rows = triangles.upper_transposed->transposed()->row_offsets();
  std::vector<double> terms_by_length(triangles.upper_transposed->transposed()->fingerprint().longest_row +
                                      std::size_t{1});
  for (int k = 0; k < u_rows.rows; ++k)
    terms_by_length[u_rows.length(k)] += 1.0 * l_columns.length(k) * u_rows.length(k);
  int longest = -1;
  for (const double terms : terms_by_length) {
    if ((most_terms -= terms) < 0) break;
    ++longest;
  }
  return longest;
}

struct Candidates {
  SharedPattern pattern;
  bool complete;
};

// A hub that is eliminated early would couple all its neighbours. So long rows of U give no candidates if those would
// take too much time or memory.
Candidates find_candidates(const Pattern &of_matrix, const Pattern &kept, const FactorPattern &split,
                           double most_terms) {
  const Device &device = kept.device();
  const Permutation &numbering = *split.order->numbering;
  const SharedPattern lower = side_of(kept, numbering, Side::lower, INT_MAX);
  const SharedPattern without_fill = pattern_of_sum(of_matrix, of_matrix.whole(), kept);
  const auto room = static_cast<std::int64_t>(
      std::min(device.bytes_to_spare() / bytes_per_candidate, device.traits().largest_buffer / (2 * sizeof(int))));
  const int longest_of_all = split.triangles.upper_transposed->transposed()->fingerprint().longest_row;
  for (int longest = longest_affordable_row(split.triangles, most_terms); longest > 0; longest /= 2) {
    const SharedPattern fill = product_pattern(device, *lower, *side_of(kept, numbering, Side::upper, longest), room);
    if (fill) return {pattern_of_sum(*fill, fill->whole(), *without_fill), longest == longest_of_all};
  }
  return {without_fill, longest_of_all == 0};
}

Merits weigh_candidates(const Matrix &a, const Equilibration &equilibration, const Factors &factors,
                        const Pattern &candidates, int longest_sum) {
  const Device &device = a.device();
  const Permutation &numbering = *factors.order->numbering;
  const Equilibration weights{device.allocate<double>(a.shape().rows), device.allocate<double>(a.shape().rows)};
  Kernel &weigh_pivots = device.kernel(kernel_file, a.config(), "weigh_pivots");
  weigh_pivots.launch(weigh_pivots.cover(factors.rows()), factors.rows(), numbering.device_order, factors.diagonal,
                      equilibration.rows, equilibration.columns, weights.rows, weights.columns);
  Merits merits = device.allocate<cl_uint>(candidates.entries());
  Kernel &weigh = device.kernel(kernel_file, a.config(), "weigh_candidates");
  weigh.launch(weigh.cover(candidates.entries()), factors.rows(), candidates.on_device().arguments(), a.arguments(),
               numbering.device_inverse_order, factors.triangles.lower.arguments(),
               factors.triangles.upper_transposed().arguments(), factors.inverse_diagonal, weights.rows,
               weights.columns, longest_sum, merits);
  return merits;
}

// The least merit from which there are no more than so many candidates, or else that of the diagonal. It is above zero.
cl_uint least_merit(const Device &device, const Merits &merits, std::int64_t most_kept) {
  const auto count = static_cast<int>(merits.size());
  Kernel &kernel = device.kernel(kernel_file, {}, "count_merits");
  Reduction reduction(device);
  const auto fits = [&](cl_uint least) {
    reduction.run(kernel, count, Field::real, count, merits, least);
    return reduction.sums()[0].real() <= static_cast<double>(most_kept);
  };
  if (fits(1)) return 1;
  cl_uint too_low = 1, enough = CL_UINT_MAX;
  while (enough - too_low > 1) {
    const cl_uint middle = too_low + (enough - too_low) / 2;
    (fits(middle) ? enough : too_low) = middle;
  }
  return enough;
}

SharedPattern keep_from(cl_uint least, const Merits &merits, const Pattern &candidates) {
  const EntryMask kept = candidates.device().allocate<std::uint8_t>(candidates.entries());
  Kernel &kernel = candidates.device().kernel(kernel_file, {}, "mark_merits");
  kernel.launch(kernel.cover(candidates.entries()), candidates.entries(), merits, least, kept);
  return masked_pattern(candidates, kept);
}

}  // namespace

ThresholdPattern find_threshold_pattern(const Matrix &a, const Equilibration &equilibration,
                                        const FactorizerParameters &parameters) {
  const Device &device = a.device();
  const Pattern &of_matrix = *pattern_as_read(a);
  const double asked_for = std::floor(*parameters.threshold_fill * of_matrix.entries());
  // A round holds its candidates beside its factors.
  const std::int64_t room = entries_to_spare(device, a.config()) / 2;
  const auto most_kept = static_cast<std::int64_t>(std::min(asked_for, static_cast<double>(room)));

  const WorkLimits limits(most_kept, of_matrix.rows());

  const Indices order = elimination_order(of_matrix, parameters.ordering, a.block.rows);
  SharedPattern kept = pattern_of_sum(of_matrix, of_matrix.whole(), *identity_pattern(device, of_matrix.rows()));
  ThresholdPattern found{split_by_levels(*kept, order), FillLimit::none, 0};
  for (int rounds_without_room = 0; rounds_without_room < full_rounds && found.rounds < most_rounds; ++found.rounds) {
    const Factors factors = allocate_factors(found.pattern, a);
    {
      const PhaseScope phase(Phase::factor);
      // Only a diagonal with zeros can defeat the shift. The set-up then fails on this pattern.
      const Elimination elimination(a, UpdatedEntries::all);
      if (!eliminate_with_least_defect(elimination, equilibration, pivot_rule(parameters.zero_pivot), factors)
               .pivots.clean())
        break;
    }
    const PhaseScope phase(Phase::analysis);
    const Candidates candidates = find_candidates(of_matrix, *kept, found.pattern, limits.terms);
    const int count = candidates.pattern->entries();
    const int longest_sum = count > most_kept ? limits.longest_sum(count) : INT_MAX;  // exact factors stay exact
    const Merits merits = weigh_candidates(a, equilibration, factors, *candidates.pattern, longest_sum);
    const cl_uint least = least_merit(device, merits, most_kept);
    const SharedPattern next = keep_from(least, merits, *candidates.pattern);
    if (least > 1 || !candidates.complete || kept->fingerprint().longest_row > longest_sum) {
      ++rounds_without_room;
      found.limit = asked_for > static_cast<double>(room) ? FillLimit::memory : FillLimit::asked_for;
    }
    if (checksums_of(next->on_host()) == checksums_of(kept->on_host())) break;
    kept = next;
    found.pattern = split_by_levels(*kept, order);
  }
  return found;
}

}  // namespace gpupc
