// A PC's life inside a long simulation.
#include <malloc.h>

#include <set>

#include "support.hpp"

namespace {

using Change = std::function<void(Mat)>;

std::vector<std::pair<const char *, Change>> changes(int block_size) {
  const Entries first = random_entries(1, 30, block_size, Symmetry::values);
  return {{"new values", [=](Mat a) { first.scaled(Values(first.size, 2), Values(first.size, 1)).insert_into(a); }},
          {"MatScale", [](Mat a) { check(MatScale(a, 3)); }},
          {"MatShift", [](Mat a) { check(MatShift(a, 2)); }},
          {"MatZeroRowsColumns",
           [](Mat a) {
             const PetscInt row = 4;
             check(MatZeroRowsColumns(a, 1, &row, 5, nullptr, nullptr));
           }},
          {"more entries",
           [=](Mat a) {
             Entries{first.size, block_size, {{{0, first.size - 1}, 0.01}, {{first.size - 1, 0}, 0.01}}}.insert_into(a);
           }},
          {"another pattern of as many entries",
           [](Mat a) {
             const Entries now = entries_of(a);
             Entries reversed{now.size, now.block_size, {}};
             for (const auto &[place, value] : now.at)
               reversed.at[{now.size - 1 - place.first, now.size - 1 - place.second}] = value;
             Mat other = nullptr;
             check(MatDuplicate(reversed.matrix(), MAT_COPY_VALUES, &other));
             check(MatHeaderReplace(a, &other));
           }},
          {"MatZeroRows", [](Mat a) {
             const PetscInt row = 7;
             check(MatZeroRows(a, 1, &row, 5, nullptr, nullptr));
           }}};
}

TEST(Lifecycle, AfterEachChangeThePcEqualsAFreshOne) {
  for (const int block_size : {1, 3}) {
    for (const std::string &configuration : all_configurations(block_size)) {
      const Solve solve(random_entries(1, 30, block_size, Symmetry::values).matrix(), configuration);
      check(PCGPUAMGSetReuseInterpolation(solve.pc, PETSC_FALSE));
      const Values b = Random(1).values(30 * block_size);
      solve.solve(b);
      for (const auto &[name, change] : changes(block_size)) {
        change(solve.matrix);
        const Entries now = entries_of(solve.matrix);
        const Outcome outcome = solve.solve(b);
        if (!has_threshold(configuration)) {
          EXPECT_EQ(outcome.x, Solve(now.matrix(), configuration).solve(b).x) << configuration << ", " << name;
        }
        EXPECT_LT(relative_error(now.times(outcome.x), b), 1e-7) << configuration << ", " << name;
      }
      const Entries larger = random_entries(2, 45, block_size, Symmetry::values);
      const Matrix matrix = larger.matrix();
      const Values x = Random(1).values(larger.size);
      check(KSPReset(solve.ksp));
      check(KSPSetOperators(solve.ksp, matrix, matrix));
      if (has_type(configuration, PCGPUAMS)) give_arbitrary_mesh(solve.pc, matrix);
      EXPECT_LT(relative_error(solve.solve(to_vector(matrix, larger.times(x)), to_vector(matrix, x)).x, x), 1e-8)
          << configuration;
    }
  }
}

TEST(Lifecycle, AfterEachChangeKeptAggregatesAreAboutAsGoodAsFreshOnes) {
  for (const int block_size : {1, 3}) {
    for (const std::string &configuration : multilevel_configurations(block_size)) {
      const Solve solve(random_entries(1, 30, block_size, Symmetry::values).matrix(), configuration);
      // A shallower refresh keeps more than the aggregates, and may trade iterations for that.
      check(PCGPUSetRefresh(solve.pc, PC_GPU_REFRESH_TRANSFERS));
      checked_iterations(solve);
      for (const auto &[name, change] : changes(block_size)) {
        change(solve.matrix);
        const PetscInt fresh = checked_iterations(Solve(entries_of(solve.matrix).matrix(), configuration));
        EXPECT_LE(checked_iterations(solve), fresh + 1) << configuration << ", " << name;
      }
    }
  }
}

TEST(Lifecycle, AReusedPcEqualsPciluReusedAndMultipliesByTheNewMatrix) {
  for (const int block_size : {1, 3}) {
    const Entries a = random_entries(1, 30, block_size, Symmetry::values);
    const Values b = Random(1).values(a.size);
    const Solve ours(a.matrix(), "gpuilu -ksp_reuse_preconditioner"),
        petsc(a.matrix(), "ilu -ksp_reuse_preconditioner");
    ours.solve(b), petsc.solve(b);
    for (const auto &[name, change] : changes(block_size)) {
      change(ours.matrix), change(petsc.matrix);
      const Outcome outcome = ours.solve(b), expected = petsc.solve(b);
      EXPECT_EQ(outcome.iterations, expected.iterations) << name;
      EXPECT_LT(relative_error(outcome.x, expected.x), 1e-11) << name;
    }
  }
}

TEST(Lifecycle, TheOperatorMayDifferFromThePreconditioningMatrixAndChangeUnannounced) {
  const Entries p = random_entries(1, 20, 3), a = random_entries(2, 20, 3);
  const Values x = Random(1).values(a.size);
  const Solve solve(p.matrix(), "gpuisai");
  const Matrix op = a.matrix();
  check(KSPSetOperators(solve.ksp, op, solve.matrix));
  EXPECT_LT(relative_error(solve.solve(a.times(x)).x, x), 1e-8);
  PetscScalar *array = nullptr;
  check(MatSeqBAIJGetArray(op, &array));
  PetscScalar *kept = array;
  check(MatSeqBAIJRestoreArray(op, &array));
  solve.solve(x);
  kept[0] *= 2;
  EXPECT_LT(relative_error(solve.solve(entries_of(op).times(x)).x, x), 1e-8);
  EXPECT_THAT(solve.view(), HasSubstr("resident on the device"));
}

void expect_flat_memory(const Entries &a, const std::string &one, const std::string &other) {
  const Disguised fresh({});
  spy::log = {};
  const Values b(a.size, 1);
  const Solve first(a.matrix(), one + " -ksp_type cg -ksp_max_it 2"), second(a.matrix(), other + " -ksp_max_it 2");
  const auto step = [&] {
    for (const Solve *solve : {&first, &second}) {
      check(MatShift(solve->matrix, 1e-3));
      solve->solve(b);
    }
    spy::log.transfers.clear();
    return mallinfo2().uordblks;
  };
  std::size_t host_bytes = 0;
  for (int k = 0; k < 50; ++k) host_bytes = step();
  const std::size_t device_bytes = spy::live_bytes();
  const int analyses = event_count("GPUPCAnalysis");
  for (int k = 0; k < 1000; ++k) step();
  EXPECT_LT(step(), host_bytes + 200000);
  EXPECT_EQ(spy::live_bytes(), device_bytes);
  EXPECT_EQ(event_count("GPUPCAnalysis"), analyses);
  const std::set<std::string> programs(spy::log.builds.begin(), spy::log.builds.end());
  EXPECT_EQ(spy::log.builds.size(), programs.size()) << "no program is built twice";
  EXPECT_EQ(event_count("GPUPCBuild"), programs.size());
}

TEST(Lifecycle, AThousandSetUpsAndSolvesOfTwoPcsKeepMemoryFlat) {
  Entries a = grid_entries(6);
  expect_flat_memory(a, "gpuisai", "gpuilu");
  a.block_size = 2;
  // Otherwise so many solves would repay a further search.
  expect_flat_memory(a, "gpuamg -pc_gpuamg_expected_solves 4", "gpucpr -pc_gpucpr_expected_solves 4");
  expect_flat_memory(grid_entries(6), "gpuams", "gpujacobi");
}

TEST(Lifecycle, PetscMayBeInitializedAgainAndNothingStaysOnTheDevice) {
  const Entries a = grid_entries(6);
  const Values b = Random(1).values(a.size), first = Solve(a.matrix(), "gpuisai").solve(b).x;
  const Disguised restarted({});
  EXPECT_EQ(spy::live_bytes(), 0);
  EXPECT_EQ(Solve(a.matrix(), "gpuisai").solve(b).x, first);
}

TEST(Lifecycle, TenRunsGiveTheSameBits) {
  const Entries a = random_entries(1, 3000, 3, Symmetry::values, 2);
  const Matrix matrix = a.matrix();
  const Values b = Random(1).values(a.size);
  for (const std::string &configuration : all_configurations(3)) {
    const std::string options = configuration + " -ksp_type bcgs -ksp_max_it 4";
    const Solve kept(matrix, options);
    const Values first = kept.solve(b).x;
    for (int run = 1; run < 10; ++run)
      EXPECT_EQ((run % 3 ? kept : Solve(matrix, options)).solve(b).x, first) << configuration;
  }
}

TEST(Lifecycle, OnlyTheKernelsOfTheChosenMethodAreBuilt) {
  const auto built_for = [](const std::string &configuration) {
    const Disguised fresh({});
    spy::log = {};
    Solve(grid_entries(6).matrix(), configuration).solve(Values(36, 1));
    return testing::PrintToString(spy::log.builds);
  };
  EXPECT_THAT(built_for("gpujacobi"), AllOf(HasSubstr("precond/jacobi.cl"), Not(HasSubstr("ilu/"))));
  EXPECT_THAT(
      built_for("gpuilu -pc_gpuilu_resident false"),
      AllOf(HasSubstr("level_solver.cl"), Not(testing::ContainsRegex("isai|tiles|chow|shifts|jacobi|slic|vector"))));
  EXPECT_THAT(built_for("gpuisai -pc_gpuisai_power 1 -pc_factor_mat_ordering_type multicolor"),
              AllOf(HasSubstr("isai.cl"), Not(testing::ContainsRegex("level_solver|tiles|chow|jacobi"))));
}

TEST(Lifecycle, ChangingHowFactorsAreAppliedKeepsTheirAnalysis) {
  const Entries a = random_entries(1, 60, 1, Symmetry::pattern);
  const Values x = Random(1).values(a.size);
  const auto expect_kept = [&](const std::string &configuration, PetscErrorCode (*setter)(PC, PetscInt)) {
    const Solve solve(a.matrix(), configuration + " 2"), fresh(a.matrix(), configuration + " 3");
    const Values first = solve.apply(x), expected = fresh.apply(x);
    check(setter(solve.pc, 3));
    EXPECT_EQ(solve.apply(x), expected) << configuration;
    const int analyses = event_count("GPUPCAnalysis");
    check(setter(solve.pc, 2));
    EXPECT_EQ(solve.apply(x), first) << configuration;
    return event_count("GPUPCAnalysis") - analyses;
  };
  EXPECT_EQ(expect_kept("gpuilu -pc_gpuilu_solve_sweeps", PCGPUSetSolveSweeps), 0);
  EXPECT_EQ(expect_kept("gpuisai -pc_gpuisai_power 1 -pc_gpuisai_relaxations", PCGPUSetRelaxations), 0);
  EXPECT_EQ(expect_kept("gpuisai -pc_gpuisai_power", PCGPUSetPower), 2) << "only the slicing of the two inverses";
}

}  // namespace
