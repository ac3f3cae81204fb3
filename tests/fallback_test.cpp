// Where gpuisai gives way to multigrid, and where it must not.
#include "support.hpp"
#include "weak_systems.hpp"

namespace {

constexpr int side = 30, cells = side * side;

// A conductor in an insulator that is earthed along one edge.
Entries conductor(double contrast) {
  std::vector<double> conductivity(cells, 1);
  for (int k = 0; k < 64; ++k) conductivity[(10 + k / 8) * side + 10 + k % 8] = contrast;
  Entries a = cell_entries(conductivity, side);
  for (int i = 0; i < side; ++i) a.at[{i, i}] += 1;
  return a;
}

double error_with(const Solve &solve) {
  const Values b(cells, 1);
  const Outcome outcome = solve.solve(b);
  EXPECT_GT(outcome.reason, 0);
  return relative_error(outcome.x, Solve(solve.matrix, "lu").apply(b));
}

const std::string isai = "gpuisai -ksp_rtol 1e-5";

TEST(Fallback, MendsAnAnswerThatOneLevelGetsWrong) {
  for (const MatType type : {MATAIJ, MATSBAIJ}) {
    const Matrix matrix = conductor(1e10).matrix(type);
    const Solve by_default(matrix, isai), overruled(matrix, isai + " -pc_gpuisai_multigrid_fallback false");
    const Values b(cells, 1), exact = Solve(conductor(1e10).matrix(), "lu").apply(b);
    EXPECT_LT(relative_error(by_default.solve(b).x, exact), 1e-3);
    EXPECT_THAT(by_default.view(), HasSubstr("chosen: multigrid"));
    EXPECT_EQ(got(PCGPUGetMultigridFallback, overruled.pc), PETSC_FALSE);
    EXPECT_GT(relative_error(overruled.solve(b).x, exact), 0.1);
    EXPECT_EQ(factors_of(by_default).lower.at, factors_of(overruled).lower.at);
    EXPECT_EQ(by_default.apply(b, PCApplySymmetricLeft), overruled.apply(b, PCApplySymmetricLeft));
  }
}

TEST(Fallback, FollowsNewValues) {
  const Solve solve(conductor(1).matrix(), isai);
  EXPECT_LT(error_with(solve), 1e-2);
  EXPECT_THAT(solve.view(), Not(HasSubstr("weak modes")));
  for (const double contrast : {1e8, 2e8, 1e11}) {
    conductor(contrast).insert_into(solve.matrix);
    EXPECT_LT(error_with(solve), 1e-2) << contrast;
    EXPECT_EQ(solve.figure("multigrid_fallback"), 1);
  }
}

TEST(Fallback, FollowsTheSolversNorm) {
  const Solve set_up_early(conductor(1e10).matrix(), isai);
  EXPECT_EQ(set_up_early.figure("multigrid_fallback"), 0);
  EXPECT_LT(error_with(set_up_early), 1e-3);

  const Solve solve(conductor(1e10).matrix(), isai + " -ksp_type cg -ksp_norm_type unpreconditioned -ksp_max_it 50");
  solve.solve(Values(cells, 1));
  EXPECT_THAT(solve.view(), Not(HasSubstr("weak modes")));
  check(KSPSetNormType(solve.ksp, KSP_NORM_PRECONDITIONED));
  EXPECT_LT(error_with(solve), 1e-3);
}

TEST(Fallback, KeepsOneLevelThatPassesItsTrial) {
  Random random(1);
  Values scales(cells);
  for (PetscScalar &scale : scales) scale = random.between_powers_of_ten(0, 8);
  const Solve solve(grid_entries(side).scaled(scales, Values(cells, 1)).matrix(), isai);
  EXPECT_LT(error_with(solve), 1e-2);
  EXPECT_THAT(solve.view(), AllOf(HasSubstr("chosen: one level"), Not(HasSubstr("tried: multigrid"))));
}

TEST(Fallback, LeavesASmootherAlone) {
  const Solve solve(conductor(1e10).matrix(), "gamg -mg_levels_pc_type gpuisai");
  solve.solve(Values(cells, 1));
  EXPECT_THAT(solve.view(), AllOf(HasSubstr("type: gpuisai"), Not(HasSubstr("weak modes"))));
}

}  // namespace
