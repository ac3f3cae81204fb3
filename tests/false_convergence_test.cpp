// Solves in which a preconditioned norm sees little of the residual, on any number of ranks. No test may stop early on
// one rank.
#include "hard_systems.hpp"
#include "support.hpp"
#include "weak_systems.hpp"

namespace {

const std::string defaults = " -ksp_rtol 1e-5 -ksp_max_it 100";
// GMRES then ends within as many iterations as a small system has rows, however it rounds.
const std::string patient =
    " -ksp_rtol 1e-5 -ksp_max_it 1000 -ksp_gmres_restart 200 -ksp_gmres_cgs_refinement_type refine_always";
const std::string check_in_view = "it magnifies some errors";

HardSystem stokes(int side, double stabilization) {
  Random random(1);
  return stokes_system(random, side, stabilization);
}

// Returns whether it has converged.
bool expect_right_or_failed(const Solve &solve, const HardSystem &system) {
  const Values b = system.a.times(system.solution);
  const Outcome outcome = solve.solve(b);
  if (outcome.reason < 0) return false;
  EXPECT_LT(true_residual(solve.matrix, outcome.x, b), 1e-3);
  // Block Jacobi over several devices leaves more error for the same residual.
  EXPECT_LT(relative_error(outcome.x, system.solution), owners().size() == 1 ? 1e-2 : 0.1);
  return true;
}

TEST(FalseConvergence, ASolveGoesOnUntilItIsRight) {
  const HardSystem system = stokes(8, 1e-4);
  const Values b = system.a.times(system.solution);
  EXPECT_GT(relative_error(Solve(system.a.matrix(), "ilu" + defaults).solve(b).x, system.solution), 0.1);
  for (const char *options : {"gpuisai", "gpuamg", "gpuisai -ksp_type bcgs", "gpuisai -pc_gpuisai_resident false",
                              "composite -pc_composite_pcs gpuisai"}) {
    SCOPED_TRACE(options);
    const Solve solve(spread(system.a), options + patient);
    const bool has_converged = expect_right_or_failed(solve, system);
    EXPECT_TRUE(has_converged || owners().size() > 1);
  }
}

TEST(FalseConvergence, ATransposedSolveIsCheckedWithTheTranspose) {
  HardSystem system = stokes(8, 1e-4);
  Values row_scales(system.a.size, 1);
  for (int row = 2; row < system.a.size; row += 3) row_scales[row] = -2;
  system.a = system.a.scaled(row_scales, Values(system.a.size, 1));
  const Solve solve(system.a.matrix(), "gpuisai" + patient);
  const Counted outcome = count(solve, system.a.transposed().times(system.solution), KSPSolveTranspose);
  EXPECT_THAT(solve.view(), HasSubstr(check_in_view));
  EXPECT_LT(relative_error(outcome.x, system.solution), 1e-2);
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  check(KSPGetConvergedReason(solve.ksp, &reason));
  EXPECT_GT(reason, 0);
}

TEST(FalseConvergence, TheCheckCopiesNoVector) {
  const HardSystem system = stokes(14, 1e-9);
  const Solve solve(spread(system.a), "gpuisai" + defaults);
  solve.solve(system.a.times(system.solution));
  expect_in_view(solve, check_in_view);
  expect_in_view(solve, "vectors copied in the last solve: 2\n");
}

TEST(FalseConvergence, ASolveThatCannotBeRightFails) {
  const HardSystem system = stokes(14, 1e-9);
  for (const std::string type : {"gpuisai", "gpuamg", "gpucpr"}) {
    SCOPED_TRACE(type);
    EXPECT_FALSE(expect_right_or_failed(Solve(spread(system.a), type + defaults), system));
  }
}

TEST(FalseConvergence, IsFoundWhileTheStabilizationFalls) {
  for (const std::string type : {"gpuisai", "gpuamg", "gpucpr"}) {
    const Solve solve(spread(stokes(14, 1).a), type + defaults);
    EXPECT_TRUE(expect_right_or_failed(solve, stokes(14, 1)));
    for (const double stabilization : {0.1, 1e-2, 3e-3, 1e-3, 1e-4, 1e-6}) {
      SCOPED_TRACE(testing::Message() << type << ", " << stabilization);
      const HardSystem system = stokes(14, stabilization);
      system.a.insert_into(solve.matrix);
      expect_right_or_failed(solve, system);
    }
  }
}

// A random error shrinks under these cycles. Only their trial shows the few modes that grow.
TEST(FalseConvergence, IsFoundByMultigridsTrial) {
  const HardSystem system = stokes(10, 2e-3);
  EXPECT_TRUE(expect_right_or_failed(Solve(system.a.matrix(), "gpuamg" + patient), system));
}

TEST(FalseConvergence, LevelsThatLowerNoTrueResidualAreGivenUp) {
  const HardSystem system = stokes(7, 1e-6);
  const Solve solve(system.a.matrix(), "gpuamg" + patient);
  EXPECT_TRUE(expect_right_or_failed(solve, system));
  EXPECT_THAT(solve.view(), HasSubstr("chosen: gpuisai alone"));
}

TEST(FalseConvergence, ThresholdFactorsAreCheckedToo) {
  const HardSystem system = stokes(24, 1e-9);
  const Solve solve(spread(system.a), "gpuilut -pc_gpuilut_fill 1" + defaults);
  expect_right_or_failed(solve, system);
  expect_in_view(solve, check_in_view);
}

// At these contrasts, even a direct solver leaves more than the check asks of other systems.
TEST(FalseConvergence, AResidualOfRoundingIsAccepted) {
  for (const int seed : {64, 70}) {
    Random random(seed);
    const WeakSystem system = inclusions(random);
    const Solve solve(system.a.matrix(), "gpuamg" + defaults);
    const Outcome outcome = solve.solve(system.b);
    EXPECT_GT(outcome.reason, 0);
    EXPECT_THAT(solve.view(), HasSubstr(check_in_view));
    const Values direct = Solve(solve.matrix, "lu -pc_factor_zeropivot 1e-300").apply(system.b);
    EXPECT_LT(relative_error(outcome.x, direct), 1e-2);
  }
}

TEST(FalseConvergence, ATestOfTheUsersOwnHasTheLastWord) {
  const HardSystem system = stokes(14, 1e-9);
  const Solve solve(spread(system.a), "gpuisai" + defaults);
  const auto stop_at_third = [](KSP, PetscInt iteration, PetscReal, KSPConvergedReason *reason, void *) {
    *reason = iteration == 3 ? KSP_CONVERGED_RTOL : KSP_CONVERGED_ITERATING;
    return static_cast<PetscErrorCode>(0);
  };
  check(KSPSetConvergenceTest(solve.ksp, stop_at_third, nullptr, nullptr));
  const Outcome outcome = solve.solve(system.a.times(system.solution));
  EXPECT_EQ(outcome.reason, KSP_CONVERGED_RTOL);
  EXPECT_EQ(outcome.iterations, 3);
  expect_in_view(solve, check_in_view);
}

TEST(FalseConvergence, ASoundPreconditionerPaysForNoCheck) {
  for (const std::string type : {"gpuisai", "gpuamg"}) {
    const Solve solve(spread(stokes(14, 1).a), type + defaults);
    EXPECT_TRUE(expect_right_or_failed(solve, stokes(14, 1)));
    EXPECT_THAT(solve.view(), Not(HasSubstr(check_in_view)));
  }
}

}  // namespace
