// Every kernel on small matrices, for Oclgrind, which checks each access but is too slow for the other tests.
#include "edge_systems.hpp"
#include "problems.hpp"
#include "support.hpp"

namespace {

class Kernels : public testing::TestWithParam<int> {
 protected:
  // With one long row and column, so that rows are shared and a work-group inverts one.
  static Entries entries(int rows) {
    Entries a = random_entries(1, rows, GetParam(), Symmetry::hermitian, 1);
    for (int i = 0; i + GetParam() < a.size; ++i) a.at[{i, a.size - 1}] = a.at[{a.size - 1, i}] = 1e-3;
    return a;
  }
};
INSTANTIATE_TEST_SUITE_P(Small, Kernels, testing::Values(1, 3));

// Each approximate way gets enough sweeps, steps or power to be exact.
TEST_P(Kernels, FactorAndApplyAsPciluDoes) {
  const Entries a = entries(36);
  const Values x = Random(1).values(a.size), exact = Solve(a.matrix(), "ilu").apply(x);
  const std::string isai = "gpuisai -pc_factor_mat_ordering_type natural";
  const std::string in_double = isai + " -pc_gpuisai_precision double";
  for (const auto &[configuration, tolerance] : std::vector<std::pair<std::string, double>>{
           {"gpuilu", 1e-13},
           {"gpuicc -pc_gpuicc_sweeps 10", 1e-13},
           {in_double + " -pc_gpuisai_power 12", 1e-13},
           {in_double + " -pc_gpuisai_power 1 -pc_gpuisai_relaxations 5", 1e-13},
           {"gpuilu -pc_gpuilu_solve_sweeps 12", 1e-13},
           {"gpuicc -pc_gpuicc_solve_sweeps 8 -pc_gpuicc_tile 32", 1e-13},
           {isai, 0.05}}) {
    const Solve solve(a.matrix(configuration == isai ? MATAIJ : nullptr), configuration);
    EXPECT_LT(relative_error(solve.apply(x), exact), tolerance) << configuration;
    EXPECT_LT(relative_error(solve.apply(solve.apply(x, PCApplySymmetricLeft), PCApplySymmetricRight), exact),
              tolerance)
        << configuration;
  }
}

TEST_P(Kernels, MeasureCandidatesOnAnUpperTriangle) {
  Entries a = entries(12);
  for (auto &[place, value] : a.at) value = PetscRealPart(value);
  const Values x = Random(1).values(a.size);
  EXPECT_LT(relative_error(Solve(a.matrix(MATSBAIJ), "gpuisai -ksp_type cg -ksp_rtol 1e-6").solve(a.times(x)).x, x),
            1e-4);
}

TEST_P(Kernels, InvertTheDiagonalAsPbjacobiDoes) {
  const Entries a = entries(36);
  const Values x = Random(1).values(a.size);
  EXPECT_LT(relative_error(Solve(a.matrix(), "gpujacobi").apply(x), Solve(a.matrix(), "pbjacobi").apply(x)), 1e-13);
}

TEST_P(Kernels, SolveWideLevelsAndSeveralColumns) {
  const Entries a = random_entries(1, 1500 / GetParam() / GetParam(), GetParam(), Symmetry::none, 1);
  Values x = Random(1).values(2 * a.size), y(x.size());
  const Matrix input, output;
  check(MatCreateSeqDense(PETSC_COMM_SELF, a.size, 2, x.data(), input.out()));
  check(MatCreateSeqDense(PETSC_COMM_SELF, a.size, 2, y.data(), output.out()));
  for (const char *configuration : {"gpuilu", "gpuisai -pc_gpuisai_power 1", "gpujacobi"}) {
    const Solve solve(a.matrix(), configuration);
    check(PCMatApply(solve.pc, input, output));
    EXPECT_LT(relative_error(Values(y.begin(), y.begin() + a.size), solve.apply(Values(x.begin(), x.begin() + a.size))),
              1e-14);
  }
}

TEST_P(Kernels, RunKrylovMethods) {
  const Entries a = entries(36);
  const Values x = Random(1).values(a.size);
  for (const std::string method : {"cg", "bcgs", "gmres"}) {
    const Solve solve(a.matrix(), "gpuisai -pc_gpuisai_power 1 -ksp_rtol 1e-4 -ksp_type " + method);
    const auto other_operations = [](KSP ksp, PetscInt iteration, PetscReal, void *) {
      if (iteration > 0) return PetscErrorCode{};
      Vec b = nullptr;
      const Vector square;
      PetscReal norm = 0, largest = 0;
      check(KSPGetRhs(ksp, &b));
      check(VecDuplicate(b, square.out()));
      check(VecPointwiseMult(square, b, b));
      check(VecNorm(square, NORM_INFINITY, &largest));
      check(VecNorm(b, NORM_INFINITY, &norm));
      EXPECT_NEAR(largest, norm * norm, 1e-12 * largest);
      return PetscErrorCode{};
    };
    check(KSPMonitorSet(solve.ksp, other_operations, nullptr, nullptr));
    EXPECT_LT(relative_error(solve.solve(a.times(x)).x, x), 1e-2);
  }
}

TEST_P(Kernels, MatchAndFindThresholdFactors) {
  const Entries a = entries(9);
  const Values x = Random(1).values(a.size);
  for (const Entries &each : {a, with_shuffled_columns(a, 1)}) {
    const Solve solve(each.matrix(), "gpuilut -pc_gpuilut_fill 1.1");
    for (int round = 0; round < 2; ++round) {
      EXPECT_LT(relative_error(each.times(solve.apply(x)), x), 0.1);
      each.insert_into(solve.matrix);
    }
    EXPECT_LT(relative_error(each.transposed().times(solve.apply(x, PCApplyTranspose)), x), 0.1);
  }
}

// The blocks have rigid-body modes. The second set-up keeps the aggregates.
TEST_P(Kernels, BuildAndCycleSeveralLevels) {
  const bench::System system =
      GetParam() == 1 ? bench::make_problem("convection", 4) : bench::make_problem("elasticity", 3);
  const Matrix matrix = bench::to_petsc(system);
  const Solve solve(matrix,
                    "gpuamg -pc_gpuamg_coarse_eq_limit 6 -pc_gpuamg_power 1 -pc_gpuamg_smoother isai "
                    "-pc_gpuamg_refresh transfers");
  const Values x = Random(1).values(system.size());
  const Values first = solve.apply(x, PCApplyTranspose);
  EXPECT_GE(solve.figure("multigrid_levels"), 2);
  check(MatScale(matrix, -1));
  check(MatScale(matrix, -1));
  EXPECT_EQ(solve.apply(x, PCApplyTranspose), first);
}

TEST_P(Kernels, CompareNewValuesAndFindACut) {
  Entries a = entries(24);
  const Solve solve(a.matrix(), "gpuamg -pc_gpuamg_coarse_eq_limit 6 -pc_gpuamg_power 1 -pc_gpuamg_smoother isai");
  EXPECT_GE(solve.figure("multigrid_levels"), 2);
  check(MatScale(solve.matrix, 1.5));
  EXPECT_EQ(solve.figure("refresh_depth"), 2);
  const int cut_off = 2 * GetParam();
  for (auto &[place, value] : a.at) {
    if ((place.first < cut_off) != (place.second < cut_off)) value *= 1e-9;
  }
  a.insert_into(solve.matrix);
  EXPECT_EQ(solve.figure("refresh_depth"), 4);
  expect_in_view(solve, "some couplings have all but vanished");
}

TEST_P(Kernels, DecoupleThePressure) {
  const Entries a = problem_entries("reservoir", 3);
  const Solve solve(a.matrix(GetParam() == 1 ? MATAIJ : MATBAIJ), "gpucpr -pc_gpucpr_power 1 -ksp_pc_side right");
  EXPECT_LE(checked_iterations(solve), 15);
  EXPECT_EQ(solve.figure("pressure_index"), 0);
}

// The mesh has squares or cubes.
TEST_P(Kernels, CorrectInAuxiliarySpaces) {
  const EdgeSystem system = GetParam() == 1 ? staggered_grid(2, 3, 1) : staggered_grid(3, 2, 1);
  const Solve solve(system.a.matrix(), "gpuams -pc_gpuams_power 1");
  give_mesh(solve.pc, system.mesh, solve.matrix);
  const Values x = Random(1).values(system.a.size);
  EXPECT_LT(relative_error(solve.apply(system.a.times(x)), x), 0.3);
}

// Its polling is a race by design, so Oclgrind checks only its bounds.
TEST(WaitingKernel, SolvesAsPciluDoes) {
  spy::Disguise gpu;
  gpu.nvidia_gpu = true;
  gpu.compute_units = 100000;
  gpu.group_size = 16;
  const Disguised disguised(gpu);
  const Matrix matrix = grid_entries(44).matrix();
  const Values x = Random(1).values(44 * 44);
  const Solve solve(matrix, "gpuilu");
  EXPECT_EQ(solve.figure("one_launch"), 1);
  spy::log = {};
  EXPECT_LT(relative_error(solve.apply(x), Solve(matrix, "ilu").apply(x)), 1e-12);
  EXPECT_LT(spy::log.calls[spy::launch], solve.figure("levels") / 10);
}

}  // namespace
