// A candidate's score is the work of a solve: its iterations, as a trial gives them, times the counted work of one. The
// error with which the trial reports convergence is added as further iterations. So a candidate that gives a wrong
// answer loses to a sound one that is far slower, and while it is the best, the search goes on. Nothing is timed, so
// that runs repeat; and all figures are reduced, so that all ranks decide alike.
#include "precond/search.hpp"

#include <algorithm>

#include "device/driver_error.hpp"

namespace gpupc {
namespace {

// Iterations are counted to PETSc's default tolerance.
constexpr double solve_tolerance = 1e-5;
// A trial that needs more is extrapolated, unless the best candidate's work allows it more.
constexpr int most_iterations = 100;
// Fewer say little of a rate.
constexpr int least_iterations = 5;

// Without a word from the user: the Newton steps of one nonlinear solve.
constexpr double least_expected_solves = 4;
// A further search starts again from the first candidate, so it waits until it can afford several more.
constexpr double further_search_factor = 4;

// A GPU moves about so many bytes in the time of a launch, and of one level of a triangular solve.
constexpr double bytes_per_launch = 8e6, bytes_per_level = 2e6;
// What a Krylov method adds to each iteration: passes over a vector, and launches, which include its waits for the
// host.
constexpr double krylov_passes = 10, krylov_launches = 15;

// A harmless error counts as so many iterations, and a larger one in proportion, up to those of a solve that fails.
constexpr double harmless_error_iterations = 3, most_error_iterations = 1000;
// The true residual stays behind the reported one under a preconditioner that magnifies some modes, or on the right,
// rounding. A user who checks may overlook a factor of this much.
constexpr double harmless_drift = 10;
// Trials of like candidates differ by about this factor, so a later one must gain more.
constexpr double least_gain = 1.2;
// New values may raise a choice's handicap by this much: less than the loss of definite pivots does.
constexpr double allowed_handicap_ratio = 1.4;

// In bytes, on the rank that has the most.
double iteration_work(const OverlappedMatrix &a, const Cost &cost) {
  const auto vector_bytes = static_cast<double>(a.own_size() * scalar_bytes(a.square.values.field()));
  const double bytes = static_cast<double>(cost.bytes + a.square.values.bytes()) + krylov_passes * vector_bytes;
  return a.ranks().max(bytes + (cost.launches + krylov_launches) * bytes_per_launch + cost.levels * bytes_per_level);
}

// At the mean of the rates at which the reported residual and the error fell.
double solve_iterations(const TrialResult &result, const Goal &goal) {
  if (!(result.reported < 1)) return HUGE_VAL;
  const double reached = std::sqrt(result.reported * std::min(result.error, 1.0));
  const double at_that_rate = result.iterations * std::log(solve_tolerance) / std::log(reached);
  const double of_whole_trial = result.iterations * result.length_for(goal.tolerance);
  return std::max(1.0, at_that_rate) * std::max(1.0, of_whole_trial / goal.restart);
}

double drift_of(const TrialResult &result, const Goal &goal) {
  return result.true_residual / std::max(result.reported, goal.tolerance);
}

// That it has, or at its rates would have, when the reported residual reaches the tolerance.
// A true residual that stays behind counts as a harmful error.
double final_error(const TrialResult &result, const Goal &goal) {
  const double error = result.error < 1 ? std::pow(result.error, result.length_for(goal.tolerance)) : result.error;
  const double drift = goal.side == Side::right ? drift_of(result, goal) : 1;
  return drift > harmless_drift ? std::max(error, goal.harmless_error * drift / harmless_drift) : error;
}

double error_iterations(const TrialResult &result, const Goal &goal) {
  return std::min(harmless_error_iterations * final_error(result, goal) / goal.harmless_error, most_error_iterations);
}

}  // namespace

bool Choice::would_search_further(const Usage &usage) const {
  const bool has_other_norm = side == Side::right && !usage.tests_true_residual();
  return has_other_norm || static_cast<double>(usage.applications) >= applications_for_more;
}

void Choice::describe(Report &report) const {
  report.add_lines(reasons);
  if (set_ups_since > 0) report.add_line("that choice has held for new values; set-ups since: ", set_ups_since);
  report.add_figure("set_ups_since_choice", set_ups_since);
}

bool is_small(const OverlappedMatrix &a) {
  return a.ranks().sum(static_cast<double>(a.square.values.bytes())) <= bytes_per_launch;
}

Search::Search(OverlappedMatrix a, const Goal &goal, Build build, Choice &choice)
    : a_(std::move(a)), goal_(goal), build_(std::move(build)), choice_(choice) {
  if (!a_.ranks().any(choice.made_for != std::pair{a_.square.pattern, a_.square.block})) old_ = choice;
  choice = {};
}

bool Search::keeps_old_choice(const std::function<Obstacle()> &find_obstacle) {
  if (!old_) return false;
  Obstacle obstacle = old_->would_search_further(goal_.usage) ? "the solves ask more of it" : Obstacle();
  if (!obstacle && find_obstacle) obstacle = find_obstacle();
  if (!obstacle) {
    const Candidate old = build_(old_->recipe);
    const bool suits = !old.failure && old.is_eligible && old.handicap <= allowed_handicap_ratio * old_->handicap;
    if (!suits) obstacle = "the old choice did not suit the new values";
  }
  if (obstacle) {
    choice_.reasons.add_line("built anew, as ", *obstacle);
    return false;
  }
  choice_ = *old_;
  ++choice_.set_ups_since;
  return true;
}

Candidate Search::build(const Recipe &recipe) {
  for (const auto &[object, last] : built_) {
    if (last.first == recipe) return last.second;
  }
  auto others = std::exchange(built_, {});  // an exception may leave any of them unusable
  Candidate made = build_(recipe);
  others[made.preconditioner] = {recipe, made};
  built_ = std::move(others);
  return made;
}

std::optional<Failure> Search::take(const Recipe &recipe) {
  choice_.recipe = recipe;
  const Candidate taken = build(recipe);
  choice_.handicap = taken.handicap;
  if (!taken.failure) choice_.made_for = {a_.square.pattern, a_.square.block};
  return taken.failure;
}

// Of one iteration to one of the best candidate's.
double Search::work_ratio(const Entry &entry) const {
  return std::clamp(entry.iteration_work / best_->iteration_work, 1 / goal_.most_work_ratio, goal_.most_work_ratio);
}

// In iterations of the best candidate.
double Search::score(const Entry &entry) const {
  return entry.handicap * solve_iterations(entry.last, goal_) * work_ratio(entry) + error_iterations(entry.last, goal_);
}

bool Search::beats_the_best(const Entry &entry) const {
  // Where neither has converged, they have run for equal work. That says more than an extrapolation does.
  const bool lags = entry.last.reported > best_->last.reported && entry.last.error > best_->last.error;
  if (lags && !has_converged(*best_) && best_->last.error < 1 && entry.handicap >= best_->handicap) return false;
  // Among candidates that gain nothing, the last is the most careful.
  return !std::isfinite(score(*best_)) || least_gain * score(entry) < score(*best_);
}

std::optional<Search::Entry> Search::try_out(const Probe &probe, const Recipe &recipe) {
  Entry entry{build(recipe)};
  if (entry.failure) {
    choice_.reasons.add_line("passed over: ", entry.name, ", whose set-up met ", entry.failure->cause());
    last_failure_ = entry.failure;
  }
  if (entry.failure || !entry.is_eligible) return std::nullopt;
  entry.iteration_work = iteration_work(a_, entry.preconditioner->cost());

  // Beyond the work of the best one's trial, raised by what counts against that one, no other can win.
  const double to_win =
      best_ ? best_->last.iterations * score(*best_) / solve_iterations(best_->last, goal_) : HUGE_VAL;
  const double limit = std::fmin(to_win, most_iterations) / (best_ ? work_ratio(entry) : 1);
  Trial trial(probe, *entry.preconditioner, goal_.solution, goal_.side);
  trial.iterate(goal_.tolerance, std::max<double>(limit, least_iterations));
  // An error that has passed by the time that a solve ends does no harm.
  entry.last = trial.reduce_error(goal_.harmless_error, solve_tolerance, limit);
  const bool has_ended = entry.last.reported <= std::min(goal_.tolerance, solve_tolerance);
  if (has_ended && entry.last.error > goal_.harmless_error && entry.may_blame_null_space) {
    entry.last = trial.result_beside_null_space(most_iterations);
  }
  choice_.reasons.add_line("tried: ", entry.name, ", with ", entry.last.describe());
  return entry;
}

bool Search::consider(const Probe &probe, const Recipe &recipe) {
  std::optional<Entry> entry;
  if (!best_) {
    entry = try_out(probe, recipe);
  } else if (!has_room_for([&] { a_.ranks().together([&] { entry = try_out(probe, recipe); }); })) {
    choice_.reasons.add_line("passed over: a candidate for which the device has no room");
    entry.reset();  // it may have been another rank's device
  }
  if (entry && best_) {
    spent_ += goal_.set_up_iterations + entry->last.iterations * entry->iteration_work / best_->iteration_work;
  }
  if (!entry || (best_ && !beats_the_best(*entry))) return false;
  best_ = entry;
  choice_.recipe = recipe;
  return true;
}

bool Search::hides_error() const { return final_error(best_->last, goal_) > goal_.harmless_error; }

bool Search::is_worth_another() {
  if (!best_ || (has_converged(*best_) && !is_trusted())) return true;
  const double saved_in_a_solve = score(*best_) - goal_.ideal_iterations;
  if (saved_in_a_solve <= 0) return false;
  const double iterations = solve_iterations(best_->last, goal_);
  const double solves_to_repay = (spent_ + goal_.set_up_iterations + best_->last.iterations) / saved_in_a_solve;
  if (goal_.usage.expected_solves) return solves_to_repay <= *goal_.usage.expected_solves;
  const double solves_so_far = static_cast<double>(goal_.usage.applications) / iterations;
  if (solves_to_repay <= std::max(least_expected_solves, solves_so_far)) return true;
  choice_.applications_for_more = further_search_factor * solves_to_repay * iterations;
  return false;
}

std::optional<Failure> Search::take_the_best() {
  if (!best_) return last_failure_;
  choice_.side = goal_.side;
  choice_.residual_lags = drift_of(best_->last, goal_) > harmless_drift;
  choice_.reasons.add_line("chosen: ", best_->name);
  return take(choice_.recipe);
}

}  // namespace gpupc
