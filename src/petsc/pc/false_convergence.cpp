#include "petsc/pc/false_convergence.hpp"

#include <algorithm>

#include "petsc/collectives.hpp"
#include "petsc/pc/context.hpp"
#include "petsc/pc/solver_tree.hpp"
#include "petsc/resident/callbacks.hpp"

namespace gpupc {
namespace {

// A stricter solver's true residual need fall no further, since rounding under such a PC may keep it from doing so.
constexpr PetscReal strictest_tolerance = 1e-4;
// A check costs about an iteration, so the next waits until the norm has fallen by this factor.
constexpr double fall_between_checks = 2;

bool true_residual_is_small(KSP ksp) {
  PetscReal relative = 0, absolute = 0, of_b = 0, of_residual = 0;
  check(KSPGetTolerances(ksp, &relative, &absolute, nullptr, nullptr));
  Vec b = nullptr;
  check(KSPGetRhs(ksp, &b));
  check(VecNorm(b, NORM_2, &of_b));
  if (of_b == 0) return true;  // there is nothing to measure it by
  Owned<Vec, VecDestroy> residual;
  check(KSPBuildResidual(ksp, nullptr, nullptr, residual.out()));
  check(VecNorm(residual, NORM_2, &of_residual));
  return of_residual <= std::max(absolute, std::max(relative, strictest_tolerance) * of_b);
}

}  // namespace

bool may_converge_falsely(KSP ksp) {
  KSPNormType norm = KSP_NORM_DEFAULT;
  check(KSPGetNormType(ksp, &norm));
  if (norm == KSP_NORM_UNPRECONDITIONED || has_users_convergence_test(ksp)) return false;
  const std::vector<PC> ours = ours_inside(pc_of(ksp));
  return on_any_rank(comm_of(ksp), std::any_of(ours.begin(), ours.end(), [](PC pc) {
                       const Setup *setup = context_of(pc).setup.get();
                       return setup && setup->preconditioner && setup->preconditioner->magnifies_errors();
                     }));
}

KSPConvergedReason TrueResidualCheck::review(PetscInt iteration, PetscReal norm, KSPConvergedReason verdict) {
  if (iteration == 0) {  // also of a solve that starts again
    first_norm_ = norm;
    refused_norm_ = HUGE_VAL;
  }
  if (verdict != KSP_CONVERGED_RTOL && verdict != KSP_CONVERGED_ATOL) return verdict;
  if (norm > refused_norm_ / fall_between_checks) return KSP_CONVERGED_ITERATING;
  if (true_residual_is_small(ksp_)) return verdict;
  refused_norm_ = norm;
  check(PetscInfo(ksp_, "The preconditioned residual has converged, but the true one has not\n"));
  const bool is_only_rounding = norm <= PETSC_MACHINE_EPSILON * first_norm_;
  return is_only_rounding ? KSP_DIVERGED_BREAKDOWN : KSP_CONVERGED_ITERATING;
}

}  // namespace gpupc
