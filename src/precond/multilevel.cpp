// All that gpuamg and gpucpr decide about their levels.
//
// A candidate is tried by solving the probe's system with it. The first has all levels and fast smoothers, and is taken
// if it is quick. So is the second, which has balanced units. Then the careful smoothers are tried, on all levels and
// then on ever fewer, down to gpuisai alone, and the candidate that needs the least work is taken. On several ranks,
// the natural order is tried last, unless a candidate was quick.
//
// New values keep the choice, the aggregates and the patterns while all levels can be built with them, and the first
// few iterations gain about as much as they did.
//
// All ranks decide alike, since they decide only on figures that they have reduced.
#include "precond/multilevel.hpp"

#include <cmath>
#include <iomanip>

#include "linalg/nonfinite.hpp"

namespace gpupc {
namespace {

// A quick candidate reduces the residual so far in so many iterations. Where trials and careful smoothers cost little,
// more is asked.
struct Goal {
  int iterations;
  double residual;
  double natural_order_handicap;  // the factor of iterations that it must save
  double early_residual;          // ends the early iterations, by which new values are judged
};
constexpr Goal goal_if_small{16, 1e-8, 1.3, 0}, goal_if_large{25, 1e-5, 2.4, 3e-3};
constexpr std::size_t small_matrix_bytes = 8 << 20;
constexpr int most_iterations = 100;

// On several levels, careful smoothers must save this factor of iterations, and so must balanced units.
constexpr double handicap = 1.3;

// New values may leave this much after the early iterations: slack times the old residual to this power.
constexpr int early_iterations = 5;
constexpr double drift_slack = 1.2, drift_power = 0.8, negligible_residual = 1e-6;

bool is_about_as_small(double residual, double standard) {
  return residual <= drift_slack * std::pow(std::max(standard, negligible_residual), drift_power);
}

std::string describe_run(const ProbeError &error) {
  return concat("a residual of ", std::setprecision(2), error.mean, " in ", error.iterations,
                error.iterations == 1 ? " iteration" : " iterations");
}

}  // namespace

AutomaticIluParameters with_care(AutomaticIluParameters isai, Care care) {
  if (care == Care::careful) return isai;
  if (care == Care::natural_order && isai.open.ordering) isai.factorizer.ordering = {Ordering::Kind::natural};
  isai.open.ordering = false;
  isai.judged_by_caller = care == Care::fast;
  return isai;
}

// One search for the best candidate.
class Multilevel::Contest {
 public:
  Contest(Multilevel &method, const Input &input) : method_(method), input_(input), goal_(goal_for(input)) {}

  std::optional<Failure> run() {
    std::optional<Failure> failure = build({Care::fast, Units::given});
    if (failure && (failure->is_in_the_matrix() || !method_.may_choose())) return failure;
    if (!method_.may_choose()) {
      try_candidate(built_);
      return take_best();
    }
    if (failure) {
      method_.reasons_.add_line("passed over: fast smoothers, which failed");
    } else {
      if (is_quick_on_several_levels()) return take_best();
      if (method_.can_balance()) {
        build({Care::fast, Units::balanced});
        if (is_quick_on_several_levels()) return take_best();
      }
    }

    failure = build({Care::careful, best_ ? best_->recipe.units : Units::given});
    if (failure) return best_ ? take_best() : failure;
    bool quick = false;
    for (Recipe fewer = built_; fewer.most_levels > 1 && !quick; --fewer.most_levels) quick = try_candidate(fewer);
    quick |= try_candidate({Care::careful, built_.units, 1});
    if (!quick && input_.ranks().count() > 1 && !build({Care::natural_order, built_.units})) try_candidate(built_);
    return take_best();
  }

  std::optional<Failure> run_without_coarse_levels() {
    method_.reasons_.add_line("no coarse levels, as the device has no room for them");
    if (const std::optional<Failure> failure = build({Care::careful, Units::given, 1})) return failure;
    try_candidate(built_);
    return take_best();
  }

 private:
  struct Result {
    Recipe recipe;
    Trial trial;
    double work;
  };

  static Goal goal_for(const Input &input) {
    const std::size_t bytes = input.parts.diagonal.values.bytes() + input.parts.off_diagonal.values.bytes();
    return input.ranks().sum(static_cast<double>(bytes)) <= small_matrix_bytes ? goal_if_small : goal_if_large;
  }

  static std::string name_of(const Recipe &recipe) {
    const char *order = recipe.care == Care::natural_order ? " in the natural order" : "";
    if (recipe.most_levels == 1)
      return concat(recipe.care == Care::fast ? "the smoother alone" : "gpuisai alone", order);
    return concat(recipe.most_levels, " levels with ", recipe.care == Care::fast ? "fast" : "careful", " smoothers",
                  order, recipe.units == Units::balanced ? " in balanced units" : "");
  }

  double work_per_iteration(const Recipe &recipe) const {
    const double of_order = recipe.care == Care::natural_order ? goal_.natural_order_handicap : 1;
    if (recipe.most_levels == 1) return of_order;
    return of_order * (recipe.care == Care::careful ? handicap : 1) * (recipe.units == Units::balanced ? handicap : 1);
  }

  std::optional<Failure> build(const Recipe &recipe) {
    const std::optional<Failure> failure = method_.build_and_use(input_, recipe);
    built_ = {recipe.care, recipe.units, method_.levels_in_use_};
    return failure;
  }

  bool is_quick_on_several_levels() { return built_.most_levels > 1 && try_candidate(built_); }

