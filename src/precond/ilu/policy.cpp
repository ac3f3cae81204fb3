// All that gpuisai decides for its user.
//
// A candidate is a whole preconditioner as it would be applied: an order, a shift, a precision and inverses. They are
// tried from the fastest on: the multicolour order, and then the natural one. Within an order, the pivots decide the
// shift and the precision, and the triangular solves' error decides the inverses. A candidate is safe, and taken, if
//
// - its pivots have not grown, the matrix does not lean to one triangle, and it reduces the probe about as fast as on
//   an isotropic Laplacian, so that no order could gain much; or
// - it keeps up, in growth and in iterations, with the reference: the most careful candidate, which without options
//   is PCILU. With threshold factors it is gpuilut, which finds its own shift.
//
// If none is safe, the reference is taken. New values keep the choice while the pivots stay sound and one application
// to the probe leaves about the same error.
//
// A multigrid smoother is judged by its caller, from the whole cycle. It takes the first candidate that can be built,
// and its error is compared for new values only if it has a shift, as that was chosen for the old ones.
#include "precond/ilu/policy.hpp"

#include <cmath>
#include <iomanip>

#include "device/driver_error.hpp"
#include "linalg/symmetry.hpp"
#include "precond/ilu/entry_limit.hpp"
#include "precond/ilu/solve_error.hpp"

namespace gpupc {
namespace {

// Safe without a comparison. On a 3D Laplacian the multicolour order leaves an error of 0.2 after one iteration, and
// takes 8 to the quick error. Where strong couplings form lines, which the natural order solves exactly, the first
// iteration leaves over 0.3.
constexpr double harmless_growth = 20;
constexpr double harmless_lopsidedness = 0.1;
constexpr double harmless_first_error = 0.28;
constexpr ProbeError quick{16, 0.02, 0.2};

// The comparison. The reference runs to the quick error, and on to the deep one while that costs little.
constexpr int most_reference_iterations = 100;
constexpr double deep_error = 1e-6;
constexpr double cheap_work = 1e8;  // iterations times the matrix's values
constexpr double allowed_growth_ratio = 4;
// The aim is at most 3 times the reference's iterations in a whole solve. The first few overstate the ratio, and
// beyond the deep error it tends to rise.
constexpr double allowed_early_ratio = 3, allowed_ratio = 2.4;
// A shift weakens the smoothest modes, of which the probe has little. Where the reference needs none, it must do more.
constexpr double allowed_ratio_for_needless_shift = 1.5;
constexpr int allowed_extra_iterations = 2;

// Single precision may change a pivot's inverse by this much.
constexpr double allowed_rounding = 0.01;
constexpr double single_rounding = 0x1p-24;

// Shifts are the diagonal times 2 to these powers.
constexpr int least_shift_exponent = -7, most_shift_exponent = 1;

// New values may change the error of one application by this fraction, of itself or of a Laplacian's.
constexpr double allowed_drift = 0.2, typical_one_step_error = 0.15;

std::string rounded(double figure) { return concat(std::setprecision(2), figure); }

bool growth_is_acceptable(double growth, double standard_growth) {
  return growth <= std::max(harmless_growth, allowed_growth_ratio * standard_growth);
}

bool reaches(const ProbeError &error, const ProbeError &goal) {
  return error.mean <= goal.mean && error.peak <= goal.peak;
}

ProbeError run_towards(const ProbeError &goal, const Probe &probe, Operator &preconditioner) {
  return probe.iterate(preconditioner, [&](const ProbeError &error) {
    return reaches(error, goal) || error.iterations >= goal.iterations;
  });
}

std::string describe_run(const ProbeError &error) {
  return concat("an error of ", rounded(error.mean), " (at most ", rounded(error.peak), ") in ", error.iterations,
                error.iterations == 1 ? " iteration" : " iterations");
}

struct Inverses {
  IsaiSolve solve;
  std::int64_t entries = 0;
  double error = 0;           // of the approximate triangular solves, if it was measured
  bool exact_solves = false;  // in their place
};

// The cheapest power and steps whose triangular solves are accurate enough.
std::pair<Inverses, Triangles> choose_inverses(Ilu &ilu, const AutomaticIluParameters &parameters) {
  const Factors &factors = ilu.factors();
  Inverses choice{std::get<IsaiSolve>(parameters.solve)};
  IsaiSolve &solve = choice.solve;
  Triangles inverses = ilu.isai().invert(factors.triangles, solve.power);
  // No path through the triangles is longer than this, so at this power the inverses are exact.
  const int exact_power = factors.order->level_count() - 1;
  if (exact_power <= 1 || !parameters.open.power) return {choice, inverses};

  // A product with this few values takes no longer than its launch, so up to here accuracy is free. Beyond it, steps
  // gain as much as powers do, and need no new pattern.
  constexpr std::int64_t free_values = 1 << 20;
  const std::int64_t budget = std::min(free_values / static_cast<std::int64_t>(factors.config().block.scalars()),
                                       entries_to_spare(factors.device(), factors.config()) / 2);
  const bool small = 4 * factors.triangles.patterns().entries() <= budget;
  const double tolerance = small ? 0.03 : 0.1;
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
      inverses = ilu.isai().invert(factors.triangles, ++solve.power);
    } else if (parameters.open.steps && solve.steps < most_steps) {
      ++solve.steps;
    } else {
      choice.exact_solves = true;
    }
  }
  return {choice, inverses};
}

