// New values through PETSc's interface. core/refresh_test.cpp checks the steering, and false_start_test.cpp a solve
// that starts again.
#include "problems.hpp"
#include "support.hpp"
#include "weak_systems.hpp"

namespace {

Entries problem(const char *name, int size, double contrast) {
  return entries_of(bench::make_problem(name, size, {contrast}));
}

constexpr int side = 40;

// Earthed along the first row of cells.
Entries earthed(const std::vector<double> &conductivity) {
  Entries a = cell_entries(conductivity, side);
  for (int i = 0; i < side; ++i) a.at[{i, i}] += 1;
  return a;
}

double error_of_solve(const Solve &solve, const Entries &a) {
  const Values ones(a.size, 1);
  const Outcome outcome = solve.solve(a.times(ones));
  EXPECT_GT(outcome.reason, 0);
  return relative_error(outcome.x, ones);
}

TEST(Refresh, EachDepthRenewsItsPartsAndNoOthers) {
  const std::array events{"GPUPCFactor", "GPUPCGalerkin", "GPUPCProlongator", "GPUPCAggregate"};
  const std::array depths{"smoother", "galerkin", "transfers", "all"};
  for (const auto &[type, name] :
       {std::pair<std::string, const char *>{"gpuamg", "poisson"}, {"gpucpr", "reservoir"}}) {
    for (int depth = 1; depth <= 4; ++depth) {
      SCOPED_TRACE(type + " " + depths.at(depth - 1));
      const Solve solve(problem(name, 10, 1).matrix(),
                        type + " -ksp_pc_side right " + own_option(type, "refresh ") + depths.at(depth - 1));
      EXPECT_EQ(got(PCGPUGetRefresh, solve.pc), depth);
      const PetscInt first = checked_iterations(solve);
      std::array<int, 4> before{};
      std::transform(events.begin(), events.end(), before.begin(), event_count);
      problem(name, 10, 1.5).insert_into(solve.matrix);
      EXPECT_LE(checked_iterations(solve), first + 3);
      EXPECT_EQ(solve.figure("refresh_depth"), depth);
      for (int part = 0; part < 4; ++part) EXPECT_EQ(event_count(events.at(part)) > before.at(part), part < depth);
    }
  }
}

TEST(Refresh, OneLevelTellsWhetherItKeptItsChoice) {
  const Entries a = problem("poisson", 8, 1);
  for (const std::string options : {"gpuisai", "gpuisai -pc_gpuisai_multigrid_fallback false", "gpuilut"}) {
    const Solve solve(a.matrix(), options);
    EXPECT_EQ(solve.figure("refresh_depth"), 4) << options;
    check(MatScale(solve.matrix, 2));
    EXPECT_EQ(solve.figure("refresh_depth"), 3) << options;
    check(MatScale(solve.matrix, -1));
    EXPECT_EQ(solve.figure("refresh_depth"), 4) << options;
  }
}

TEST(Refresh, CoarseMatricesFromOldTransfersFollowAScaling) {
  const Solve solve(grid_entries(side).matrix(),
                    "gpuamg -pc_gpuamg_smoother ilu -pc_gpuamg_coarse_eq_limit 400 -pc_gpuamg_refresh galerkin");
  const Values x = Random(1).values(side * side);
  Values expected = solve.apply(x);
  ASSERT_EQ(solve.figure("multigrid_levels"), 2);
  for (PetscScalar &entry : expected) entry /= 4;
  check(MatScale(solve.matrix, 4));
  EXPECT_LT(relative_error(solve.apply(x), expected), 1e-13);
}

// With the first damping, the cycle would lose its definiteness.
TEST(Refresh, TheDampingFollowsTheValuesAtTheShallowestDepth) {
  const auto damping = [](const Solve &solve) { return number_after(solve.view(), "damped by "); };
  const std::string options = "gpuamg -ksp_type cg -pc_gpuamg_smoother isai -pc_gpuamg_refresh smoother";
  const Solve solve(problem("tetrahedra", 8, 1).matrix(), options);
  checked_iterations(solve);
  const double first = damping(solve);
  for (const double contrast : {3, 10, 30, 100}) {
    problem("tetrahedra", 8, contrast).insert_into(solve.matrix);
    checked_iterations(solve);
  }
  const Solve fresh(solve.matrix, options);
  checked_iterations(fresh);
  EXPECT_LT(damping(solve), 0.9 * first);
  EXPECT_NEAR(damping(solve), damping(fresh), 0.15 * damping(fresh));
}

TEST(Refresh, AGrowingCoefficientIsMostlyShallowAndCostsFewIterations) {
  for (const auto &[type, name] : {std::pair<std::string, const char *>{"gpuamg -ksp_type cg", "poisson"},
                                   {"gpucpr -ksp_pc_side right", "reservoir"}}) {
    const Solve solve(problem(name, 12, 1).matrix(), type);
    checked_iterations(solve);
    int shallow = 0;
    for (int step = 1; step <= 8; ++step) {
      const Entries a = problem(name, 12, std::pow(1.4, step));
      a.insert_into(solve.matrix);
      EXPECT_LE(checked_iterations(solve), 1.6 * checked_iterations(Solve(a.matrix(), type)) + 1) << name << step;
      shallow += solve.figure("refresh_depth") <= 2;
    }
    EXPECT_GE(shallow, 6) << name;
    EXPECT_EQ(solve.figure("false_starts"), 0) << name;
  }
}

TEST(Refresh, ASymmetryThatComesAndGoesWithRoundingCostsOneRebuild) {
  Entries a = grid_entries(side);
  const Solve solve(a.matrix(), "gpuamg");
  checked_iterations(solve);
  for (int step = 0; step < 4; ++step) {
    a.at[{0, 1}] = step % 2 == 0 ? -1 - 1e-11 : -1;
    a.insert_into(solve.matrix);
    checked_iterations(solve);
    EXPECT_EQ(solve.figure("refresh_depth"), step == 0 ? 4 : 1);
  }
}

TEST(Refresh, AWallThatAllButSealsARegionGivesNewAggregates) {
  for (const double leak : {1e-5, 1e-9}) {
    std::vector<double> conductivity(std::size_t{side} * side, 1);
    const Solve solve(earthed(conductivity).matrix(), "gpuamg -ksp_rtol 1e-5");
    EXPECT_LT(error_of_solve(solve, earthed(conductivity)), 1e-3);
    for (int i = 0; i < side * side; ++i) {
      if (std::max(std::abs(i % side - 20), std::abs(i / side - 20)) == 6) conductivity[i] = leak;
    }
    earthed(conductivity).insert_into(solve.matrix);
    EXPECT_LT(error_of_solve(solve, earthed(conductivity)), 1e-3) << leak;
    EXPECT_THAT(solve.view(), HasSubstr("couplings have all but vanished"));
  }
}

// Patches of random conductivity, or of rows that are held, on a ground that may be all but lost.
Entries random_medium(Random &random) {
  std::vector<double> conductivity(std::size_t{side} * side, 1);
  std::vector<bool> is_held(conductivity.size());
  for (int patch = random.below(3); patch > 0; --patch) {
    const int x = 8 + 8 * random.below(4), y = 12 + 10 * random.below(3), radius = 3 + random.below(2),
              kind = random.below(4);
    const double contrast = random.between_powers_of_ten(-8, 8);
    for (int i = 0; i < side * side; ++i) {
      const int distance = std::max(std::abs(i % side - x), std::abs(i / side - y));
      if (kind == 0 ? distance == radius : distance <= radius) conductivity[i] = contrast;
      if (kind == 1 && distance <= radius) is_held[i] = true;
    }
  }
  Entries a = cell_entries(conductivity, side);
  const double ground = random.below(2) == 0 ? 1 : random.between_powers_of_ten(-8, 0);
  for (int i = 0; i < side; ++i) a.at[{i, i}] += ground;
  for (auto &[place, value] : a.at) {
    if (is_held[place.first] || is_held[place.second]) value = place.first == place.second ? 1 : 0;
  }
  return a;
}

TEST(Refresh, NoHistoryOfValuesMakesASolveEndEarlyAndWrong) {
  const std::string options = "gpuamg -ksp_rtol 1e-5";
  const int seeds = std::max(3, number_from_environment("GPUPC_CASES", 0) / 100);
  for (int seed = 0; seed < seeds; ++seed) {
    Random random(seed);
    const Solve solve(random_medium(random).matrix(), options);
    for (int step = 0; step < 8; ++step) {
      const Entries a = random_medium(random);
      a.insert_into(solve.matrix);
      const double of_new_pc = error_of_solve(Solve(a.matrix(), options), a);
      EXPECT_LT(error_of_solve(solve, a), std::max(1e-2, 10 * of_new_pc)) << "seed " << seed << ", step " << step;
    }
  }
}

TEST(Refresh, AnEntryOfAnElementMatrixMayPassThroughZero) {
  Entries a = problem("tetrahedra", 7, 1);
  const Solve solve(a.matrix(), "gpuamg -ksp_type cg");
  checked_iterations(solve);
  const int node = a.size / 6, neighbour = std::prev(a.at.lower_bound({3 * node + 1, 0}))->first.second / 3;
  for (int e = 0; e < 9; ++e)
    a.at[{3 * node + e % 3, 3 * neighbour + e / 3}] = a.at[{3 * neighbour + e / 3, 3 * node + e % 3}] = 0;
  a.insert_into(solve.matrix);
  EXPECT_LT(solve.figure("refresh_depth"), 4);
}

TEST(Refresh, AChangeOfSignOrNewDirichletRowsCostNoWrongSolve) {
  const Entries plain = earthed(std::vector<double>(std::size_t{side} * side, 1));
  const auto with_fixed_rows = [&](bool clears_columns) {
    const auto is_fixed = [](int i) { return i % 7 == 3 && i / side % 5 == 2; };
    Entries a = plain;
    for (auto &[place, value] : a.at) {
      const auto [i, j] = place;
      if (is_fixed(i) || (clears_columns && is_fixed(j))) value = i == j ? 1e6 : 0;
    }
    return a;
  };
  const Entries negated = plain.scaled(Values(plain.size, -1), Values(plain.size, 1));
  for (const std::string type : {"gpuamg", "gpuisai", "gpuilut"}) {
    for (const Entries &a :
         {negated, with_fixed_rows(/*clears_columns=*/true), with_fixed_rows(/*clears_columns=*/false)}) {
      const Solve solve(plain.matrix(), type + " -ksp_rtol 1e-8");
      for (const Entries &now : {plain, a, plain}) {
        now.insert_into(solve.matrix);
        EXPECT_LT(error_of_solve(solve, now), 1e-5) << type;
        EXPECT_LE(checked_iterations(solve), 2 * checked_iterations(Solve(now.matrix(), type)) + 2) << type;
      }
    }
  }
}

TEST(Refresh, WithoutRoomForTheTransfersItGoesDeeper) {
  const auto depth_after_drift = [](double *held) {
    const Solve solve(grid_entries(100).matrix(), "gpuamg -pc_gpuamg_refresh galerkin -pc_gpuamg_smoother isai");
    checked_iterations(solve);
    check(MatScale(solve.matrix, 2));
    EXPECT_LT(checked_iterations(solve), 15);
    if (held) *held = solve.figure("device_bytes");
    return solve.figure("refresh_depth");
  };
  double held = 0;
  EXPECT_EQ(depth_after_drift(&held), 2);
  spy::Disguise small;
  small.memory = static_cast<std::size_t>(1.9 * held);
  const Disguised disguised(small);
  EXPECT_EQ(depth_after_drift(nullptr), 3);
}

TEST(Refresh, KeepsUnderEightTimesTheMatrixOfALargeProblem) {
  const bench::System system = bench::make_problem("convection", 52);
  const double bytes = static_cast<double>(system.values.size() * (sizeof(PetscScalar) + 4)) + 4.0 * system.size();
  const Solve solve(bench::to_petsc(system), "gpuamg -ksp_type bcgs");
  for (const double scale : {1.0, 4.0, 1.1, 4.0}) {
    check(MatScale(solve.matrix, scale));
    checked_iterations(solve);
    EXPECT_LT(solve.figure("device_bytes"), 8 * bytes);
  }
}

// PETSc is not told of a column that is written in its own arrays.
TEST(Refresh, APatternThatChangedUnnotedIsFound) {
  std::vector<PetscInt> start{0, 2, 3, 4}, column{0, 1, 1, 2};
  Values values{2, 1, 3, 4};
  const Matrix matrix;
  check(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, 3, 3, start.data(), column.data(), values.data(), matrix.out()));
  const Solve solve(matrix, "gpuilu");
  EXPECT_LT(relative_error(solve.apply({3, 3, 4}), {1, 1, 1}), 1e-15);
  column[1] = 2;
  check(MatScale(matrix, 2));
  EXPECT_LT(relative_error(solve.apply({4, 6, 0}), {1, 1, 0}), 1e-15);
}

}  // namespace
