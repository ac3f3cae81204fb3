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

std::optional<Failure> MultigridFallback::set_up_multigrid(const Matrix &a) {
  parameters_.multigrid(multigrid_, device_);
  const std::optional<Failure> failure = multigrid_->set_up(a);
  multigrid_->drop_spare_transfers();
  return failure;
}

void MultigridFallback::take_the_better(const Matrix &a) {
  Probe probe(a);
  probe.find_symmetry();
  const auto build = [&](const Recipe &recipe) -> Candidate {
    if (!recipe.has(Recipe::multigrid)) {
      Candidate first{"one level", one_level_.get()};
      first.may_blame_null_space = false;  // at a contrast of 1e12, a weak mode looks like one
      return first;
    }
    const std::optional<Failure> failure = set_up_multigrid(a);
    return {concat(Recipe::multigrid), multigrid_.get(), failure};
  };
  Search search(probe, multilevel_goal(probe, parameters_.usage), parameters_.usage, build, choice_);
  search.consider({});
  if (search.hides_error()) search.consider({{Recipe::multigrid}});
  search.finish();
}

void MultigridFallback::choose(const Matrix &a) {
  choice_ = {};
  multigrid_.reset();
  harmless_weakness_ = 1;
  if (!calls_for_trial(parameters_.usage)) return;
  harmless_weakness_ = weakness_for_another_trial * weakness_;
  if (!has_room_for([&] { take_the_better(a); })) choice_.reasons.add_line("the device has no room for a trial");
  if (!choice_.recipe.has(Recipe::multigrid)) multigrid_.reset();
}

std::optional<Failure> MultigridFallback::set_up(const Matrix &a) {
  parameters_.one_level(one_level_, device_);
  chosen_ = one_level_.get();
  const bool has_choice = choice_.reopen(a);
  if (const std::optional<Failure> failure = one_level_->set_up(a)) return failure;
  const Stopping stopping = parameters_.usage.stopping;
  const bool may_matter = stopping == Stopping::preconditioned_residual || stopping == Stopping::unknown;
  weakness_ = may_matter ? weakness_of(a) : HUGE_VAL;
  if (has_choice && (multigrid_ ? !set_up_multigrid(a) : !calls_for_trial(parameters_.usage))) {
    ++choice_.set_ups_since;
  } else {
    choose(a);
  }
  if (multigrid_) chosen_ = multigrid_.get();
  choice_.close(a);
  return std::nullopt;
}

void MultigridFallback::forget_choices() {
  choice_.made_for = {};
  if (one_level_) one_level_->forget_choices();
}

bool MultigridFallback::would_search_further(const Usage &usage) const {
  return calls_for_trial(usage) || (!multigrid_ && one_level_ && one_level_->would_search_further(usage));
}

void MultigridFallback::describe(Report &report) const {
  if (!chosen_) return;
  if (!choice_.reasons.lines.empty()) report.add_part("the matrix may have weak modes:", choice_.reasons);
  if (multigrid_) report.figures.merge(report_of(*one_level_).figures);
  chosen_->describe(report);
  report.add_figure("multigrid_fallback", chosen_ != one_level_.get());
}

}  // namespace gpupc