enum class Role { contender, reference };
enum class Order { as_given, natural };

// What a candidate keeps from one set of values to the next.
struct Recipe {
  Order order = Order::as_given;
  Role role = Role::contender;
  Shift shift = Shift::none;
  double relative_shift = 0;
};

}  // namespace

class AutomaticIlu::Candidate {
 public:
  Candidate(const Device &device, Order order) : ilu(device), recipe{order} {}

  Ordering ordering(const AutomaticIluParameters &parameters) const {
    return recipe.order == Order::natural ? Ordering{Ordering::Kind::natural} : parameters.factorizer.ordering;
  }

  // The first step of building: the factors and their health.
  bool factor(const Probe &probe, const AutomaticIluParameters &parameters) {
    FactorizerParameters own = parameters.factorizer;
    own.ordering = ordering(parameters);
    own.shift = recipe.shift;
    own.relative_shift = recipe.relative_shift;
    own.shift_as_needed &= recipe.role == Role::reference;
    failure = ilu.factor(probe.matrix(), own);
    health = failure ? PivotHealth() : inspect_pivots(probe.matrix(), probe.equilibration(), ilu.factors());
    return !failure;
  }

  // The second: the precision and the inverses.
  bool prepare_solves(const AutomaticIluParameters &parameters) {
    const bool careful = recipe.role == Role::reference;
    const bool single_is_safe =
        health.cancellation * single_rounding <= allowed_rounding && health.growth <= harmless_growth;
    storage = parameters.open.precision && (careful || !single_is_safe) ? Precision::fp64 : parameters.storage;
    std::optional<Triangles> computed;
    if (careful && parameters.open.power) {
      inverses = {std::get<IsaiSolve>(parameters.solve)};
      inverses.exact_solves = true;
    } else {
      std::tie(inverses, computed) = choose_inverses(ilu, parameters);
      inverses.entries = computed->patterns().entries();
    }
    failure = inverses.exact_solves ? ilu.prepare_solves(ExactSolve(), storage)
                                    : ilu.prepare_solves(inverses.solve, storage, std::move(computed));
    return !failure;
  }

  bool build(const Probe &probe, const AutomaticIluParameters &parameters) {
    return factor(probe, parameters) && prepare_solves(parameters);
  }

  // Whether the pivots should be definite and are not. CG needs that, and it is a sign of unstable factors.
  bool needs_shift(const AutomaticIluParameters &parameters) const {
    if (recipe.role == Role::reference) return false;
    if (parameters.factorizer.shift == Shift::positive_definite && recipe.shift == Shift::none) {
      return !health.pivots_are_definite;
    }
    return parameters.open.shift && health.diagonal_is_definite && !health.pivots_are_definite;
  }

