// No factors see a weak mode, so a preconditioned residual hides the error in it. If a solver tests that residual and
// the matrix may have such a mode, the one level gets a trial. Only if it fails that is it compared with multigrid.
#include "precond/multigrid_fallback.hpp"

#include "device/driver_error.hpp"
#include "precond/multilevel.hpp"
#include "precond/weak_modes.hpp"

namespace gpupc {

// The hidden error grows with the weakness, and a trial allows a third of what a solve may have.
constexpr double weakness_for_another_trial = 3;

bool MultigridFallback::calls_for_trial(const Usage &usage) const {
  return !multigrid_ && usage.stopping == Stopping::preconditioned_residual && weakness_ > harmless_weakness_;
}

Candidate MultigridFallback::build(const Matrix &a, const Recipe &recipe) {
  if (!recipe.has(Recipe::multigrid)) {
    Candidate first{"one level", one_level_.get()};
    first.may_blame_null_space = false;  // at a contrast of 1e12, a weak mode looks like one
    return first;
  }
  parameters_.multigrid(multigrid_, device_);
  const std::optional<Failure> failure = multigrid_->set_up(a);
  multigrid_->drop_spare_transfers();
  return {concat(Recipe::multigrid), multigrid_.get(), failure};
}

std::optional<Failure> MultigridFallback::set_up(const Matrix &a) {
  const Usage &usage = parameters_.usage;
  const auto build_candidate = [&](const Recipe &recipe) { return build(a, recipe); };
  Search search(a, multilevel_goal(a, usage), build_candidate, choice_);
  parameters_.one_level(one_level_, device_);
  if (const std::optional<Failure> failure = one_level_->set_up(a)) {
    multigrid_.reset();
    return failure;
  }
  const bool may_matter = usage.stopping == Stopping::preconditioned_residual || usage.stopping == Stopping::unknown;
  weakness_ = may_matter ? weakness_of(a) : HUGE_VAL;
  if (!calls_for_trial(usage) && search.keeps_old_choice()) return std::nullopt;

  multigrid_.reset();
  harmless_weakness_ = 1;
  if (!calls_for_trial(usage)) return search.take({});
  harmless_weakness_ = weakness_for_another_trial * weakness_;
  const auto compare = [&] {
    Probe probe(a);
    probe.find_symmetry();
    search.consider(probe, {});
    if (search.hides_error()) search.consider(probe, {{Recipe::multigrid}});
    search.take_the_best();
  };
  if (!has_room_for(compare)) choice_.reasons.add_line("the device has no room for a trial");
  if (!choice_.recipe.has(Recipe::multigrid)) multigrid_.reset();
  return search.take(choice_.recipe);
}

void MultigridFallback::forget_choices() {
  choice_.made_for = {};
  if (one_level_) one_level_->forget_choices();
}

bool MultigridFallback::would_search_further(const Usage &usage) const {
  return calls_for_trial(usage) || (!multigrid_ && one_level_ && one_level_->would_search_further(usage));
}

void MultigridFallback::describe(Report &report) const {
  if (!one_level_) return;
  if (!choice_.reasons.lines.empty()) report.add_part("the matrix may have weak modes:", choice_.reasons);
  if (multigrid_) report.figures.merge(report_of(*one_level_).figures);
  chosen()->describe(report);
  report.add_figure("multigrid_fallback", multigrid_ != nullptr);
}

}  // namespace gpupc
