// The candidates of gpuamg and gpucpr.
//
// The first has all levels, fast smoothers and single precision. Each further one changes one thing of the best so far:
// the precision, the method's own variations, the smoothers, and the number of levels, down to gpuisai alone.
#include "precond/multilevel.hpp"

#include "linalg/nonfinite.hpp"
#include "precond/stranded_rows.hpp"

namespace gpupc {
namespace {

Recipe one_level_recipe() { return {{Recipe::gpuisai_alone}, /*most_levels=*/1}; }

std::string name_of(const Recipe &recipe) {
  if (recipe.has(Recipe::gpuisai_alone)) return concat(Recipe::gpuisai_alone);
  const int levels = recipe.most_levels;
  std::string name = levels == 1 ? "the smoother alone" : levels == INT_MAX ? "all levels" : concat(levels, " levels");
  for (const Change change : recipe.changes) name += concat(", ", change);
  return name;
}

}  // namespace

Goal multilevel_goal(const OverlappedMatrix &a, const Usage &usage) {
  const bool small = is_small(a), is_right = usage.tests_true_residual();
  Goal goal{usage, KnownSolution::smooth, is_right ? Side::right : Side::left};
  // PETSc's default. Solvers that test the true residual tend to ask for more, which costs a small matrix little.
  goal.tolerance = is_right && small ? 1e-8 : 1e-5;
  // Their error is the matrix's doing, unless it is as large as the solution. Others' may be three times the trial's.
  goal.harmless_error = is_right ? 1 : 3e-3;
  goal.ideal_iterations = small ? 5 : 10;     // as on the better model problems
  goal.set_up_iterations = small ? 30 : 100;  // a small matrix's iterations wait for launches
  goal.most_work_ratio = 1.7;                 // a weak cycle does worse in a long solve than in a trial
  goal.restart = 30;                          // PETSc's default
  return goal;
}

AutomaticIluParameters for_smoother(AutomaticIluParameters isai, const Recipe &recipe) {
  if (isai.factorizer.floating_pivot > 0) isai.factorizer.floating_pivot = smoothers_floating_pivot;
  if (recipe.has(Recipe::dilu)) isai.factorizer.updated = UpdatedEntries::diagonal;
  if (recipe.has(Recipe::double_precision)) isai.fix_double_precision();
  if (recipe.has(Recipe::natural_order)) isai.factorizer.ordering = {Ordering::Kind::natural};
  isai.open.ordering &= !recipe.has(Recipe::natural_order);
  isai.judged_by_caller = !recipe.has(Recipe::careful_smoothers);
  return isai;
}

std::vector<Change> Multilevel::smoother_changes() const {
  const AutomaticIluParameters &isai = isai_parameters();
  std::vector<Change> open;
  if (isai.factorizer.updated == UpdatedEntries::all && isai.factorizer.fill_level == 0) open.push_back(Recipe::dilu);
  if (isai.open.ordering) open.push_back(Recipe::natural_order);
  return open;
}

Candidate Multilevel::candidate_for(const Input &input, const Recipe &recipe) {
  levels_in_use_ = 0;
  const std::variant<int, Failure> levels = build(input, recipe);
  if (const auto *failure = std::get_if<Failure>(&levels)) return {name_of(recipe), this, *failure};
  levels_in_use_ = std::get<int>(levels);
  Candidate made{name_of({recipe.changes, levels_in_use_}), this};
  // A smoother is no preconditioner of its own, unless it was asked for.
  made.is_eligible =
      recipe.most_levels == INT_MAX ? levels_in_use_ > 1 || !may_choose() : levels_in_use_ == recipe.most_levels;
  return made;
}

void Multilevel::try_candidates(Search &search, const Input &input) {
  const Recipe &best = choice_.recipe;
  int levels = 0;  // that came of it
  const auto consider = [&](const Recipe &recipe) {
    if (search.consider(input.whole, recipe)) levels = levels_in_use_;
  };
  consider({});
  // Rounding loses the weakest modes first, and a trial that has gone wrong cannot show whether it does.
  const bool is_in_doubt = !search.is_trusted();
  if (is_in_doubt && levels > 0 && isai_parameters().open.precision) {
    choice_.recipe = best.with(Recipe::double_precision);
    if (input.ranks().any(stored_precision() == Precision::fp32)) {
      search.forget_candidates();
      consider(best);
    }
  }
  if (!may_choose()) return;
  if (search.last_failure() && search.last_failure()->is_in_the_matrix()) return consider(one_level_recipe());
  std::vector<Change> changes = open_changes();
  changes.push_back(Recipe::careful_smoothers);
  for (const Change change : changes) {
    if (search.is_worth_another()) consider(best.with(change));
  }
  // The smoothers' comparisons see only a rank's own block, on which the order may matter less.
  const bool may_need_order = input.ranks().count() > 1 && isai_parameters().open.ordering;
  if (may_need_order && !best.has(Recipe::natural_order) && search.is_worth_another()) {
    consider(best.with(Recipe::careful_smoothers).with(Recipe::natural_order));
  }
  for (int fewer = levels - 1; fewer > 1 && !search.is_trusted(); --fewer) consider({best.changes, fewer});
  if (search.is_futile()) search.forget_candidates();  // with which gpuisai alone would otherwise tie
  // The first two are signs that no levels help.
  if (is_in_doubt || best.has(Recipe::careful_smoothers) || search.is_worth_another()) consider(one_level_recipe());
}

std::optional<Failure> Multilevel::choose(Search &search, const Input &input) {
  start_choosing(input);
  if (std::exchange(lacks_room_, false)) {
    choice_.reasons.add_line("no coarse levels, as the device has no room for them");
    return search.take(one_level_recipe());
  }
  if (!holds_trials()) return search.take({});
  try_candidates(search, input);
  return search.take_the_best();
}

Multilevel::Input Multilevel::probed(const DistributedMatrix &a, const OverlappedMatrix &whole, Depth depth) {
  depth_ = depth;
  if (depth >= Depth::transfers) units_of_whole_ = units_of_diagonal_ = std::nullopt;
  const auto probe_of = [](const OverlappedMatrix &matrix, std::optional<ColumnUnits> &units) {
    Probe probe(matrix, units);
    probe.find_symmetry();
    if (!units) units = probe.column_units();
    return probe;
  };
  const Probe of_whole = probe_of(whole, units_of_whole_);
  if (!a.halo) return {a, of_whole, of_whole};
  return {a, of_whole, probe_of(with_stranded_rows_raised(a.diagonal, of_whole), units_of_diagonal_)};
}

std::optional<Failure> Multilevel::refresh(const DistributedMatrix &a, Depth depth) {
  if (a.halo) {
    std::optional<Failure> own;
    if (const std::optional<int> row = find_nonfinite_row(a.off_diagonal)) own = {Failure::Kind::nonfinite_entry, *row};
    if (const std::optional<Failure> failure = gravest_failure(*ranks_of(a.halo), own)) return failure;
  }
  const OverlappedMatrix whole = overlapper_.overlap(a);
  std::optional<Input> input;
  const auto build_candidate = [&](const Recipe &recipe) { return candidate_for(*input, recipe); };
  const auto find_obstacle = [&] { return why_unsafe(input.emplace(probed(a, whole, depth))); };
  const Usage usage = isai_parameters().usage;
  Search search(whole, multilevel_goal(whole, usage), build_candidate, choice_);
  if (depth == Depth::all || !search.keeps_old_choice(find_obstacle)) {
    input.reset();  // before the new probes take their memory
    input.emplace(probed(a, whole, Depth::all));
    if (const std::optional<Failure> failure = choose(search, *input)) return failure;
    choice_.recipe.most_levels = levels_in_use_;
    keep_levels(levels_in_use_);
  }
  if (holds_trials() && !usage.tests_true_residual()) probe_error_ = input->whole.one_step_error(*this);
  return std::nullopt;
}

void Multilevel::describe(Report &report) const {
  if (levels_in_use_ == 0) return;
  choice_.describe(report);
  describe_levels(report);
  report.add_figure("set_ups_since_choice", choice_.set_ups_since);  // not the smoother's
  const Recipe &recipe = choice_.recipe;
  report.add_figure("careful_smoothers", recipe.has(Recipe::careful_smoothers) || recipe.has(Recipe::gpuisai_alone));
}

void Multilevel::do_apply_half(Half, const Vector &, const Vector &) {
  throw Error(Cause::unsupported, "A cycle over several levels has no left and right halves. Apply it on one side");
}

}  // namespace gpupc
