// Sizes and patterns that break preconditioners of this kind.
#include "problems.hpp"
#include "support.hpp"

namespace {

// A chain, with row `hub`, its column or both filled to `length` entries.
bench::System arrow(int size, int hub, int length, bool row, bool column) {
  std::vector<bench::Entry> entries;
  for (int i = 0; i < size; ++i) {
    entries.push_back({i, i, 4});
    if (i > 0) entries.insert(entries.end(), {{i, i - 1, -1}, {i - 1, i, -1}});
  }
  for (int k = 1; k < length; ++k) {
    const int other = hub == 0 ? k : hub - k;
    if (row) entries.push_back({hub, other, 1.0 / length});
    if (column) entries.push_back({other, hub, 1.0 / length});
  }
  return bench::assemble("arrow", size, entries);
}

TEST(HardShapes, OneLongRowOrColumnIsRightAndAddsLittleMemory) {
  for (const int length : {31, 32, 33, 65, 1000, 70000}) {
    const int size = std::max(length, 2000);
    const Values x = Random(1).values(size);
    for (const auto &[hub, row, column] :
         {std::tuple{size - 1, true, false}, {size - 1, false, true}, {size - 1, true, true}, {0, true, true}}) {
      SCOPED_TRACE(testing::Message() << length << " entries at " << hub << ", row " << row << ", column " << column);
      const bench::System system = arrow(size, hub, length, row, column);
      const Matrix matrix = bench::to_petsc(system);
      // PCILU itself takes quadratic time for a full first row, and the others' residual shows enough.
      if (hub > 0 || length <= 1000) {
        EXPECT_LT(relative_error(Solve(matrix, "gpuilu").apply(x), Solve(matrix, "ilu").apply(x)), 1e-12);
      }
      const Vector b = to_vector(matrix, x);
      check(MatMult(matrix, to_vector(matrix, x), b));
      for (const char *configuration :
           {"gpuilu", "gpuisai", "gpuisai -pc_gpuisai_power 1 -pc_factor_mat_ordering_type natural"}) {
        const Solve solve(matrix, configuration + std::string(" -ksp_type bcgs"));
        EXPECT_LT(relative_error(solve.solve(values_of(b)).x, x), 1e-8) << configuration;
        if (length >= 70000 || std::string(configuration) != "gpuisai") {  // a small matrix may afford a high power
          EXPECT_LT(solve.figure("device_bytes"), 12.0 * system.values.size() * (4 + sizeof(PetscScalar)))
              << configuration;
        }
      }
      EXPECT_LT(relative_error(Solve(matrix, "gpuilut -ksp_type bcgs").solve(values_of(b)).x, x), 1e-8);
      const Solve multigrid(matrix, "gpuamg -ksp_type bcgs");
      EXPECT_LT(relative_error(multigrid.solve(values_of(b)).x, x), 1e-8);
      EXPECT_LT(multigrid.figure("operator_complexity"), 2);
      if (length < 70000) continue;
      EXPECT_LT(relative_error(Solve(matrix, "gpuams -ksp_type bcgs").solve(values_of(b)).x, x), 1e-8);
      const Solve cpr(bench::to_petsc(system.with_block_size(2)), "gpucpr -ksp_type bcgs");
      EXPECT_LT(relative_error(cpr.solve(values_of(b)).x, x), 1e-8);
    }
  }
}

TEST(HardShapes, PatternsBeyondTheLimitsAreRefusedBeforeTheyAreAllocated) {
  // Eliminating a full first row and column joins all rows: 4.9e9 entries. So does a high power of the chain.
  const Matrix matrix = bench::to_petsc(arrow(70000, 0, 70000, true, true)),
               chain = bench::to_petsc(arrow(3000000, 0, 1, false, false));
  for (const auto &[a, configuration] :
       {std::pair{matrix, "gpuilu -pc_factor_levels 1"},
        {matrix, "gpuicc -pc_factor_levels 2"},
        {chain, "gpuisai -pc_factor_mat_ordering_type natural -pc_gpuisai_power 1000"}}) {
    const Solve solve(a, configuration);
    spy::log = {};
    const std::string error = error_of([&] { check(PCSetUp(solve.pc)); });
    EXPECT_GT(number_after(error, "needs about "), 2147483648.0) << error;
    EXPECT_LE(number_after(error, "the limit is "), 2147483647.0) << error;
    EXPECT_LT(spy::log.largest_allocation, 200e6);
  }
}

TEST(HardShapes, ASmallDeviceRefusesWhatDoesNotFitAndTheAutomaticPowerFits) {
  spy::Disguise small;
  small.memory = 12 << 20;
  const Disguised disguised(small);
  const Matrix matrix = grid_entries(100).matrix();
  const std::string natural = "gpuisai -pc_factor_mat_ordering_type natural";
  for (const std::string &configuration :
       {natural + " -pc_gpuisai_power 40", std::string("gpuilu -pc_factor_levels 60")}) {
    EXPECT_THAT(error_of([&] { check(PCSetUp(Solve(matrix, configuration).pc)); }),
                AllOf(HasSubstr("needs about"), HasSubstr("MiB free")));
  }
  EXPECT_GT(Solve(matrix, natural + " -ksp_type cg").solve(Values(10000, 1)).reason, 0);
  EXPECT_THAT(
      error_of([&] { check(PCSetUp(Solve(bench::to_petsc(bench::make_problem("poisson", 64)), "gpuilu").pc)); }),
      HasSubstr("bytes is needed, but the limit"));
}

TEST(HardShapes, ADeviceWithNoRoomForCoarseLevelsGetsGpuisai) {
  spy::Disguise small;
  small.memory = 12 << 20;
  const Disguised disguised(small);
  const Solve solve(grid_entries(100).matrix(),
                    "gpuamg -pc_gpuamg_coarse_eq_limit 4000 -pc_gpuamg_power 1 -ksp_type cg");
  checked_iterations(solve);
  EXPECT_THAT(solve.view(), HasSubstr("the device has no room for another"));
}

TEST(HardShapes, AMillionLevelsTakeAFewLaunches) {
  const Matrix matrix = bench::to_petsc(arrow(1000000, 0, 1, false, false));
  const Values x = Random(1).values(1000000), exact = Solve(matrix, "ilu").apply(x);
  for (const char *configuration : {"gpuilu", "gpuicc"}) {
    spy::log = {};
    const Solve solve(matrix, configuration);
    EXPECT_LT(relative_error(solve.apply(x), exact), 1e-12);
    EXPECT_THAT(solve.view(), HasSubstr("1000000 levels"));
    EXPECT_LT(spy::log.calls[spy::launch], 30);
  }
}

TEST(HardShapes, TinySizesAreRight) {
  for (const int block_size : {1, 3}) {
    for (const int rows : {0, 1, 63, 65}) {
      const Entries a = random_entries(1, rows, block_size, Symmetry::values);
      const Values x = Random(1).values(a.size);
      for (const std::string &configuration : all_configurations(block_size)) {
        const Outcome outcome = Solve(a.matrix(), configuration).solve(a.times(x));
        EXPECT_GT(outcome.reason, 0) << configuration << rows;
        EXPECT_LT(relative_error(outcome.x, x), 1e-8) << configuration << rows;
      }
      const std::string exact = "gpuisai -pc_factor_mat_ordering_type natural -pc_gpuisai_power 65";
      EXPECT_LT(relative_error(Solve(a.matrix(), exact).apply(x), Solve(a.matrix(), "ilu").apply(x)), 1e-6) << rows;
    }
  }
}

// Large enough for several threads, several staging slots, columns beyond 16-bit offsets, and waiting work-groups.
TEST(HardShapes, LargeMatricesEqualPcilu) {
  for (const auto &[name, size] :
       {std::pair{"convection", 60}, {"elasticity", 24}, {"unstructured", 36}, {"shuffled", 48}}) {
    const bench::System system = bench::make_problem(name, size);
    const Matrix matrix = bench::to_petsc(system);
    const Values x = Random(1).values(system.size());
    EXPECT_LT(relative_error(Solve(matrix, "gpuilu").apply(x), Solve(matrix, "ilu").apply(x)), 1e-12) << name;
    const std::string steps = "gpuisai -ksp_type bcgs -ksp_max_it 4 -pc_gpuisai_power 1";
    const Solve solve(matrix, steps);
    EXPECT_LT(relative_error(solve.solve(x).x, Solve(matrix, steps + " -pc_gpuisai_resident false").solve(x).x), 1e-10)
        << name;
    const double matrix_bytes =
        sizeof(PetscScalar) * system.values.size() + 4.0 * (system.column.size() + system.start.size());
    EXPECT_LT(solve.figure("device_bytes"), 3.5 * matrix_bytes) << name;
  }
}

TEST(HardShapes, ARowThatRepeatsAColumnIsNamed) {
  std::vector<PetscInt> start{0, 2, 4}, column{0, 1, 0, 1};
  Values values{4, 1, 1, 4};
  const Matrix sound = dense_entries(2, {4, 1, 1, 4}).matrix(), repeating;
  check(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, 2, 2, start.data(), column.data(), values.data(), repeating.out()));
  column[2] = column[3];  // afterwards, since a debug build of PETSc checks the order
  const Solve as_both(repeating, "gpuilu"), as_operator(sound, "gpuilu");
  check(KSPSetOperators(as_operator.ksp, repeating, sound));
  for (const Solve *solve : {&as_both, &as_operator}) {
    EXPECT_THAT(error_of([&] { solve->solve({1, 1}); }), HasSubstr("row 1 repeats a column"));
  }
}

}  // namespace
