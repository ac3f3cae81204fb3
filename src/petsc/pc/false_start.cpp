#include "petsc/pc/false_start.hpp"

#include <cmath>
#include <list>

#include "petsc/collectives.hpp"
#include "petsc/pc/context.hpp"
#include "petsc/pc/false_convergence.hpp"
#include "petsc/pc/setup.hpp"
#include "petsc/pc/solver_tree.hpp"
#include "petsc/resident/callbacks.hpp"
#include "petsc/resident/krylov.hpp"

namespace gpupc {
namespace {

// Those of our PCs in a solver that its solve steers, for as long as this lives. An outer solve may have them already,
// and a PC that the user keeps for older values is slow through no fault of its refresh.
class SteeredPcs {
 public:
  explicit SteeredPcs(KSP ksp) {
    for (PC pc : ours_inside(pc_of(ksp))) {
      const Setup *setup = context_of(pc).setup.get();
      if (!setup || setup->failure || setup->is_steered || lags_behind_matrix(pc)) continue;
      Entry &entry = entries_.emplace_back();
      entry.pc.share(pc);
      entry.applications_before = setup->applications;
    }
    for_each([](PC, Setup &setup, double) { setup.is_steered = true; });
  }
  ~SteeredPcs() {
    for_each([](PC, Setup &setup, double) { setup.is_steered = false; });
  }
  SteeredPcs(const SteeredPcs &) = delete;
  SteeredPcs &operator=(const SteeredPcs &) = delete;

  // Calls visit(a PC, its set-up, its applications in this solve). A callback may have reset one, or changed its type.
  template <class Visit>
  void for_each(const Visit &visit) const {
    for (const Entry &entry : entries_) {
      const Context *context = find_context(entry.pc);
      if (!context || !context->setup) continue;
      visit(entry.pc, *context->setup, static_cast<double>(context->setup->applications - entry.applications_before));
    }
  }

 private:
  struct Entry {
    Owned<PC, PCDestroy> pc;
    std::int64_t applications_before = 0;
  };
  std::list<Entry> entries_;
};

// What a solve is held against. It is the same on all ranks, though their PCs may differ.
struct Expectation {
  bool may_start_again = false;
  std::optional<Progress> last_solve;
};

Expectation expectation_for(KSP ksp, const SteeredPcs &steered) {
  bool has_kept_something = false;
  Progress last;
  steered.for_each([&](PC, const Setup &setup, double) {
    has_kept_something |= setup.has_kept_something;
    last = setup.refresher.last_solve().value_or(last);
  });
  const std::shared_ptr<Ranks> ranks = mpi_ranks(comm_of(ksp));
  if (!ranks->any(has_kept_something)) return {};
  last = {static_cast<int>(ranks->max(last.iterations)), ranks->max(last.decades), ranks->any(last.has_converged)};
  return {/*may_start_again=*/true, last.iterations > 0 ? std::optional(last) : std::nullopt};
}

struct Attempt {
  Progress progress;
  bool is_false_start = false;
};

// Stops the method where it falls far behind.
Attempt attempt_solve(KSP ksp, const Expectation &expected, const std::function<void()> &run) {
  const std::optional<Progress> &last = expected.last_solve;
  Progress progress;
  double first_norm = NAN;
  bool was_stopped = false;
  std::optional<TrueResidualCheck> true_residual;
  if (may_converge_falsely(ksp)) true_residual.emplace(ksp);
  const ConvergenceObserver observer(ksp, [&](PetscInt iteration, PetscReal norm, KSPConvergedReason &reason) {
    if (true_residual) true_residual->review(iteration, norm, reason);
    if (iteration == 0) {  // also of a solve that starts again for another cause
      first_norm = norm;
      progress = {};
    }
    progress.iterations = static_cast<int>(iteration);
    if (norm > 0) progress.decades = std::fmax(progress.decades, std::log10(first_norm / norm));
    was_stopped = reason == KSP_CONVERGED_ITERATING && last && progress.is_far_behind(*last);
    if (was_stopped) reason = KSP_DIVERGED_ITS;
  });
  {
    std::optional<FailureTolerated> tolerated;
    if (expected.may_start_again) tolerated.emplace(ksp);
    run();
  }
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  check(KSPGetConvergedReason(ksp, &reason));
  progress.has_converged = reason > 0 && reason != KSP_CONVERGED_ITS;
  // A limit that the last solve did not meet either may be all that the user wants.
  const bool missed_its_limit = last && last->has_converged && progress.iterations >= last->iterations;
  const bool has_failed = reason == KSP_DIVERGED_ITS ? was_stopped || missed_its_limit : reason < 0;
  return {progress, expected.may_start_again && has_failed && std::isfinite(first_norm)};
}

// A first guess that is not zero.
class SavedGuess {
 public:
  explicit SavedGuess(KSP ksp) {
    check(KSPGetSolution(ksp, &x_));
    on_all_ranks(comm_of(ksp), [&] { values_ = bulk_copy(ReadVec(x_).data(), x_->map->n); });
  }
  void restore() const { std::copy(values_.begin(), values_.end(), OverwriteVec(x_).data()); }

 private:
  Vec x_ = nullptr;
  BulkArray<PetscScalar> values_;
};

// Richardson's method hands its iteration to PETSc's multigrid only under the default test.
bool has_residuals_to_watch(KSP ksp) {
  KSPNormType norm = KSP_NORM_DEFAULT;
  PetscBool iterates_itself = PETSC_FALSE;
  check(KSPGetNormType(ksp, &norm));
  check(PCApplyRichardsonExists(pc_of(ksp), &iterates_itself));
  return !is_preonly(ksp) && norm != KSP_NORM_NONE && !(iterates_itself && type_of(ksp) == KSPRICHARDSON);
}

}  // namespace

void run_steering_refreshes(KSP ksp, const std::function<void()> &run, const std::function<void()> &run_again) {
  if (!has_residuals_to_watch(ksp)) return run();
  const SteeredPcs steered(ksp);
  const Expectation expected = expectation_for(ksp, steered);
  const MethodStart start(ksp);
  PetscBool has_guess = PETSC_FALSE;
  check(KSPGetInitialGuessNonzero(ksp, &has_guess));
  std::optional<SavedGuess> guess;
  if (expected.may_start_again && has_guess) guess.emplace(ksp);

  Attempt last = attempt_solve(ksp, expected, run);
  if (last.is_false_start) {
    check(PetscInfo(ksp, "The solve fails or falls behind with the refreshed PC, so it starts again with a new one\n"));
    steered.for_each([&](PC pc, Setup &setup, double) {
      if (!setup.has_kept_something) return;
      setup.refresher.note_false_start(last.progress);
      require_setup(pc);
      if (!setup.is_joint()) ready(pc);  // else its outer PC does that
    });
    start.restore();
    if (guess) guess->restore();
    last = attempt_solve(ksp, Expectation(), run_again);
  }
  steered.for_each(
      [&](PC, Setup &setup, double applications) { setup.refresher.note_solve(last.progress, applications); });
}

}  // namespace gpupc
