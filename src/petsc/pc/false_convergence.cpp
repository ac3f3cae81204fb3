#include "petsc/pc/false_convergence.hpp"

#include <algorithm>
#include <utility>

#include "petsc/collectives.hpp"
#include "petsc/pc/context.hpp"
#include "petsc/pc/solver_tree.hpp"
#include "petsc/resident/callbacks.hpp"
#include "petsc/resident/krylov.hpp"
#include "petsc/resident/subdomains.hpp"

namespace gpupc {
namespace {

// A stricter solver's true residual need fall no further, since rounding under such a PC may keep it from doing so.
constexpr PetscReal strictest_tolerance = 1e-4;
// A check costs about an iteration, so the next waits until the norm has fallen by this factor.
constexpr double fall_between_checks = 2;
// At a high contrast, rounding alone leaves a large residual. So many times that is a backward error of about 1e-10.
constexpr double allowed_times_rounding = 1e6;

PetscReal norm_of(Vec vector) {
  PetscReal norm = 0;
  check(VecNorm(vector, NORM_2, &norm));
  return norm;
}

// y = A x, with the operator of the solve that is under way.
void multiply(KSP ksp, Vec x, Vec y) { multiply_by(amat_of(pc_of(ksp)), x, y, transpose_of(ksp)); }

bool true_residual_is_small(KSP ksp) {
  Vec b = nullptr, solution = nullptr;
  check(KSPGetRhs(ksp, &b));
  check(KSPGetSolution(ksp, &solution));
  PetscReal relative = 0, absolute = 0;
  check(KSPGetTolerances(ksp, &relative, &absolute, nullptr, nullptr));
  const PetscReal of_b = norm_of(b);
  if (of_b == 0) return true;  // there is nothing to measure it by

  OwnedVec x, product, difference;
  check(VecDuplicate(solution, x.out()));
  check(VecDuplicate(b, product.out()));
  check(VecDuplicate(b, difference.out()));
  check(KSPBuildSolution(ksp, x, nullptr));
  multiply(ksp, x, product);
  check(VecWAXPY(difference, -1, product, b));
  const PetscReal residual = norm_of(difference);
  if (residual <= std::max(absolute, std::max(relative, strictest_tolerance) * of_b)) return true;

  // A (3 x) and 3 (A x) differ only by rounding.
  check(VecScale(x, 3));
  multiply(ksp, x, difference);
  check(VecAXPY(difference, -3, product));
  return residual <= allowed_times_rounding * norm_of(difference) / 3;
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

void TrueResidualCheck::review(PetscInt iteration, PetscReal norm, KSPConvergedReason &reason) {
  if (iteration == 0) {  // also of a solve that starts again
    first_norm_ = norm;
    refused_norm_ = HUGE_VAL;
  }
  if (reason != KSP_CONVERGED_RTOL && reason != KSP_CONVERGED_ATOL) return;
  // Recent releases build no solution for a KSP that has a reason.
  const KSPConvergedReason verdict = std::exchange(reason, KSP_CONVERGED_ITERATING);
  if (norm > refused_norm_ / fall_between_checks) return;
  if (true_residual_is_small(ksp_)) {
    reason = verdict;
    return;
  }
  refused_norm_ = norm;
  check(PetscInfo(ksp_, "The preconditioned residual has converged, but the true one has not\n"));
  const bool is_only_rounding = norm <= PETSC_MACHINE_EPSILON * first_norm_;
  if (is_only_rounding) reason = KSP_DIVERGED_BREAKDOWN;
}

}  // namespace gpupc
