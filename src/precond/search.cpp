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
// The early iterations end here: enough to show a change, and few beside a solve.
constexpr int early_iterations = 5;
constexpr double early_tolerance = 3e-3;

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
// Trials of like candidates differ by about this factor, so a later one must gain more.
constexpr double least_gain = 1.2;

}  // namespace

void Choice::describe(Report &report) const {
  report.lines.insert(report.lines.end(), reasons.lines.begin(), reasons.lines.end());
  if (set_ups_since > 0) report.add_line("that choice has held for new values; set-ups since: ", set_ups_since);
  report.add_figure("set_ups_since_choice", set_ups_since);
}

bool is_small(const Probe &probe) {
  return probe.overlapped().ranks().sum(static_cast<double>(probe.matrix().values.bytes())) <= bytes_per_launch;
}

// In bytes, on the rank that has the most.
double Search::iteration_work(const Preconditioner &preconditioner) const {
  const OverlappedMatrix &a = probe_.overlapped();
  const Cost cost = preconditioner.cost();
  const auto vector_bytes = static_cast<double>(a.own_size() * scalar_bytes(a.square.values.field()));
  const double bytes = static_cast<double>(cost.bytes + a.square.values.bytes()) + krylov_passes * vector_bytes;
  return a.ranks().max(bytes + (cost.launches + krylov_launches) * bytes_per_launch + cost.levels * bytes_per_level);
}

// Of one iteration to one of the best candidate's.
double Search::work_ratio(const Entry &entry) const {
  return std::clamp(entry.iteration_work / best_->iteration_work, 1 / goal_.most_work_ratio, goal_.most_work_ratio);
}

// At the mean of the rates at which the reported residual and the error fell.
double Search::solve_iterations(const TrialResult &result) const {
  if (!(result.reported < 1)) return HUGE_VAL;
  const double reached = std::sqrt(result.reported * std::min(result.error, 1.0));
  const auto iterations_to = [&](double tolerance, double figure) {
    return result.iterations * std::log(tolerance) / std::log(figure);
  };
  const double of_whole_trial =
      result.reported > goal_.tolerance ? iterations_to(goal_.tolerance, result.reported) : result.iterations;
  return std::max(1.0, iterations_to(solve_tolerance, reached)) * std::max(1.0, of_whole_trial / goal_.restart);
}

// For the error that it has, or at its rates would have, when the reported residual reaches the tolerance.
double Search::error_iterations(const TrialResult &result) const {
  const bool is_on_its_way = result.reported > goal_.tolerance && result.reported < 1 && result.error < 1;
  const double power = is_on_its_way ? std::log(goal_.tolerance) / std::log(result.reported) : 1;
  return std::min(harmless_error_iterations * std::pow(result.error, power) / goal_.harmless_error,
                  most_error_iterations);
}

// In iterations of the best candidate, which is taken at its face value and any other with a margin.
double Search::score(const Entry &entry) const {
  const double margin = &entry == &*best_ ? 1 : least_gain;
  return margin * (entry.handicap * solve_iterations(entry.last) * work_ratio(entry) + error_iterations(entry.last));
}

// Beyond those of the best one's trial, raised by what counts against it, no other can win at equal work.
double Search::iterations_to_win() const {
  const double against = score(*best_) / solve_iterations(best_->last);
  return std::isfinite(against) ? std::min<double>(best_->last.iterations * against, most_iterations) : most_iterations;
}

// Where neither has converged, they have run for equal work. That says more than an extrapolation does.
bool Search::lags_behind(const Entry &entry) const {
  const TrialResult &best = best_->last;
  const bool is_on_its_way = best.reported > goal_.tolerance && best.error < 1;
  return is_on_its_way && entry.last.reported > best.reported && entry.last.error > best.error &&
         entry.handicap >= best_->handicap;
}

std::optional<Search::Entry> Search::try_out(const Build &build, Depth depth) {
  const Candidate candidate = build();
  if (candidate.failure) {
    choice.reasons.add_line("passed over: ", candidate.name, ", whose set-up met ", candidate.failure->cause());
    last_failure_ = candidate.failure;
  }
  if (candidate.failure || !candidate.preconditioner) return std::nullopt;

  Entry entry{candidate.name, build, {}, {}, iteration_work(*candidate.preconditioner), candidate.handicap};
  Trial trial(probe_, *candidate.preconditioner, goal_.solution, goal_.side);
  trial.iterate(std::max(early_tolerance, goal_.tolerance), early_iterations);
  entry.last = entry.early = trial.result();
  if (depth == Depth::early) return entry;

  trial.iterate(goal_.tolerance, best_ ? iterations_to_win() / work_ratio(entry) : most_iterations);
  entry.last = trial.result();
  if (entry.last.reported <= goal_.tolerance && entry.last.error > goal_.harmless_error) {
    entry.last = trial.result_beside_null_space(most_iterations);
  }
  choice.reasons.add_line("tried: ", entry.name, ", with ", entry.last.describe());
  return entry;
}

bool Search::consider(const Build &build, Depth depth) {
  best_is_built_ = false;
  std::optional<Entry> entry;
  const auto work = [&] { entry = try_out(build, depth); };
  if (!best_) {
    work();
  } else if (!has_room_for([&] { probe_.overlapped().ranks().together(work); })) {
    choice.reasons.add_line("passed over: a candidate for which the device has no room");
    return false;
  }
  if (!entry) return false;
  if (best_) {
    spent_ += goal_.set_up_iterations + entry->last.iterations;
    if (lags_behind(*entry)) return false;
    // Among candidates that gain nothing, the last is the most careful.
    if (std::isfinite(score(*best_)) && !(score(*entry) < score(*best_))) return false;
  }
  best_ = entry;
  best_is_built_ = true;
  return true;
}

bool Search::consider(const Build &build) { return consider(build, Depth::whole); }
bool Search::consider_last(const Build &build) { return consider(build, best_ ? Depth::whole : Depth::early); }

void Search::start_again() {
  best_.reset();
  spent_ = 0;
}

bool Search::is_trusted() const {
  return best_ && best_->last.reported <= goal_.tolerance && best_->last.error <= goal_.harmless_error;
}

bool Search::is_worth_another() {
  if (!best_ || (best_->last.reported <= goal_.tolerance && !is_trusted())) return true;
  const double saved_in_a_solve = score(*best_) - goal_.ideal_iterations;
  if (saved_in_a_solve <= 0) return false;
  const double iterations = solve_iterations(best_->last);
  const double solves_to_repay = (spent_ + goal_.set_up_iterations + best_->last.iterations) / saved_in_a_solve;
  const double solves_so_far = static_cast<double>(usage_.applications) / iterations;
  const double expected =
      usage_.expected_solves ? *usage_.expected_solves : std::max(least_expected_solves, solves_so_far);
  if (solves_to_repay <= expected) return true;
  if (!usage_.expected_solves) choice.applications_for_more = further_search_factor * solves_to_repay * iterations;
  return false;
}

std::optional<Failure> Search::finish() {
  if (!best_) return last_failure_;
  choice.early = best_->early;
  choice.side = goal_.side;
  choice.reasons.add_line("chosen: ", best_->name);
  return best_is_built_ ? std::nullopt : best_->build().failure;
}

}  // namespace gpupc