  void describe(const AutomaticIluParameters &parameters, Report &report) const {
    ilu.describe(report);
    if (failure) return;
    report.add_figure("natural_order", ordering(parameters).kind == Ordering::Kind::natural);
    report.add_figure("growth", health.growth);
    report.add_figure("cancellation", health.cancellation);
    report.add_figure("power", inverses.solve.power);
    report.add_figure("relaxations", inverses.solve.steps);
    report.add_figure("exact_solves", inverses.exact_solves);
    if (recipe.role == Role::reference && inverses.exact_solves) {
      report.add_line("inverses: none, as in the reference; exact triangular solves are used");
    } else {
      report.add_line("inverses: power ", inverses.solve.power, ", ", inverses.solve.steps, " relaxations, ",
                      inverses.entries, " entries", parameters.open.power ? ", error " + rounded(inverses.error) : "",
                      inverses.exact_solves ? "; that is too large, so exact triangular solves are used" : "");
    }
    const bool beyond_single_range = storage == Precision::fp32 && report.figures.at("single_precision") == 0;
    if (!parameters.open.precision || beyond_single_range) return;  // the Ilu has given that reason
    report.add_line("precision: ", name_of(storage), recipe.role == Role::reference ? ", as in the reference;" : ", as",
                    " the pivots magnify rounding by ", rounded(health.cancellation), " and their growth is ",
                    rounded(health.growth));
  }

  Ilu ilu;
  Recipe recipe;
  std::optional<Failure> failure;
  PivotHealth health;
  Precision storage = Precision::fp64;
  Inverses inverses;
};

// One search for the fastest safe candidate.
class AutomaticIlu::Contest {
 public:
  Contest(const Probe &probe, const AutomaticIluParameters &parameters, Report &reasons)
      : probe_(probe), parameters_(parameters), reasons_(reasons) {}

  // `previous`, which may be null, lends its pattern work.
  std::unique_ptr<Candidate> run(std::unique_ptr<Candidate> previous) {
    const auto candidate_in = [&](Order order) {
      if (previous && previous->recipe.order == order) return std::move(previous);
      return std::make_unique<Candidate>(device(), order);
    };
    last_ = candidate_in(parameters_.open.ordering ? Order::natural : Order::as_given);
    if (parameters_.open.ordering) {
      std::unique_ptr<Candidate> first = candidate_in(Order::as_given);
      if (build_contender(*first) && is_safe(*first)) return first;
      if (first->failure && first->failure->is_in_the_matrix()) return first;
      if (first->failure) {
        reasons_.add_line("natural order, as the multicolor one met ",
                          first->failure->kind == Failure::Kind::zero_pivot ? "a zero pivot" : "an overflow");
      }
    }
    if (build_contender(*last_) && is_safe(*last_)) return std::move(last_);
    if (build_reference()) reasons_.add_line("chosen: the reference, as nothing faster is safe");
    return std::move(last_);
  }

 private:
  // What the reference achieves.
  struct Standard {
    ProbeError error;
    PivotHealth health;
  };

  const Device &device() const { return probe_.matrix().device(); }
  std::string order_of(const Candidate &candidate) const { return candidate.ordering(parameters_).name() + " order"; }

  bool build_reference() {
    last_->recipe = {last_->recipe.order, Role::reference, parameters_.factorizer.shift};
    return last_->build(probe_, parameters_);
  }

  bool build_contender(Candidate &candidate) {
    const Shift asked = parameters_.factorizer.shift;
    const Recipe as_asked{candidate.recipe.order, Role::contender, asked};
    candidate.recipe = as_asked;
    // A shift relative to the diagonal gives better factors than PETSc's, so that is kept for where nothing else helps.
    if (asked == Shift::positive_definite) candidate.recipe.shift = Shift::none;
    const bool factored = candidate.factor(probe_, parameters_);
    if (factored && !candidate.needs_shift(parameters_)) return candidate.prepare_solves(parameters_);
    if (factored && candidate.health.diagonal_is_definite && shift_relatively(candidate)) return true;
    if (!factored && asked != Shift::positive_definite) return false;
    candidate.recipe = as_asked;
    return candidate.build(probe_, parameters_);
  }

