// The candidates of gpuisai.
//
// The first is in the multicolour order. It is taken at once if it does as well as on an isotropic Laplacian, so that
// no order could gain much. Otherwise a Search compares it with the reference, and then with approximate inverses in
// the natural order. A multigrid smoother is judged by its caller, from the whole cycle, and takes the first.
#include "precond/ilu/policy.hpp"

#include <iomanip>

#include "device/driver_error.hpp"
#include "linalg/symmetry.hpp"

namespace gpupc {
namespace {

// A matrix that leans more to one triangle is transport, which the natural order may solve at once.
constexpr double harmless_lopsidedness = 0.1;
// On a Laplacian the multicolour order leaves an error of at most 0.31 after one iteration, and in 3D takes 8 to the
// quick error. Where strong couplings form lines, which the natural order solves exactly, the first iteration leaves
// over 0.5.
constexpr double harmless_first_error = 0.35, quick_error = 0.03;
// A comparison costs a small matrix little.
constexpr int quick_iterations = 16, quick_iterations_if_small = 12;
// As strict as most solves; and what a tenth of such a solve reaches.
constexpr double deep_tolerance = 1e-8, shallow_tolerance = 0.01;

Goal goal_for(const Probe &probe) {
  // On a large matrix, a deep trial would take as long as the solve.
  const bool deep = is_small(probe);
  Goal goal{KnownSolution::rough};
  goal.tolerance = deep ? deep_tolerance : shallow_tolerance;
  goal.harmless_error = deep ? 1e-4 : 1;  // one level leaves far more error than residual
  goal.set_up_iterations = 30;            // as measured on grids
  // The aim is at most 3 times PCILU's iterations. The first few overstate the ratio, and later it tends to rise.
  goal.most_work_ratio = deep ? 2.85 : 3.6;
  return goal;
}

// Shifts are the diagonal times 2 to these powers. Less changes nothing, and more gives Jacobi.
constexpr int least_shift_exponent = -7, most_shift_exponent = 1;
// Unlike a grounded pivot, a shift leaves the mean of a floating part at zero. A smoother loses nothing by this much.
constexpr double floating_shift = 1e-4;
// A shift weakens the smoothest modes, of which the probe has little. Pivots that need one and lack it are worse.
constexpr double shift_handicap = 1.6, indefinite_handicap = 2.4;

// New values may raise a choice's handicap by this much: less than the loss of definite pivots does.
constexpr double allowed_handicap_ratio = 1.4;

}  // namespace

void AutomaticIlu::set_parameters(const AutomaticIluParameters &parameters) {
  if (!(parameters == parameters_)) forget_choices();
  parameters_ = parameters;
}

Candidate AutomaticIlu::build(const Probe &probe, const Recipe &recipe) {
  Slot &slot = recipe.has(Recipe::natural_order) ? in_natural_order_ : in_given_order_;
  current_ = slot.factors ? &*slot.factors : &slot.factors.emplace(device_);
  chosen_ = &current_->ilu;
  const bool is_same =
      recipe.changes == current_->recipe.changes && recipe.relative_shift == current_->recipe.relative_shift;
  if (!std::exchange(slot.is_current, false) || !is_same) current_->set_up(probe, parameters_, recipe);
  slot.is_current = true;

  const PivotHealth &health = current_->health;
  std::string name = concat(recipe.has(Recipe::reference) ? "the reference in the " : "",
                            current_->ilu.parameters().factorizer.ordering.name(), " order");
  if (recipe.relative_shift != 0) name += concat(" shifted to definite pivots by ", recipe.relative_shift);
  if (health.growth > harmless_growth) name += concat(" with a pivot growth of ", std::setprecision(2), health.growth);
  const bool would_stop_cg = current_->needs_shift || (health.diagonal_is_definite && !health.pivots_are_definite);
  const double of_pivots = would_stop_cg ? indefinite_handicap : recipe.relative_shift != 0 ? shift_handicap : 1;
  return {name, &current_->ilu, current_->failure, of_pivots * std::max(1.0, health.growth / harmless_growth)};
}

// The least shift that makes the pivots definite leaves some of them tiny, so it is doubled while that helps.
std::optional<Recipe> AutomaticIlu::with_best_shift(const Probe &probe, Recipe recipe) {
  std::optional<Recipe> best;
  double least_error = HUGE_VAL;
  for (int exponent = least_shift_exponent; exponent <= most_shift_exponent; ++exponent) {
    recipe.relative_shift = std::ldexp(1.0, exponent);
    if (build(probe, recipe).failure || !current_->health.pivots_are_definite) continue;
    Trial trial(probe, current_->ilu, KnownSolution::rough);
    trial.iterate(deep_tolerance, quick_iterations);
    const double error = trial.result().error;
    if (best && !(error < least_error)) break;
    best = recipe;
    least_error = error;
  }
  return best;
}

Recipe AutomaticIlu::shifted_as_needed(const Probe &probe, const Recipe &unshifted) {
  if (build(probe, unshifted).failure || current_->needs_shift) {
    const bool is_asked = parameters_.factorizer.shift == Shift::positive_definite;
    const Recipe last_resort = is_asked ? unshifted.with(Recipe::definite_shift) : unshifted;
    return current_->health.diagonal_is_definite ? with_best_shift(probe, unshifted).value_or(last_resort)
                                                 : last_resort;
  }
  if (!parameters_.judged_by_caller || current_->ilu.grounded_pivots() == 0) return unshifted;
  choice_.reasons.add_line("zero pivots of floating parts, which a shift repairs: ", current_->ilu.grounded_pivots());
  return {unshifted.changes, INT_MAX, floating_shift};
}

bool AutomaticIlu::needs_no_comparison(const Probe &probe) {
  const OpenChoices &open = parameters_.open;
  const bool is_all_as_asked = !open.ordering && !open.precision && !open.power && current_->recipe.relative_shift == 0;
  if (parameters_.judged_by_caller || is_all_as_asked) return true;
  if (current_->health.growth > harmless_growth) return false;
  if (open.ordering && probe.equilibration().lopsidedness > harmless_lopsidedness) return false;
  Trial trial(probe, current_->ilu, KnownSolution::rough);
  trial.iterate(0, 1);
  if (trial.result().error > harmless_first_error) return false;
  const int most = is_small(probe) ? quick_iterations_if_small : quick_iterations;
  const TrialResult result = trial.reduce_error(quick_error, 0, most);
  if (result.error > quick_error) return false;
  choice_.reasons.add_line("tried: ", parameters_.factorizer.ordering.name(), " order, with ", result.describe());
  return true;
}

std::optional<Failure> AutomaticIlu::choose(const Probe &probe) {
  forget_choices();
  const Recipe fastest = choice_.recipe = shifted_as_needed(probe, {});
  const Candidate first = build(probe, fastest);
  if (first.failure && first.failure->is_in_the_matrix()) return first.failure;
  if (!first.failure && needs_no_comparison(probe)) {
    choice_.handicap = first.handicap;
    choice_.reasons.add_line("chosen: ", first.name, ", which needs no comparison");
    return std::nullopt;
  }

  const auto build_candidate = [&](const Recipe &recipe) { return build(probe, recipe); };
  Search search(probe, goal_for(probe), parameters_.usage, build_candidate, choice_);
  const Recipe careful = parameters_.open.ordering ? Recipe{{Recipe::natural_order}} : Recipe();
  if (!has_room_for([&] { search.consider(careful.with(Recipe::reference)); })) {
    choice_.reasons.add_line("passed over: the reference, as the device has no room for a second set of factors");
    in_natural_order_.factors.reset();
  }
  if (!search.consider(fastest) && parameters_.open.ordering && search.is_worth_another()) {
    has_room_for([&] { search.consider(shifted_as_needed(probe, careful)); });
  }
  return search.finish();
}

bool AutomaticIlu::builds_old_choice(const Probe &probe) {
  if (!choice_.reopen(probe.matrix()) || choice_.would_search_further(parameters_.usage)) return false;
  const Candidate old = build(probe, choice_.recipe);
  return !old.failure && old.handicap <= allowed_handicap_ratio * choice_.handicap;
}

void AutomaticIlu::forget_choices() {
  choice_ = {};
  in_given_order_.is_current = in_natural_order_.is_current = false;
  Chooser::forget_choices();
}

std::optional<Failure> AutomaticIlu::set_up(const Matrix &a) {
  return set_up(Probe(parameters_.factorizer.cholesky ? from_upper_triangle(a) : a));
}

std::optional<Failure> AutomaticIlu::set_up(const Probe &probe) {
  in_given_order_.is_current = in_natural_order_.is_current = false;
  if (builds_old_choice(probe)) {
    ++choice_.set_ups_since;
  } else {
    if (const std::optional<Failure> failure = choose(probe)) return failure;
    (choice_.recipe.has(Recipe::natural_order) ? in_given_order_ : in_natural_order_).factors.reset();
    probe_error_ = probe.one_step_error(current_->ilu);
  }
  choice_.close(probe.matrix());
  return std::nullopt;
}

void AutomaticIlu::describe(Report &report) const {
  if (!current_) return;
  choice_.describe(report);
  report.add_figure("probe_error", probe_error_);
  current_->describe(parameters_, report);
}

}  // namespace gpupc
