// What the search tries, and when. accuracy_test.cpp checks the answers that come of it.
#include "problems.hpp"
#include "support.hpp"
#include "weak_systems.hpp"

namespace {

const std::string cg = "gpuamg -ksp_type cg -ksp_norm_type unpreconditioned";

// Of the outermost search.
int trials_of(const Solve &solve) {
  const std::string view = solve.view(), own = view.substr(0, view.find("chosen: "));
  int count = 0;
  for (std::size_t at = own.find("tried: "); at != std::string::npos; at = own.find("tried: ", at + 1)) ++count;
  return count;
}

// The first candidate takes about twice a Laplacian's iterations here.
Entries rough_cells() {
  Random random(1);
  std::vector<double> conductivity(2500);
  for (double &own : conductivity) own = random.between_powers_of_ten(0, 4);
  Entries a = cell_entries(conductivity, 50);
  for (int i = 0; i < 50; ++i) a.at[{i, i}] += conductivity[i];
  return a;
}

TEST(Search, AnEasySystemPaysForOneTrial) {
  for (const std::string options : {"gpuamg", "gpuisai"}) {
    const Solve solve(bench::to_petsc(bench::make_problem("poisson", 20)), options);
    checked_iterations(Solve(solve.matrix, options + " -ksp_pc_side right"));
    EXPECT_EQ(solve.figure("single_precision"), 1);
    EXPECT_EQ(trials_of(solve), 1) << solve.view();
  }
}

TEST(Search, TriesMoreForMoreExpectedSolvesAndRepeatsBitForBit) {
  const Entries a = rough_cells();
  const Solve once(a.matrix(), cg + " -pc_gpuamg_expected_solves 1");
  const Solve often(a.matrix(), cg + " -pc_gpuamg_expected_solves 1000"), by_call(a.matrix(), cg);
  EXPECT_EQ(got(PCGPUGetExpectedSolves, often.pc), 1000);
  check(PCGPUSetExpectedSolves(by_call.pc, 1000));
  EXPECT_LE(checked_iterations(often), checked_iterations(once));
  EXPECT_EQ(trials_of(once), 1);
  EXPECT_GE(trials_of(often), 5);
  checked_iterations(by_call);
  EXPECT_EQ(by_call.view(), often.view());
  const Values x = Random(1).values(a.size);
  EXPECT_EQ(by_call.apply(x), often.apply(x));
  EXPECT_THAT(error_of([&] { check(PCGPUSetExpectedSolves(once.pc, 0)); }), HasSubstr("1 to 1000000000, or decide"));
}

TEST(Search, GoesFurtherOnceThePcHasBeenUsedMoreUnlessItIsFrozen) {
  const Matrix matrix = rough_cells().matrix();
  const Solve solve(matrix, cg), frozen(matrix, cg + " -ksp_reuse_preconditioner");
  EXPECT_EQ(got(PCGPUGetExpectedSolves, solve.pc), PETSC_DECIDE);
  int solves = 0;
  do {
    checked_iterations(frozen);
    checked_iterations(solve);
  } while (++solves < 100 && trials_of(solve) == 1);
  EXPECT_GT(solves, 4);
  EXPECT_GT(trials_of(solve), 1) << solve.view();
  EXPECT_EQ(trials_of(frozen), 1);
}

TEST(Search, AsksMoreOfACycleWhenTheSolverStopsTestingTheTrueResidual) {
  const Solve solve(bench::to_petsc(bench::make_problem("reservoir", 8)), "gpucpr -ksp_pc_side right");
  checked_iterations(solve);
  EXPECT_EQ(trials_of(solve), 1) << solve.view();
  check(KSPSetPCSide(solve.ksp, PC_LEFT));
  check(KSPSetNormType(solve.ksp, KSP_NORM_PRECONDITIONED));
  solve.solve(Values(std::size_t{3} * 512, 1));
  EXPECT_GT(trials_of(solve), 1) << solve.view();
}

TEST(Search, CprTakesWeightsThatConserveMassWhereTheEquationsDo) {
  Random random(1);
  const Entries a = closed_reservoir(random).a;
  Values volumes(a.size);
  for (int i = 0; i < a.size; i += 2) volumes[i] = volumes[i + 1] = random.between_powers_of_ten(0, 2);
  for (const auto &[rows, weights] : {std::pair{Values(a.size, 1), "true IMPES"}, {volumes, "quasi_impes"}}) {
    const Solve solve(a.scaled(rows, Values(a.size, 1)).matrix(),
                      "gpucpr -ksp_pc_side right -pc_gpucpr_expected_solves 1");
    check(KSPSetUp(solve.ksp));
    EXPECT_THAT(solve.view(), HasSubstr(std::string("weights: ") + weights));
  }
}

TEST(Search, WhereverGpuisaiSolvesSoDoGpuamgAndGpucpr) {
  Entries shuffled = with_shuffled_columns(random_entries(1, 150, 2), 2);
  for (const Entries &a : {problem_entries("stokes", 5), shuffled}) {
    const std::string gmres = " -ksp_pc_side right -ksp_gmres_restart 200";
    const PetscInt of_gpuisai = checked_iterations(Solve(a.matrix(MATAIJ), "gpuisai" + gmres));
    EXPECT_LE(checked_iterations(Solve(a.matrix(MATAIJ), "gpuamg" + gmres)), of_gpuisai);
    if (a.block_size == 1) continue;
    EXPECT_LE(checked_iterations(Solve(a.matrix(MATAIJ), "gpucpr" + gmres)), of_gpuisai);
  }
}

}  // namespace