  // The least shift that makes the pivots definite leaves some of them tiny, so it is doubled while that helps.
  bool shift_relatively(Candidate &candidate) {
    double best_shift = 0, best_error = HUGE_VAL;
    for (int exponent = least_shift_exponent; exponent <= most_shift_exponent; ++exponent) {
      candidate.recipe.relative_shift = std::ldexp(1.0, exponent);
      const bool definite = candidate.factor(probe_, parameters_) && candidate.health.pivots_are_definite;
      if (!definite || !candidate.prepare_solves(parameters_)) continue;
      const double error = run_towards({quick.iterations, deep_error, HUGE_VAL}, probe_, candidate.ilu).mean;
      if (best_shift > 0 && !(error < best_error)) break;
      best_shift = candidate.recipe.relative_shift;
      best_error = error;
    }
    if (best_shift == 0) return false;
    candidate.recipe.relative_shift = best_shift;
    reasons_.add_line("shift: ", best_shift, " of the diagonal makes the pivots of the ", order_of(candidate),
                      " definite, and leaves the least error, ", rounded(best_error));
    return candidate.build(probe_, parameters_);
  }

  std::optional<Standard> measure_reference() {
    if (!build_reference()) return std::nullopt;
    const double values = static_cast<double>(probe_.matrix().values.bytes()) / sizeof(double);
    const ProbeError error = probe_.iterate(last_->ilu, [&](const ProbeError &now) {
      const double goal = now.iterations * values < cheap_work ? deep_error : quick.mean;
      return now.mean <= goal || now.iterations >= most_reference_iterations;
    });
    reasons_.add_line("reference: ", order_of(*last_), ", with ", describe_run(error), " and a pivot growth of ",
                      rounded(last_->health.growth));
    return Standard{error, last_->health};
  }

  // The reference is built in the place of the last order's contender.
  void find_standard(Candidate &candidate) {
    if (std::exchange(sought_standard_, true)) return;
    if (&candidate == last_.get()) {
      const Recipe own = candidate.recipe;
      standard_ = measure_reference();
      candidate.recipe = own;
      candidate.build(probe_, parameters_);
      return;
    }
    if (!has_room_for([&] { standard_ = measure_reference(); })) {
      last_.reset();
      reasons_.add_line("reference: none, as the device has no room for a second set of factors");
    }
  }

  bool accept(const Candidate &candidate, const std::string &evidence) {
    reasons_.add_line("chosen: ", order_of(candidate), ", with ", evidence);
    return true;
  }

  bool reject(const Candidate &candidate, const std::string &evidence) {
    reasons_.add_line("passed over: ", order_of(candidate), ", with ", evidence);
    return false;
  }

  // The reference's error, within the iterations that the candidate is allowed.
  ProbeError goal_for(const Candidate &candidate) const {
    const ProbeError &achieved = standard_->error;
    const bool ended_early = achieved.mean > deep_error && achieved.iterations < most_reference_iterations;
    double ratio = ended_early ? allowed_early_ratio : allowed_ratio;
    if (candidate.recipe.relative_shift != 0 && standard_->health.pivots_are_definite) {
      ratio = allowed_ratio_for_needless_shift;
    }
    return {static_cast<int>(ratio * achieved.iterations) + allowed_extra_iterations,
            std::max(achieved.mean, deep_error), std::max(2 * achieved.peak, quick.peak)};
  }

  bool is_safe(Candidate &candidate) {
    const OpenChoices &open = parameters_.open;
    const bool unshifted = candidate.recipe.relative_shift == 0;
    if (parameters_.judged_by_caller) return true;
    if (!open.ordering && !open.precision && !open.power && unshifted) return true;
    const bool in_last_order = &candidate == last_.get();
    const bool has_the_references_factors = in_last_order && unshifted && !parameters_.factorizer.shift_as_needed;
    if (has_the_references_factors && candidate.inverses.exact_solves) {
      return accept(candidate, "the factors and the solves of the reference");
    }

    const double growth = candidate.health.growth;
    const bool order_may_matter = !in_last_order && probe_.equilibration().lopsidedness > harmless_lopsidedness;
    if (!sought_standard_ && growth <= harmless_growth && !order_may_matter) {
      const ProbeError error = probe_.iterate(candidate.ilu, [](const ProbeError &now) {
        const bool bad_start = now.iterations == 1 && now.mean > harmless_first_error;
        return bad_start || reaches(now, quick) || now.iterations >= quick.iterations;
      });
      if (reaches(error, quick)) return accept(candidate, describe_run(error));
    }

    find_standard(candidate);
    if (!standard_) return accept(candidate, "no reference to compare with");
    if (!growth_is_acceptable(growth, standard_->health.growth)) {
      return reject(candidate, "a pivot growth of " + rounded(growth));
    }
    const ProbeError goal = goal_for(candidate);
    const ProbeError error = run_towards(goal, probe_, candidate.ilu);
    return reaches(error, goal) ? accept(candidate, describe_run(error)) : reject(candidate, describe_run(error));
  }

