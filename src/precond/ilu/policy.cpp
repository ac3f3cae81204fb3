// The candidates of gpuisai.
//
// The first is in the multicolour order. It is taken at once if it does as well as on an isotropic Laplacian, so that
// no order could gain much. Otherwise a Search compares it with the reference, and then with approximate inverses in
// the natural order. A multigrid smoother is judged by its caller, from the whole cycle, and takes the first unless
// its pivots have grown, which no trial is sure to show.
#include "precond/ilu/policy.hpp"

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

Goal goal_for(const Probe &probe, const Usage &usage) {
  // On a large matrix, a deep trial would take as long as the solve.
  const bool deep = is_small(probe.overlapped());
  Goal goal{usage, KnownSolution::rough};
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

}  // namespace

void AutomaticIlu::set_parameters(const AutomaticIluParameters &parameters) {
  if (!(parameters == parameters_)) forget_choices();
  parameters_ = parameters;
}

InspectedIlu &AutomaticIlu::factors_for(const Recipe &recipe) {
  std::unique_ptr<InspectedIlu> &factors = is_natural(recipe) ? in_natural_order_ : in_given_order_;
  if (!factors) factors = std::make_unique<InspectedIlu>(device_);
  return *factors;
}

Recipe AutomaticIlu::shifted_as_needed(Search &search, const Probe &probe, const Recipe &unshifted) {
  InspectedIlu &factors = factors_for(unshifted);
  if (!search.build(unshifted).failure && !factors.needs_shift) {
    if (!parameters_.judged_by_caller || factors.ilu.grounded_pivots() == 0) return unshifted;
    choice_.reasons.add_line("zero pivots of floating parts, which a shift repairs: ", factors.ilu.grounded_pivots());
    return {unshifted.changes, INT_MAX, floating_shift};
  }
  const bool is_asked = parameters_.factorizer.shift == Shift::positive_definite;
  Recipe best = is_asked ? unshifted.with(Recipe::definite_shift) : unshifted;  // the last resort
  if (!factors.health.diagonal_is_definite) return best;
  // The least shift that makes the pivots definite leaves some of them tiny, so it is doubled while that helps.
  double least_error = HUGE_VAL;
  for (int exponent = least_shift_exponent; exponent <= most_shift_exponent; ++exponent) {
    const Recipe shifted{unshifted.changes, INT_MAX, std::ldexp(1.0, exponent)};
    if (search.build(shifted).failure || !factors.health.pivots_are_definite) continue;
    Trial trial(probe, factors.ilu, KnownSolution::rough);
    trial.iterate(deep_tolerance, quick_iterations);
    const double error = trial.result().error;
    if (best.relative_shift != 0 && !(error < least_error)) break;
    best = shifted;
    least_error = error;
  }
  return best;
}

bool AutomaticIlu::needs_no_comparison(const Probe &probe, const Recipe &fastest) {
  const OpenChoices &open = parameters_.open;
  const bool is_all_as_asked = !open.ordering && !open.precision && !open.power && fastest.relative_shift == 0;
  if (is_all_as_asked) return true;
  if (in_given_order_->health.growth > harmless_growth) return false;
  if (parameters_.judged_by_caller) return true;
  if (open.ordering && probe.equilibration().lopsidedness > harmless_lopsidedness) return false;
  Trial trial(probe, in_given_order_->ilu, KnownSolution::rough);
  trial.iterate(0, 1);
  if (trial.result().error > harmless_first_error) return false;
  const int most = is_small(probe.overlapped()) ? quick_iterations_if_small : quick_iterations;
  const TrialResult result = trial.reduce_error(quick_error, 0, most);
  if (result.error > quick_error) return false;
  choice_.reasons.add_line("tried: ", parameters_.factorizer.ordering.name(), " order, with ", result.describe());
  return true;
}

std::optional<Failure> AutomaticIlu::choose(Search &search, const Probe &probe) {
  if (in_given_order_) in_given_order_->ilu.forget_choices();
  if (in_natural_order_) in_natural_order_->ilu.forget_choices();
  const Recipe fastest = shifted_as_needed(search, probe, {});
  const Candidate first = search.build(fastest);
  if (first.failure && first.failure->is_in_the_matrix()) return first.failure;
  if (!first.failure && needs_no_comparison(probe, fastest)) {
    choice_.reasons.add_line("chosen: ", first.name, ", which needs no comparison");
    return search.take(fastest);
  }

  const Recipe careful = parameters_.open.ordering ? Recipe{{Recipe::natural_order}} : Recipe();
  if (!has_room_for([&] { search.consider(probe, careful.with(Recipe::reference)); })) {
    choice_.reasons.add_line("passed over: the reference, as the device has no room for a second set of factors");
    in_natural_order_.reset();
  }
  if (!search.consider(probe, fastest) && parameters_.open.ordering && search.is_worth_another()) {
    has_room_for([&] { search.consider(probe, shifted_as_needed(search, probe, careful)); });
  }
  return search.take_the_best();
}

std::optional<Failure> AutomaticIlu::set_up(const Matrix &a) {
  return set_up(Probe(parameters_.factorizer.cholesky ? from_upper_triangle(a) : a));
}

std::optional<Failure> AutomaticIlu::set_up(const Probe &probe) {
  const auto build = [&](const Recipe &recipe) { return factors_for(recipe).set_up(probe, parameters_, recipe); };
  Search search(probe.overlapped(), goal_for(probe, parameters_.usage), build, choice_);
  if (!search.keeps_old_choice()) {
    if (const std::optional<Failure> failure = choose(search, probe)) return failure;
    (is_natural(choice_.recipe) ? in_given_order_ : in_natural_order_).reset();
  } else if (parameters_.judged_by_caller) {
    return std::nullopt;
  }
  probe_error_ = probe.one_step_error(*chosen());
  return std::nullopt;
}

void AutomaticIlu::describe(Report &report) const {
  if (!current()) return;
  choice_.describe(report);
  report.add_figure("probe_error", probe_error_);
  current()->describe(parameters_, report);
}

}  // namespace gpupc