  // Returns whether it is quick.
  bool try_candidate(const Recipe &recipe) {
    method_.levels_in_use_ = recipe.most_levels;
    const bool has_no_rival = !best_ && (recipe.most_levels == 1 || !method_.may_choose());
    const double worthwhile = best_ ? best_->work / work_per_iteration(recipe) : HUGE_VAL;
    const double limit = has_no_rival ? early_iterations : std::min<double>(most_iterations, worthwhile);
    Trial trial;
    trial.last = input_.whole.solve(method_, [&](const ProbeError &now) {
      if (now.iterations <= early_iterations && trial.early.mean > goal_.early_residual) trial.early = now;
      return now.mean <= goal_.residual || now.iterations >= limit;
    });
    const double iterations = trial.last.iterations_to(goal_.residual);
    const Result result{recipe, trial, iterations * work_per_iteration(recipe)};
    method_.reasons_.add_line("tried: ", name_of(recipe), ", with ", describe_run(trial.last));
    // Among candidates that gain nothing, the last is the plainest.
    if (!best_ || result.work < best_->work || std::isinf(best_->work)) best_ = result;
    return iterations <= goal_.iterations;
  }

  std::optional<Failure> take_best() {
    const Recipe &recipe = best_->recipe;
    method_.chosen_ = recipe;
    method_.when_chosen_ = best_->trial.early;
    method_.reasons_.add_line("chosen: ", name_of(recipe));
    if (recipe.care != built_.care || recipe.units != built_.units) return method_.build_and_use(input_, recipe);
    method_.keep_levels(recipe.most_levels);
    method_.levels_in_use_ = recipe.most_levels;
    return std::nullopt;
  }

  Multilevel &method_;
  const Input &input_;
  Goal goal_;
  Recipe built_;  // with the levels that came of it
  std::optional<Result> best_;
};

std::optional<Failure> Multilevel::on_any_rank(Ranks &ranks, const std::optional<Failure> &own) {
  const auto gravest = static_cast<int>(ranks.max(own ? static_cast<int>(own->kind) : -1));
  if (gravest < 0) return std::nullopt;
  const auto kind = static_cast<Failure::Kind>(gravest);
  return Failure{kind, own && own->kind == kind ? own->row : Failure::on_another_rank};
}

std::optional<Failure> Multilevel::build_and_use(const Input &input, const Recipe &recipe) {
  levels_in_use_ = 0;
  const std::optional<Failure> failure = build(input, recipe);
  if (!failure) levels_in_use_ = levels_built();
  return failure;
}

bool Multilevel::choice_still_holds(const Input &input) {
  if (input.ranks().any(input.whole.matrix().pattern != std::exchange(chosen_for_, nullptr))) return false;
  const auto reject = [&](const std::string &evidence) {
    reasons_ = {};
    reasons_.add_line("built anew, as the old levels ", evidence);
    return false;
  };
  if (build_and_use(input, chosen_) || levels_built() != chosen_.most_levels) {
    return reject("did not suit the new values");
  }
  const ProbeError now = input.whole.solve(*this, [&](const ProbeError &error) {
    return error.iterations >= when_chosen_.iterations || error.mean <= negligible_residual;
  });
  // A system that has become much easier may no longer need the care.
  const bool easier = chosen_.care != Care::fast && !is_about_as_small(when_chosen_.mean, now.mean);
  if (is_about_as_small(now.mean, when_chosen_.mean) && !easier) return true;
  return reject(
      concat("left ", describe_run(now), " on new values, and not ", std::setprecision(2), when_chosen_.mean));
}

std::optional<Failure> Multilevel::set_up(const DistributedMatrix &a) {
  std::optional<Probe> of_diagonal;
  if (a.halo) {
    std::optional<Failure> own;
    if (const std::optional<int> row = find_nonfinite_row(a.off_diagonal)) own = {Failure::Kind::nonfinite_entry, *row};
    if (const std::optional<Failure> failure = on_any_rank(*ranks_of(a.halo), own)) return failure;
    of_diagonal.emplace(a.diagonal).find_symmetry();
  }
  Probe of_whole(overlapper_.overlap(a));
  of_whole.find_symmetry();
  const Input input{a, of_whole, of_diagonal ? *of_diagonal : of_whole};
  const SharedPattern &pattern = of_whole.matrix().pattern;

  if (std::exchange(block_, a.diagonal.block) != a.diagonal.block) forget_choice();
  if (pattern != chosen_for_) reasons_ = {};
  if (choice_still_holds(input)) {
    ++set_ups_since_choice_;
  } else {
    set_ups_since_choice_ = 0;
    forget_coarsening();
    Contest contest(*this, input);
    const std::optional<Failure> failure =
        std::exchange(lacks_room_, false) ? contest.run_without_coarse_levels() : contest.run();
    if (failure) return failure;
  }
  chosen_for_ = pattern;
  return std::nullopt;
}

void Multilevel::describe(Report &report) const {
  if (levels_in_use_ == 0) return;
  report.lines.insert(report.lines.end(), reasons_.lines.begin(), reasons_.lines.end());
  if (set_ups_since_choice_ > 0) {
    report.add_line("that choice has held for new values; set-ups since: ", set_ups_since_choice_);
  }
  describe_levels(report);
  report.add_figure("set_ups_since_choice", set_ups_since_choice_);
  report.add_figure("careful_smoothers", chosen_.care != Care::fast);
}

void Multilevel::do_apply_half(Half, const Vector &, const Vector &) {
  throw Error(Cause::unsupported, "A cycle over several levels has no left and right halves. Apply it on one side");
}

}  // namespace gpupc