  const Probe &probe_;
  const AutomaticIluParameters &parameters_;
  Report &reasons_;
  std::unique_ptr<Candidate> last_;  // in the last order that may be tried: its contender, or the reference
  bool sought_standard_ = false;
  std::optional<Standard> standard_;
};

AutomaticIlu::AutomaticIlu(Device device) : device_(std::move(device)) {}
AutomaticIlu::~AutomaticIlu() = default;

void AutomaticIlu::set_parameters(const AutomaticIluParameters &parameters) {
  if (!(parameters == parameters_)) chosen_for_.reset();
  parameters_ = parameters;
}

bool AutomaticIlu::choice_still_holds(const Probe &probe) {
  if (probe.matrix().pattern != std::exchange(chosen_for_, nullptr)) return false;
  if (!chosen_->factor(probe, parameters_)) return false;
  if (chosen_->needs_shift(parameters_) && !when_chosen_.needed_shift) return false;
  if (!growth_is_acceptable(chosen_->health.growth, when_chosen_.growth)) return false;
  if (std::abs(probe.equilibration().lopsidedness - when_chosen_.lopsidedness) > harmless_lopsidedness) return false;
  if (!chosen_->prepare_solves(parameters_)) return false;
  if (parameters_.judged_by_caller && chosen_->recipe.relative_shift == 0) return true;
  const double drift = std::abs(probe.one_step_error(chosen_->ilu) - when_chosen_.one_step_error);
  return drift <= allowed_drift * std::max(when_chosen_.one_step_error, typical_one_step_error);
}

std::optional<Failure> AutomaticIlu::set_up(const Matrix &a) {
  return set_up(Probe(parameters_.factorizer.cholesky ? from_upper_triangle(a) : a));
}

std::optional<Failure> AutomaticIlu::set_up(const Probe &probe) {
  if (choice_still_holds(probe)) {
    ++set_ups_since_choice_;
  } else {
    reasons_ = {};
    set_ups_since_choice_ = 0;
    chosen_ = Contest(probe, parameters_, reasons_).run(std::move(chosen_));
    if (chosen_->failure) return chosen_->failure;
    when_chosen_ = {chosen_->health.growth, probe.equilibration().lopsidedness, probe.one_step_error(chosen_->ilu),
                    chosen_->needs_shift(parameters_)};
  }
  chosen_for_ = probe.matrix().pattern;
  return std::nullopt;
}

void AutomaticIlu::describe(Report &report) const {
  if (!chosen_) return;
  report.lines.insert(report.lines.end(), reasons_.lines.begin(), reasons_.lines.end());
  if (set_ups_since_choice_ > 0)
    report.add_line("that choice has held for new values; set-ups since: ", set_ups_since_choice_);
  report.add_figure("set_ups_since_choice", set_ups_since_choice_);
  report.add_figure("probe_error", when_chosen_.one_step_error);
  chosen_->describe(parameters_, report);
}

Shape AutomaticIlu::shape() const { return chosen_ ? chosen_->ilu.shape() : Shape(); }
Cost AutomaticIlu::cost() const { return chosen_->ilu.cost(); }
Precision AutomaticIlu::stored_precision() const { return chosen_->ilu.stored_precision(); }
const IluParameters &AutomaticIlu::chosen_parameters() const { return chosen_->ilu.parameters(); }
const Factors &AutomaticIlu::factors() const { return chosen_->ilu.factors(); }

std::optional<Triangles> AutomaticIlu::inverses() {
  return chosen_->ilu.isai().invert(factors().triangles, chosen_->inverses.solve.power);
}

void AutomaticIlu::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  chosen_->ilu.apply(x, y, transpose);
}
void AutomaticIlu::do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y,
                                Transpose transpose) {
  chosen_->ilu.apply_add(base, scale, x, y, transpose);
}
void AutomaticIlu::do_apply_half(Half half, const Vector &x, const Vector &y) { chosen_->ilu.apply_half(half, x, y); }

}  // namespace gpupc
