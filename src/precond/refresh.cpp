// Two things make a set-up go deeper than the finest level.
//
// - The values are far from those for which a deeper part was made.
// - The solves have lost as many applications, beside the first solve after that part was made, as it costs to renew.
//   So a renewal that gains nothing at most doubles the loss. For the coarse matrices this includes what the next solve
//   is about to lose, by the drift of the values.
//
// A preconditioner goes deeper by itself where what it has kept cannot be built for the new values. Work is counted and
// never timed, so runs repeat; and all ranks of a solve see the same progress, so they decide alike.
#include "precond/refresh.hpp"

#include <algorithm>
#include <cmath>

namespace gpupc {
namespace {

// Up to the first factor, a drift of the values costs too little to measure. Beyond the second, old coarse matrices
// could hide an error from the preconditioned norm, and old transfers lose a third of their gain.
constexpr double least_drift = 1.2, most_drift = 8;
// Old transfers resolve a weak mode only as far as the old rows' sums needed that.
constexpr double most_drift_of_sums = 64;
// A front of changing material reshapes far fewer of the rows, and a change of regime nearly all.
constexpr double most_reshaped_rows = 0.25;

// Iterations grow with a power of the drift: this one if the condition number follows it, and one that the solves show
// to be smaller where the changed rows' own smoothing makes up for it.
constexpr double most_sensitivity = 0.5, least_sensitivity = 0.1;

// What each depth costs beyond the one before it, in applications, as measured on large matrices. A rebuild counts
// double, since it wins back only about half of what the solves have lost.
constexpr double galerkin_cost = 9, transfers_cost = 6, rebuild_cost = 100;
// A rebuild that leaves more than this of the iterations was futile: the systems have become harder. Each doubles the
// wait for the next.
constexpr double futile_fraction = 0.9;

// A shorter solve says little of its rate. One that goes this much further than its standard may well be slower.
constexpr double least_decades = 1, comparable_depth = 1.5;
// A solve with other values or another right side may need so much more by chance.
constexpr double behind_factor = 2.5, behind_iterations = 4;

}  // namespace

// A residual may stall for long before it falls, so a solve first gets the iterations that the standard took. Of what
// lies beyond its own end, a standard says nothing.
bool Progress::is_far_behind(const Progress &standard) const {
  const double on_schedule = behind_factor * standard.iterations_per_decade() * decades;
  return decades < standard.decades &&
         iterations > std::max<double>(standard.iterations, on_schedule) + behind_iterations;
}

double Refresher::cost_of(Depth depth) const {
  if (depth == Depth::all) return std::ldexp(rebuild_cost, futile_rebuilds_);
  return depth == Depth::galerkin ? galerkin_cost : transfers_cost;
}

Refresher::Decision Refresher::decide(const RowProfile &values, Ranks &ranks) const {
  if (false_start_) return {Depth::all, concat("a solve was given up after ", *false_start_, " iterations")};
  const auto has_paid = [&](Depth depth, double about_to_lose = 0) {
    return since_.at(depth).lost_applications + about_to_lose >= cost_of(depth);
  };
  const auto change_since = [&](Depth depth) { return values.change_since(since_.at(depth).values, ranks); };
  const char *slower = "the solves have become slower";
  if (has_paid(Depth::all)) return {Depth::all, slower};
  if (change_since(Depth::all).reshaped > most_reshaped_rows) return {Depth::all, "many rows are of another kind"};
  const ValueChange change = change_since(Depth::transfers);
  if (change.of_size > most_drift || change.of_any_measure > most_drift_of_sums) {
    return {Depth::transfers, "the values have jumped"};
  }

  const double drift = change_since(Depth::galerkin).of_any_measure;
  const double about_to_lose = last_applications_ * (std::pow(drift, sensitivity_.value_or(most_sensitivity)) - 1);
  const bool has_drifted = drift > (last_solve_ ? most_drift : least_drift);
  if (!has_drifted && !has_paid(Depth::galerkin, about_to_lose)) {
    return {Depth::smoother, "the values have changed little", drift};
  }
  if (has_paid(Depth::transfers)) return {Depth::transfers, slower};
  return {Depth::galerkin, has_paid(Depth::galerkin) ? slower : "the values have drifted"};
}

std::optional<Failure> Refresher::refresh(Preconditioner &preconditioner, const DistributedMatrix &a,
                                          std::optional<Depth> asked) {
  Ranks &ranks = *ranks_of(a.halo);
  if (ranks.any(asked || since_.empty() || !since_.at(Depth::all).values.is_on_pattern_of(a))) *this = {};
  std::optional<RowProfile> values;
  Decision decision{asked.value_or(Depth::all), asked ? "that was asked for" : ""};
  if (!since_.empty()) decision = decide(values.emplace(a), ranks);
  false_start_.reset();
  is_chosen_ = false;

  std::map<Depth, Standard> since = std::exchange(since_, {});  // a set-up that fails leaves none
  if (const std::optional<Failure> failure = preconditioner.refresh(a, decision.depth)) return failure;
  const std::optional<Depth> renewed = preconditioner.renewed();
  renewed_ = renewed.value_or(Depth::all);
  drift_ = renewed_ == Depth::smoother ? decision.drift : 1;
  if (renewed_ >= Depth::transfers) sensitivity_.reset();
  reason_ = renewed == decision.depth ? decision.reason : "";
  if (!renewed || asked) return std::nullopt;

  if (!values) values.emplace(a);
  for (const Depth depth : {Depth::galerkin, Depth::transfers, Depth::all}) {
    if (depth <= renewed_ || since.count(depth) == 0) since.insert_or_assign(depth, Standard{*values});
  }
  since_ = std::move(since);
  is_chosen_ = true;
  return std::nullopt;
}

void Refresher::note_solve(const Progress &solve, double applications) {
  if (since_.empty() || !(solve.decades >= least_decades) || solve.iterations == 0) return;
  const double pace = solve.iterations_per_decade();
  if (last_solve_ && !since_.at(Depth::all).solve) {
    futile_rebuilds_ = pace > futile_fraction * last_solve_->iterations_per_decade() ? futile_rebuilds_ + 1 : 0;
  }
  for (auto &[depth, since] : since_) {
    const bool is_comparable = since.solve && solve.decades <= comparable_depth * since.solve->decades;
    const double lost = is_comparable ? applications * (1 - since.solve->iterations_per_decade() / pace) : 0;
    if (is_comparable && depth == Depth::galerkin && drift_ > least_drift) {
      const double power = std::log(pace / since.solve->iterations_per_decade()) / std::log(drift_);
      sensitivity_ = std::clamp(power, least_sensitivity, most_sensitivity);
    }
    if (!is_comparable || (renewed_ >= depth && lost > 0)) {
      since.solve = solve;
    } else {
      since.lost_applications = std::max(0.0, since.lost_applications + lost);
    }
  }
  if (!last_solve_ || comparable_depth * solve.decades >= last_solve_->decades) last_solve_ = solve;
  last_applications_ = applications;
}

void Refresher::note_false_start(const Progress &solve) {
  false_start_ = solve.iterations;
  ++false_starts_;
  last_solve_.reset();
}

void Refresher::describe(Report &report) const {
  if (!reason_.empty() || renewed_ < Depth::all) {
    report.add_line("refresh: ", name_of(renewed_), renewed_ == Depth::all ? ", so built anew" : "",
                    reason_.empty() ? "" : ", as ", reason_);
  }
  report.add_figure("refresh_depth", static_cast<int>(renewed_));
  report.add_figure("false_starts", false_starts_);
}

}  // namespace gpupc
