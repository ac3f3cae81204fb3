#include "precond/ilu/inspected_ilu.hpp"

#include <iomanip>

#include "precond/ilu/entry_limit.hpp"
#include "precond/ilu/solve_error.hpp"

namespace gpupc {
namespace {

// Single precision may change a pivot's inverse by this much, which costs no iteration.
constexpr double allowed_rounding = 0.01;
constexpr double single_rounding = 0x1p-24;
// A shift weakens the smoothest modes, of which the probe has little. Pivots that need one and lack it are worse.
constexpr double shift_handicap = 1.6, indefinite_handicap = 2.4;
// Growth counts less than in proportion, so that the exact factors of a wave, which have thousands, still win.
constexpr double growth_exponent = 2.0 / 3;

bool suits_single_precision(const PivotHealth &health) {
  return health.growth <= harmless_growth && health.cancellation * single_rounding <= allowed_rounding;
}

std::string rounded(double figure) { return concat(std::setprecision(2), figure); }

// The cheapest power and steps whose triangular solves are accurate enough.
std::pair<Inverses, Triangles> choose_inverses(Ilu &ilu, const AutomaticIluParameters &parameters) {
  const Factors &factors = ilu.factors();
  Inverses choice{std::get<IsaiSolve>(parameters.solve)};
  IsaiSolve &solve = choice.solve;
  Triangles inverses = ilu.isai().invert(factors, solve.power);
  // No path through the triangles is longer than this, so at this power the inverses are exact.
  const int exact_power = factors.order->level_count() - 1;
  if (exact_power <= 1 || !parameters.open.power) return {choice, inverses};

  // A product with this few values takes no longer than its launch, so up to here accuracy is free. Beyond it, steps
  // gain as much as powers do, and need no new pattern.
  constexpr std::int64_t free_values = 1 << 20;
  const std::int64_t budget = std::min(free_values / static_cast<std::int64_t>(factors.config().block.scalars()),
                                       entries_to_spare(factors.device(), factors.config()) / 2);
  const bool small = 4 * factors.triangles.patterns().entries() <= budget;
  // The residuals that a triangular solve may leave. Where accuracy is free, more is asked.
  const double tolerance = small ? 0.03 : 0.1;
  // Beyond these, exact solves are sooner.
  constexpr int highest_power = 4, most_steps = 3;
  // A smoother need not be accurate.
  if (!small && parameters.judged_by_caller) return {choice, inverses};

  const SolveErrorMeter meter(factors);
  while (!choice.exact_solves) {
    const SolveError error = meter.error_of(factors.triangles, inverses, solve.steps);
    choice.error = error.mean;
    if (error.mean <= tolerance && !error.has_peak) break;
    if (small && solve.power < std::min(highest_power, exact_power) &&
        ilu.isai().fits(factors.triangles, solve.power + 1, budget)) {
      inverses = {};
      inverses = ilu.isai().invert(factors, ++solve.power);
    } else if (parameters.open.steps && solve.steps < most_steps) {
      ++solve.steps;
    } else {
      choice.exact_solves = true;
    }
  }
  return {choice, inverses};
}

}  // namespace

Candidate InspectedIlu::set_up(const Probe &probe, const AutomaticIluParameters &parameters, const Recipe &recipe) {
  is_reference_ = recipe.has(Recipe::reference);
  FactorizerParameters own = parameters.factorizer;
  if (recipe.has(Recipe::natural_order)) own.ordering = {Ordering::Kind::natural};
  // A shift relative to the diagonal gives better factors than PETSc's, so that is the last resort.
  const bool defers_shift =
      own.shift == Shift::positive_definite && !is_reference_ && !recipe.has(Recipe::definite_shift);
  if (defers_shift) own.shift = Shift::none;
  own.relative_shift = recipe.relative_shift;
  own.shift_as_needed &= is_reference_;
  failure_ = ilu.factor(probe.matrix(), own);
  health = failure_ ? PivotHealth() : inspect_pivots(probe.matrix(), probe.equilibration(), ilu.factors());
  const bool may_shift = parameters.open.shift && health.diagonal_is_definite && !is_reference_;
  needs_shift = (defers_shift || may_shift) && !health.pivots_are_definite;
  if (!failure_) failure_ = prepare_solves(parameters);

  std::string name = concat(is_reference_ ? "the reference in the " : "", own.ordering.name(), " order");
  if (recipe.relative_shift != 0) name += concat(" shifted to definite pivots by ", recipe.relative_shift);
  if (health.growth > harmless_growth) name += " with a pivot growth of " + rounded(health.growth);
  const bool would_stop_cg = needs_shift || (health.diagonal_is_definite && !health.pivots_are_definite);
  const double of_pivots = would_stop_cg ? indefinite_handicap : recipe.relative_shift != 0 ? shift_handicap : 1;
  return {name, &ilu, failure_, of_pivots * std::pow(std::max(1.0, health.growth / harmless_growth), growth_exponent)};
}

std::optional<Failure> InspectedIlu::prepare_solves(const AutomaticIluParameters &parameters) {
  std::optional<Triangles> computed;
  if (is_reference_ && parameters.open.power) {
    inverses = {std::get<IsaiSolve>(parameters.solve)};
    inverses.exact_solves = true;
  } else {
    std::tie(inverses, computed) = choose_inverses(ilu, parameters);
    inverses.entries = computed->patterns().entries();
  }
  // Exact solves carry rounding along whole chains of rows, and wait for their levels more than for memory.
  const bool has_long_chains = inverses.exact_solves && !ilu.factors().order->levels_are_colours();
  const bool single_is_safe = !is_reference_ && !has_long_chains && suits_single_precision(health);
  storage_ = parameters.open.precision && !single_is_safe ? Precision::fp64 : parameters.storage;
  if (inverses.exact_solves) return ilu.prepare_solves(ExactSolve(), storage_);
  return ilu.prepare_solves(inverses.solve, storage_, std::move(computed));
}

void InspectedIlu::describe(const AutomaticIluParameters &parameters, Report &report) const {
  ilu.describe(report);
  if (failure_) return;
  report.add_figure("natural_order", ilu.parameters().factorizer.ordering.kind == Ordering::Kind::natural);
  report.add_figure("growth", health.growth);
  report.add_figure("cancellation", health.cancellation);
  report.add_figure("power", inverses.solve.power);
  report.add_figure("relaxations", inverses.solve.steps);
  report.add_figure("exact_solves", inverses.exact_solves);
  if (is_reference_ && inverses.exact_solves) {
    report.add_line("inverses: none, as in the reference; exact triangular solves are used");
  } else {
    report.add_line("inverses: power ", inverses.solve.power, ", ", inverses.solve.steps, " relaxations, ",
                    inverses.entries, " entries", parameters.open.power ? ", error " + rounded(inverses.error) : "",
                    inverses.exact_solves ? "; that is too large, so exact triangular solves are used" : "");
  }
  const bool beyond_single_range = storage_ == Precision::fp32 && report.figures.at("single_precision") == 0;
  if (!parameters.open.precision || beyond_single_range) return;  // the Ilu has given that reason
  const bool is_for_the_solves = storage_ == Precision::fp64 && suits_single_precision(health);
  report.add_line("precision: ", name_of(storage_), is_for_the_solves ? ", for the exact solves;" : ", as",
                  " the pivots magnify rounding by ", rounded(health.cancellation), " and their growth is ",
                  rounded(health.growth));
}

}  // namespace gpupc
