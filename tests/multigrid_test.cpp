// gpuamg through PETSc's interface. core/coarsening_test.cpp checks its steps.
#include <numeric>

#include "hard_systems.hpp"
#include "problems.hpp"
#include "support.hpp"

namespace {

using NullSpace = bench::Handle<MatNullSpace, MatNullSpaceDestroy>;

const std::string cg = "gpuamg -ksp_type cg -ksp_norm_type unpreconditioned";
const std::string deep = " -pc_gpuamg_coarse_eq_limit 6";

Matrix problem(const char *name, int size) { return bench::to_petsc(bench::make_problem(name, size)); }

// The five-point stencil, with this coupling along y and 1 along x.
Entries anisotropic_grid(int side, double along_y) {
  Entries a = grid_entries(side, 2 + 2 * along_y);
  for (auto &[place, value] : a.at) {
    if (std::abs(place.first - place.second) == side) value = -along_y;
  }
  return a;
}

// The same entries beside the diagonal, with rows that sum to zero.
Entries floating(Entries a) {
  const Values sums = a.times(Values(a.size, 1));
  for (int i = 0; i < a.size; ++i) a.at[{i, i}] -= sums[i];
  return a;
}

TEST(Multigrid, FromSixteenToSixtyFourCubedTheCountGrowsByAtMostHalf) {
  const PetscInt small = checked_iterations(Solve(problem("poisson", 16), cg));
  const Solve large(problem("poisson", 64), cg);
  EXPECT_LE(small, 10);
  EXPECT_LE(checked_iterations(large), 1.5 * small);
  EXPECT_GE(large.figure("multigrid_levels"), 4);
  EXPECT_LT(large.figure("operator_complexity"), 1.6);
  const double rows = 64 * 64 * 64;
  EXPECT_LT(large.figure("device_bytes"), 7 * rows * (7 * (sizeof(PetscScalar) + 4) + 4));
}

TEST(Multigrid, SolvesTransportAndIrregularGraphs) {
  for (const char *name : {"convection", "unstructured", "shuffled"}) {
    const Solve solve(problem(name, 24), "gpuamg -ksp_type bcgs -ksp_pc_side right");
    EXPECT_LE(checked_iterations(solve), 10) << name;
    EXPECT_GE(solve.figure("multigrid_levels"), 2) << name;
  }
}

TEST(Multigrid, IsSymmetricAndDefiniteWhenTheMatrixIs) {
  const Entries elasticity = problem_entries("elasticity", 4);
  for (const Entries &a : {grid_entries(12), with_phases(grid_entries(12)), elasticity}) {
    for (const char *options : {"", " -pc_gpuamg_smoother jacobi -pc_gpuamg_smoothing_steps 2 -pc_gpuamg_levels 2",
                                " -pc_gpuamg_smoother ilu -pc_gpuamg_coarse_smoother ilu"}) {
      const Solve solve(a.matrix(), cg + deep + options);
      const Entries m = solve.as_matrix();
      Entries adjoint = m.transposed();
      for (auto &[place, value] : adjoint.at) value = PetscConj(value);
      EXPECT_LT(relative_error(m, adjoint), 1e-7) << options;
      EXPECT_GE(solve.figure("multigrid_levels"), 2) << options;
      EXPECT_LE(checked_iterations(solve), 30) << options;
    }
  }
}

TEST(Multigrid, HasTheTransposeThatItClaimsOnAllLevels) {
  const Solve solve(with_phases(problem_entries("convection", 6)).matrix(), "gpuamg" + deep);
  for (int round = 0; round < 2; ++round) {
    EXPECT_LT(relative_error(solve.as_matrix(PCApplyTranspose), solve.as_matrix().transposed()), 1e-13);
    EXPECT_GE(solve.figure("multigrid_levels"), 3);
    check(MatShift(solve.matrix, 0.01));
  }
  EXPECT_THAT(error_of([&] { solve.apply(Values(216, 1), PCApplySymmetricLeft); }),
              HasSubstr("no left and right halves"));
}

TEST(Multigrid, AllThreeStoragesGiveOnePreconditioner) {
  const Entries a = problem_entries("elasticity", 7);
  const Values x = Random(1).values(a.size), expected = Solve(a.matrix(MATBAIJ), "gpuamg").apply(x);
  for (MatType type : {MATAIJ, MATSBAIJ})
    EXPECT_LT(relative_error(Solve(a.matrix(type), "gpuamg").apply(x), expected), 1e-6) << type;
}

TEST(Multigrid, RigidBodyModesOrCoordinatesSaveIterations) {
  bench::System system = bench::make_problem("elasticity", 14);
  const Solve with_modes(bench::to_petsc(system), cg);
  std::vector<PetscReal> coordinates = std::exchange(system.coordinates, {});
  const Solve plain(bench::to_petsc(system), cg);
  const PetscInt count = checked_iterations(with_modes);
  EXPECT_LT(count, 0.7 * checked_iterations(plain));
  EXPECT_THAT(with_modes.view(), HasSubstr("near null space: dimension 6"));

  check(PCSetCoordinates(plain.pc, 3, system.block_rows(), coordinates.data()));
  EXPECT_NEAR(checked_iterations(plain), count, 1);
  check(PCSetCoordinates(plain.pc, 3, 5, coordinates.data()));
  EXPECT_THAT(error_of([&] { check(PCSetUp(plain.pc)); }), HasSubstr("coordinates for 5 points"));
  coordinates[7] = NAN;
  check(PCSetCoordinates(plain.pc, 3, system.block_rows(), coordinates.data()));
  EXPECT_THAT(error_of([&] { check(PCSetUp(plain.pc)); }), HasSubstr("NaN or Inf"));
}

TEST(Multigrid, ANearNullSpacePastTheLimitIsRefused) {
  const Matrix matrix = grid_entries(5).matrix();
  std::vector<Vector> units;
  std::vector<Vec> handles;
  for (int k = 0; k < 17; ++k) {
    Values unit(25);
    unit[k] = 1;
    handles.push_back(units.emplace_back(to_vector(matrix, unit)));
  }
  const NullSpace space;
  check(MatNullSpaceCreate(PETSC_COMM_SELF, PETSC_FALSE, 17, handles.data(), space.out()));
  check(MatSetNearNullSpace(matrix, space));
  EXPECT_THAT(error_of([&] { check(PCSetUp(Solve(matrix, "gpuamg").pc)); }),
              HasSubstr("17 vectors, but the limit is 16"));
}

TEST(Multigrid, SolvesSingularSystems) {
  // Small floating bodies beside a large one: each of them ends up in one or two aggregates.
  Entries islands = grid_entries(30);
  for (int island = 0; island < 300; ++island, islands.size += 9) {
    for (const auto &[place, value] : grid_entries(3).at)
      islands.at[{islands.size + place.first, islands.size + place.second}] = value;
  }
  const NullSpace constants;
  check(MatNullSpaceCreate(PETSC_COMM_SELF, PETSC_TRUE, 0, nullptr, constants.out()));
  for (const Entries &a : {floating(grid_entries(3)), floating(grid_entries(70)), floating(islands)}) {
    const Matrix matrix = a.matrix();
    EXPECT_LE(checked_iterations(Solve(matrix, cg)), 14) << a.size;
    check(MatSetNullSpace(matrix, constants));
    EXPECT_LE(checked_iterations(Solve(matrix, cg + " -pc_gpuamg_coarse_eq_limit 1")), 16) << a.size;
  }
}

TEST(Multigrid, DirichletRowsOfEveryStyleCostNoIterations) {
  constexpr int side = 60;
  const Entries free = floating(grid_entries(side, 4e9, -1e9));
  std::vector<PetscInt> edge(side);
  std::iota(edge.begin(), edge.end(), 0);
  const Matrix rows = free.matrix(), both = free.matrix();
  check(MatZeroRows(rows, side, edge.data(), 1, nullptr, nullptr));
  check(MatZeroRowsColumns(both, side, edge.data(), 1, nullptr, nullptr));
  Entries penalty = free;
  for (const PetscInt i : edge) penalty.at[{i, i}] = 1e30;
  Values solution = Random(1).values(free.size);
  std::fill_n(solution.begin(), side, 0);
  for (const Matrix &matrix : {rows, both, penalty.matrix()}) {
    const Outcome outcome = Solve(matrix, cg).solve(entries_of(matrix).times(solution));
    EXPECT_LT(relative_error(outcome.x, solution), 1e-7);
    EXPECT_LE(outcome.iterations, 14);
  }
}

TEST(Multigrid, ScaledRowsAndColumnsCostNoIterations) {
  const Entries a = grid_entries(50);
  Random random(1);
  Values wild(a.size);
  for (PetscScalar &scale : wild) scale = std::pow(10.0, 60 * random.real());
  const Values ones(a.size, 1), tiny(a.size, 1e-60), huge(a.size, 1e60);
  const PetscInt unscaled = iterations_when_scaled(a, ones, ones, "gpuamg");
  EXPECT_LE(unscaled, 10);
  for (const auto &[rows, columns] : {std::pair{tiny, tiny}, {huge, huge}, {wild, wild}, {wild, ones}}) {
    EXPECT_LE(iterations_when_scaled(a, rows, columns, "gpuamg"), unscaled + 1);
  }
}

TEST(Multigrid, NewValuesRunOnlyNumericKernelsUntilTheAggregatesNoLongerServe) {
  const auto pattern_work = [] { return event_count("GPUPCAnalysis") + event_count("GPUPCAggregate"); };
  for (const auto &[from, to, kept] :
       {std::tuple{1e-3, 1.5e-3, true}, {1.5e-3, 1e3, false}, {1e3, 1.0, false}, {1.0, 0.8, true}}) {
    const Entries a = anisotropic_grid(70, to);
    const PetscInt fresh = checked_iterations(Solve(a.matrix(), cg));
    for (const PCGPURefresh depth : {PC_GPU_REFRESH_AUTO, kept ? PC_GPU_REFRESH_TRANSFERS : PC_GPU_REFRESH_ALL}) {
      const Solve solve(anisotropic_grid(70, from).matrix(), cg);
      check(PCGPUSetRefresh(solve.pc, depth));
      checked_iterations(solve);
      a.insert_into(solve.matrix);
      const int before = pattern_work(), products = event_count("GPUPCGalerkin");
      const PetscInt iterations = checked_iterations(solve);
      // The shallowest refresh may lose a few iterations, as it saves the products.
      EXPECT_LE(iterations, event_count("GPUPCGalerkin") > products ? fresh + 1 : fresh + 3) << to;
      EXPECT_EQ(pattern_work() == before, kept) << to;
      EXPECT_THAT(solve.view(), HasSubstr(kept ? "has held for new values" : "built anew")) << to;
    }
  }
}

TEST(Multigrid, UsesFewerLevelsWhereMoreCannotBeMadeOrDoHarm) {
  Random random(1);
  Entries multipliers = tied_system(random, 24).a;
  multipliers.at[{multipliers.size - 1, multipliers.size - 1}] = 0;
  Entries wave{1000, 1, {}};
  for (int i = 0; i < wave.size; ++i) {
    wave.at[{i, i}] = 1.3;
    if (i > 0) wave.at[{i, i - 1}] = wave.at[{i - 1, i}] = -1;
  }
  for (const auto &[a, reason] : {std::pair{multipliers, "a diagonal block is singular"},
                                  {grid_entries(24, 4.5, 1), "no rows are strongly coupled"},
                                  {wave, "tried: 2 levels"}}) {
    const Solve solve(a.matrix(), "gpuamg");
    const Values x = random.values(a.size);
    EXPECT_LT(relative_error(solve.apply(x), Solve(a.matrix(), "gpuisai").apply(x)), 1e-6) << reason;
    EXPECT_EQ(solve.figure("multigrid_levels"), 1);
    EXPECT_THAT(solve.view(), AllOf(HasSubstr("chosen: gpuisai alone"), HasSubstr(reason)));
  }
}

TEST(Multigrid, AWellAndARandomGraphLeaveTheCoarseLevelsSparse) {
  Entries well = grid_entries(150);
  const int hub = well.size++;
  for (int i = 0; i < hub; i += 2) {
    well.at[{i, hub}] = well.at[{hub, i}] = -1e-3;
    well.at[{i, i}] += 1e-3;
    well.at[{hub, hub}] += 1e-3;
  }
  Entries graph = random_entries(1, 20000, 1, Symmetry::values, 4);
  for (auto &[place, value] : graph.at) value = -PetscAbsScalar(value);
  graph = floating(graph);
  graph.at[{0, 0}] += 1;
  for (const Entries &a : {well, graph}) {
    const Solve solve(a.matrix(), cg);
    EXPECT_LE(checked_iterations(solve), 15);
    EXPECT_GE(solve.figure("multigrid_levels"), 3);
    EXPECT_LT(solve.figure("operator_complexity"), 3.5);
  }
}

TEST(Multigrid, TheViewShowsTheHierarchyAndTheLogItsPhases) {
  const Solve solve(grid_entries(80).matrix(), cg);
  for (const char *event : {"GPUPCAggregate", "GPUPCProlongator", "GPUPCGalerkin", "GPUPCCoarseInv"}) {
    const int before = event_count(event);
    check(PCReset(solve.pc));
    check(PCSetOperators(solve.pc, solve.matrix, solve.matrix));
    check(PCSetUp(solve.pc));
    EXPECT_GT(event_count(event), before) << event;
  }
  EXPECT_THAT(solve.view(), AllOf(testing::ContainsRegex(" 0 +6400 +1 +31680 +[0-9.]+  isai, multicolor"),
                                  testing::ContainsRegex(" 2 +[0-9]+ +1 +[0-9]+ +[0-9.]+  dense inverse"),
                                  HasSubstr("operator complexity 1.")));
  const double rows = solve.figure("level_0_rows") + solve.figure("level_1_rows") + solve.figure("level_2_rows");
  EXPECT_DOUBLE_EQ(solve.figure("grid_complexity"), rows / 6400);
  EXPECT_THAT(error_of([&] { factors_of(solve); }), HasSubstr("has no factors"));
}

TEST(Multigrid, FunctionsAndOptionsSetTheSameThingsEvenAfterASetUp) {
  const Entries a = grid_entries(30);
  const Values x = Random(1).values(a.size);
  const Solve by_options(a.matrix(),
                         "gpuamg -pc_gpuamg_threshold 0.1 -pc_gpuamg_agg_nsmooths 2 -pc_gpuamg_coarse_eq_limit 5 "
                         "-pc_gpuamg_reuse_interpolation false -pc_gpuamg_levels 2 -pc_gpuamg_smoother ilu "
                         "-pc_gpuamg_coarse_smoother jacobi -pc_gpuamg_smoothing_steps 3");
  const Solve by_calls(a.matrix(), "gpuamg");
  by_calls.apply(x);
  PC pc = by_calls.pc;
  for (const PetscErrorCode code :
       {PCGPUAMGSetThreshold(pc, 0.1), PCGPUAMGSetNSmooths(pc, 2), PCGPUAMGSetCoarseEqLim(pc, 5),
        PCGPUAMGSetReuseInterpolation(pc, PETSC_FALSE), PCGPUAMGSetLevels(pc, 2),
        PCGPUAMGSetSmoother(pc, PC_GPUAMG_SMOOTHER_ILU), PCGPUAMGSetCoarseSmoother(pc, PC_GPUAMG_SMOOTHER_JACOBI),
        PCGPUAMGSetSmoothingSteps(pc, 3)}) {
    EXPECT_EQ(code, 0);
  }
  EXPECT_EQ(by_calls.apply(x), by_options.apply(x));
  EXPECT_EQ(by_calls.figure("multigrid_levels"), 2);
  EXPECT_THAT(by_calls.view(), AllOf(HasSubstr("  ilu, natural"), HasSubstr("  jacobi")));
  pc = by_options.pc;
  EXPECT_EQ(got(PCGPUAMGGetThreshold, pc), 0.1);
  EXPECT_EQ(got(PCGPUAMGGetNSmooths, pc), 2);
  EXPECT_EQ(got(PCGPUAMGGetCoarseEqLim, pc), 5);
  EXPECT_EQ(got(PCGPUAMGGetReuseInterpolation, pc), PETSC_FALSE);
  EXPECT_EQ(got(PCGPUAMGGetLevels, pc), 2);
  EXPECT_EQ(got(PCGPUAMGGetSmoother, pc), PC_GPUAMG_SMOOTHER_ILU);
  EXPECT_EQ(got(PCGPUAMGGetCoarseSmoother, pc), PC_GPUAMG_SMOOTHER_JACOBI);
  EXPECT_EQ(got(PCGPUAMGGetSmoothingSteps, pc), 3);
}

}  // namespace
