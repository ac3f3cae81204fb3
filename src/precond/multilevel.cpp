// The candidates of gpuamg and gpucpr.
//
// The first has all levels, fast smoothers and single precision. Each further one changes one thing of the best so far:
// the precision, the method's own variations, the smoothers, and the number of levels, down to gpuisai alone.
//
// New values keep the choice, the aggregates and the patterns while all levels can be built with them, and the first
// few iterations gain about as much as they did.
#include "precond/multilevel.hpp"

#include "linalg/nonfinite.hpp"

namespace gpupc {
namespace {

Goal goal_for(const Probe &probe, const Usage &usage) {
  const bool small = is_small(probe);
  Goal goal{KnownSolution::smooth, usage.tests_true_residual ? Side::right : Side::left};
  if (usage.tests_true_residual) {
    // Such solvers tend to ask for more, which costs a small matrix little. Their error is the matrix's doing, unless
    // it is as large as the solution.
    goal.tolerance = small ? 1e-8 : 1e-5;
    goal.harmless_error = 1;
  } else {
    // PETSc's default. A user's error may be three times the trial's.
    goal.tolerance = 1e-5;
    goal.harmless_error = 3e-3;
  }
  goal.ideal_iterations = small ? 5 : 10;     // as on the better model problems
  goal.set_up_iterations = small ? 30 : 100;  // a small matrix's iterations wait for launches
  goal.most_work_ratio = 1.7;                 // a weak cycle does worse in a long solve than in a trial
  goal.restart = 30;                          // PETSc's default
  return goal;
}

// New values may leave this much after the early iterations: slack times the old figure to this power.
constexpr double drift_slack = 1.2, drift_power = 0.8, negligible = 1e-6;

bool is_about_as_small(double figure, double standard) {
  return figure <= drift_slack * std::max(standard, std::pow(std::max(standard, negligible), drift_power));
}

bool is_about_as_good(const TrialResult &result, const TrialResult &standard) {
  return is_about_as_small(result.reported, standard.reported) && is_about_as_small(result.error, standard.error);
}

}  // namespace

std::string MultilevelRecipe::name() const {
  if (smoothers == SmootherPolicy::gpuisai_alone) return "gpuisai alone";
  std::string text = most_levels == 1         ? "the smoother alone"
                     : most_levels == INT_MAX ? "all levels"
                                              : concat(most_levels, " levels");
  if (most_levels > 1) text += smoothers == SmootherPolicy::fast ? " with fast smoothers" : " with careful smoothers";
  if (natural_order) text += ", the natural order";
  if (dilu) text += ", DILU";
  if (double_precision) text += ", double precision";
  if (units == Units::balanced) text += ", balanced units";
  if (high_threshold) text += ", a high threshold";
  if (other_weights) text += ", other weights";
  if (second_pressure) text += ", another pressure";
  return text;
}

AutomaticIluParameters MultilevelRecipe::for_smoother(AutomaticIluParameters isai) const {
  if (isai.factorizer.floating_pivot > 0) isai.factorizer.floating_pivot = smoothers_floating_pivot;
  if (dilu) isai.factorizer.updated = UpdatedEntries::diagonal;
  if (double_precision) isai.fix_double_precision();
  if (natural_order) isai.factorizer.ordering = {Ordering::Kind::natural};
  if (natural_order || smoothers == SmootherPolicy::fast) isai.open.ordering = false;
  isai.judged_by_caller = smoothers == SmootherPolicy::fast;
  return isai;
}

bool MultilevelRecipe::differs_only_in_levels(const MultilevelRecipe &other) const {
  const auto key_of = [](const MultilevelRecipe &own) {
    return std::tie(own.smoothers, own.dilu, own.natural_order, own.double_precision, own.units, own.high_threshold,
                    own.other_weights, own.second_pressure);
  };
  return key_of(*this) == key_of(other);
}

std::optional<Failure> Multilevel::on_any_rank(Ranks &ranks, const std::optional<Failure> &own) {
  const auto gravest = static_cast<int>(ranks.max(own ? static_cast<int>(own->kind) : -1));
  if (gravest < 0) return std::nullopt;
  const auto kind = static_cast<Failure::Kind>(gravest);
  return Failure{kind, own && own->kind == kind ? own->row : Failure::on_another_rank};
}

std::vector<Multilevel::Variation> Multilevel::smoother_variations() const {
  const AutomaticIluParameters &isai = isai_parameters();
  std::vector<Variation> open;
  const bool is_ilu0 = isai.factorizer.updated == UpdatedEntries::all && isai.factorizer.fill_level == 0;
  if (is_ilu0) open.push_back([](Recipe &recipe) { recipe.dilu = true; });
  if (isai.open.ordering) open.push_back([](Recipe &recipe) { recipe.natural_order = true; });
  return open;
}

Candidate Multilevel::candidate_for(const Input &input, const Recipe &recipe) {
  if (!built_ || !recipe.differs_only_in_levels(*built_) || recipe.most_levels > built_->most_levels) {
    built_.reset();
    levels_in_use_ = 0;
    const std::variant<int, Failure> levels = build(input, recipe);
    if (const auto *failure = std::get_if<Failure>(&levels)) return {recipe.name(), nullptr, *failure};
    built_ = recipe;
    levels_built_ = std::get<int>(levels);
  }
  Recipe in_use = recipe;
  levels_in_use_ = in_use.most_levels = std::min(recipe.most_levels, levels_built_);
  // A smoother is no preconditioner of its own, unless the user asks for that.
  const bool is_whole = levels_in_use_ > 1 || recipe.smoothers == SmootherPolicy::gpuisai_alone || !may_choose();
  return {in_use.name(), is_whole ? this : nullptr};
}

// Returns whether there are signs that no levels help: the first candidate was in doubt, or the smoothers need care.
bool Multilevel::try_levels(const Input &input, Search &search) {
  Recipe best;
  int levels = 0;
  const auto consider = [&](const Recipe &recipe) {
    if (!search.consider([&input, this, recipe] { return candidate_for(input, recipe); })) return;
    best = recipe;
    levels = levels_in_use_;
  };
  const auto vary = [&](Variation variation) {
    Recipe varied = best;
    variation(varied);
    if (search.is_worth_another()) consider(varied);
  };

  consider(best);
  // Rounding loses the weakest modes first, and a trial that has gone wrong cannot show whether it does.
  const bool is_in_doubt = !search.is_trusted();
  best.double_precision = is_in_doubt && levels > 0 && isai_parameters().open.precision;
  if (best.double_precision && input.ranks().any(stored_precision() == Precision::fp32)) {
    search.start_again();
    consider(best);
  }
  if (!may_choose() || search.has_met_faulty_matrix()) return may_choose();
  for (const Variation variation : variations()) vary(variation);
  vary([](Recipe &own) { own.smoothers = SmootherPolicy::careful; });
  // Their comparisons see only a rank's own block, on which the order may matter less.
  const Variation careful_in_natural_order = [](Recipe &own) {
    own.smoothers = SmootherPolicy::careful;
    own.natural_order = true;
  };
  if (input.ranks().count() > 1 && isai_parameters().open.ordering && !best.natural_order)
    vary(careful_in_natural_order);
  Recipe fewer = best;
  for (fewer.most_levels = levels - 1; fewer.most_levels > 1 && !search.is_trusted(); --fewer.most_levels) {
    consider(fewer);
  }
  return is_in_doubt || best.smoothers == SmootherPolicy::careful;
}

std::optional<Failure> Multilevel::choose(const Input &input) {
  keep_levels(1);
  built_.reset();
  const Usage &usage = isai_parameters().usage;
  Search search(input.whole, goal_for(input.whole, usage), usage);
  const bool lacks_room = std::exchange(lacks_room_, false);
  if (lacks_room) search.choice.reasons.add_line("no coarse levels, as the device has no room for them");
  if (lacks_room || try_levels(input, search) || (may_choose() && search.is_worth_another())) {
    Recipe alone{SmootherPolicy::gpuisai_alone};
    alone.most_levels = 1;
    search.consider_last([&input, this, alone] { return candidate_for(input, alone); });
  }
  const std::optional<Failure> failure = search.finish();
  choice_ = search.choice;
  if (failure) return failure;
  chosen_ = *built_;
  chosen_.most_levels = levels_in_use_;
  keep_levels(levels_in_use_);
  return std::nullopt;
}

// If there is no reason, the old choice has been built for the new values.
std::optional<std::string> Multilevel::why_choose_anew(const Input &input) {
  if (input.ranks().any(input.whole.matrix().pattern != std::exchange(chosen_for_, nullptr))) return "";
  if (choice_.would_search_further(isai_parameters().usage)) return "the solves ask more of it";
  built_.reset();
  if (candidate_for(input, chosen_).failure || levels_in_use_ != chosen_.most_levels) {
    return "the old levels did not suit the new values";
  }
  Trial trial(input.whole, *this, KnownSolution::smooth, choice_.side);
  trial.iterate(negligible, choice_.early.iterations);
  const TrialResult now = trial.result();
  // A system that has become much easier may no longer need what was changed for it.
  const bool is_easier = !chosen_.differs_only_in_levels({}) && !is_about_as_good(choice_.early, now);
  if (is_about_as_good(now, choice_.early) && !is_easier) return std::nullopt;
  return concat("the old levels left ", now.describe(), " on new values, and not ", choice_.early.describe());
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

  if (std::exchange(block_, a.diagonal.block) != a.diagonal.block) forget_choice();
  if (const std::optional<std::string> reason = why_choose_anew(input)) {
    if (const std::optional<Failure> failure = choose(input)) return failure;
    if (!reason->empty()) choice_.reasons.lines.insert(choice_.reasons.lines.begin(), "built anew, as " + *reason);
  } else {
    ++choice_.set_ups_since;
  }
  chosen_for_ = of_whole.matrix().pattern;
  return std::nullopt;
}

void Multilevel::describe(Report &report) const {
  if (levels_in_use_ == 0) return;
  choice_.describe(report);
  describe_levels(report);
  report.add_figure("set_ups_since_choice", choice_.set_ups_since);  // not the smoother's
  report.add_figure("careful_smoothers", chosen_.smoothers != SmootherPolicy::fast);
}

void Multilevel::do_apply_half(Half, const Vector &, const Vector &) {
  throw Error(Cause::unsupported, "A cycle over several levels has no left and right halves. Apply it on one side");
}

}  // namespace gpupc
