// Odd devices, absent ones, and OpenCL calls that fail.
#include <cfenv>

#include "problems.hpp"
#include "support.hpp"

namespace {

std::string set_up_error(const std::string &configuration) {
  const Solve solve(grid_entries(3).matrix(), configuration);
  std::string error = error_of([&] { check(PCSetUp(solve.pc)); });
  EXPECT_THAT(solve.view(), HasSubstr("factors: "));
  EXPECT_EQ(KSPDestroy(solve.ksp.out()), 0);
  return error;
}

TEST(Devices, NoPlatformSaysWhatToInstall) {
  spy::Disguise none;
  none.no_platform = true;
  const Disguised disguised(none);
  EXPECT_THAT(set_up_error("gpuisai"), AllOf(HasSubstr("No OpenCL platform"), HasSubstr("pocl-opencl-icd")));
}

TEST(Devices, OneWithoutDoublePrecisionIsRefusedWithTheList) {
  spy::Disguise weak;
  weak.no_double = true;
  const Disguised disguised(weak);
  EXPECT_THAT(set_up_error("gpuilu"),
              AllOf(HasSubstr("has no double precision"), HasSubstr("The devices are:\n  0: ")));
}

TEST(Devices, AreChosenByIndexOrNameAndABadRequestListsThem) {
  for (const std::string request : {"99", "abacus", "-1"}) {
    EXPECT_THAT(set_up_error("gpuicc -gpupc_device " + request),
                AllOf(HasSubstr("No device fits -gpupc_device " + request), HasSubstr("The devices are:\n  0: ")));
  }
  const auto device_line = [](const std::string &request) {
    const Solve solve(grid_entries(3).matrix(), "gpuilu -gpupc_device " + request);
    check(PCSetUp(solve.pc));
    const std::string rest = solve.view().substr(solve.view().find("device: ") + 8);
    return rest.substr(0, rest.find('\n'));
  };
  const std::string first = device_line("0");
  EXPECT_EQ(device_line(first.substr(0, 5)), first);
}

TEST(Devices, OneContextIsMadeBesideTheProgramAndServesAllItsPcs) {
  const Disguised restarted({});
  spy::log = {};
  for (const char *type : {"gpuisai", "gpuamg"}) checked_iterations(Solve(grid_entries(8).matrix(), type));
  EXPECT_EQ(spy::log.contexts_on_other_threads, 1);
  EXPECT_EQ(spy::log.contexts_on_main_thread, 0);
}

TEST(Devices, AContextThatNoPcTookEndsWithPetsc) {
  spy::log = {};
  {
    const Disguised restarted({});
    const Solve never_set_up(grid_entries(8).matrix(), "gpuisai");
  }
  EXPECT_EQ(spy::log.contexts_on_other_threads, 1);
  checked_iterations(Solve(grid_entries(8).matrix(), "gpuisai"));
  EXPECT_EQ(spy::log.contexts_on_other_threads, 2);
}

std::vector<Values> answers() {
  std::vector<Values> results;
  for (const int block_size : {1, 3}) {
    const Entries a = random_entries(1, 150 / block_size, block_size, Symmetry::values, 20);
    const Values b = Random(1).values(a.size);
    for (const std::string &configuration : all_configurations(block_size))
      results.push_back(Solve(a.matrix(), configuration + " -ksp_max_it 3").solve(b).x);
  }
  return results;
}

TEST(Devices, SmallWorkGroupsGiveTheSameAnswers) {
  const std::vector<Values> expected = answers();
  for (const std::size_t size : {64, 1}) {
    spy::Disguise narrow;
    narrow.group_size = size;
    const Disguised disguised(narrow);
    const std::vector<Values> results = answers();
    for (std::size_t k = 0; k < results.size(); ++k)
      EXPECT_LT(relative_error(results[k], expected[k]), 1e-10) << size << " " << k;
  }
}

// With many compute units each work-group has one chunk, and even a CPU gets through. With few, a CPU's groups
// wait in vain, and the solve is done again by level. So it is on a GPU with more groups than it can hold.
TEST(Devices, SolvesThatWaitOnOtherWorkGroupsAreRightWhetherOrNotTheyProgress) {
  for (const unsigned units : {100000U, 1U}) {
    spy::Disguise gpu;
    gpu.nvidia_gpu = true;
    gpu.compute_units = units;
    const Disguised disguised(gpu);
    for (const auto &[name, size] : {std::pair{"convection", 44}, {"elasticity", 17}}) {
      const bench::System system = bench::make_problem(name, size);
      const Matrix matrix = bench::to_petsc(system);
      Values x = Random(1).values(system.size());
      const Solve solve(matrix, "gpuilu");
      const Values expected = Solve(matrix, "ilu").apply(x);
      for (int round = 0; round < 3; ++round)
        EXPECT_LT(relative_error(solve.apply(x), expected), 1e-12) << name << units;
      // The very bits that mark an entry as not yet solved.
      std::fill_n(reinterpret_cast<unsigned char *>(x.data()), sizeof(PetscScalar), 0xFF);
      EXPECT_TRUE(PetscIsNanScalar(solve.apply(x).back()));
    }
  }
}

// 12,000 groups, many with a second chunk: no device runs so many at once.
TEST(Devices, AOneLaunchSolveThatDoesNotFitGivesWayAndTheViewSaysSo) {
  spy::Disguise gpu;
  gpu.nvidia_gpu = true;
  gpu.compute_units = 1000;
  const Disguised disguised(gpu);
  const bench::System system = bench::make_problem("convection", 84);
  const Matrix matrix = bench::to_petsc(system);
  const Values x = Random(1).values(system.size()), expected = Solve(matrix, "ilu").apply(x);
  const Solve solve(matrix, "gpuilu");
  EXPECT_EQ(solve.figure("one_launch"), 1);
  EXPECT_THAT(solve.view(), HasSubstr("all levels in one launch"));
  for (int round = 0; round < 2; ++round) EXPECT_LT(relative_error(solve.apply(x), expected), 1e-12);
  EXPECT_EQ(solve.figure("one_launch_gave_way"), 1);
  EXPECT_THAT(solve.view(), HasSubstr("the one-launch solve gave way"));
}

// These take the most local memory, and have more chunks than a GPU has room for groups.
TEST(Devices, OneLaunchSolvesOfLargeBlocksAndSeveralColumnsFitOnTheDevice) {
  for (const int block_size : {4, 8}) {
    const bench::System system = bench::make_problem("poisson", 64).with_block_size(block_size);
    const Solve solve(bench::to_petsc(system), "gpuilu");
    Values x = Random(1).values(2 * system.size()), y(x.size());
    const Matrix input, output;
    check(MatCreateSeqDense(PETSC_COMM_SELF, system.size(), 2, x.data(), input.out()));
    check(MatCreateSeqDense(PETSC_COMM_SELF, system.size(), 2, y.data(), output.out()));
    check(PCMatApply(solve.pc, input, output));
    x.resize(system.size());
    y.resize(system.size());
    EXPECT_LT(relative_error(y, solve.apply(x)), 1e-13);
    EXPECT_EQ(solve.figure("one_launch_gave_way"), 0) << block_size;
  }
}

TEST(Devices, OneWithoutACompilerIsRefusedWithTheList) {
  spy::Disguise mute;
  mute.no_compiler = true;
  const Disguised disguised(mute);
  EXPECT_THAT(set_up_error("gpuilu"), AllOf(HasSubstr("has no compiler"), HasSubstr("-gpupc_device")));
}

TEST(Devices, PrivateMemoryThatDoesNotFitIsRefused) {
  spy::Disguise small;
  small.nvidia_gpu = true;
  small.compute_units = 100;
  small.memory = std::size_t{4} << 30;
  small.private_memory_per_scalar = 27000;
  const Disguised disguised(small);
  EXPECT_THAT(set_up_error("gpuilu"), HasSubstr("need 5273 MiB of private memory"));
}

TEST(Devices, DriversNeverRunWithFloatingPointTraps) {
  const Disguised fresh({});
  const Solve solve(grid_entries(5).matrix(), "gpuisai -ksp_type cg");
  spy::log = {};
  constexpr int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
  if (feenableexcept(traps) < 0) GTEST_SKIP() << "this processor has no traps";
  const Outcome outcome = solve.solve(Values(25, 1));
  EXPECT_EQ(fedisableexcept(traps), traps);
  EXPECT_GT(outcome.reason, 0);
  EXPECT_GT(spy::log.calls[spy::build], 0);
  EXPECT_EQ(spy::log.calls_with_traps, 0);
}

// Returns whether the n-th call of that kind was reached.
bool survives_fault(spy::Call kind, long n, const std::string &configuration) {
  SCOPED_TRACE(testing::Message() << configuration << ": call " << n << " of kind " << kind);
  const Entries a = random_entries(1, 12, 3, Symmetry::values);
  const Values solution = Random(1).values(a.size), rhs = a.times(solution);
  const Matrix matrix = a.matrix(has_type(configuration, PCGPUAMS) ? MATAIJ : MATBAIJ);
  const Vector b = to_vector(matrix, rhs), x = to_vector(matrix, Values(a.size));
  const std::size_t device_bytes = spy::live_bytes();
  bool fired = false;
  {
    const Solve solve(matrix, configuration + " -ksp_max_it 2");
    spy::fail(kind, n);
    const std::string error = error_of([&] {
      solve.solve(b, x);
      check(MatScale(matrix, -1)), check(MatScale(matrix, -1));
      solve.solve(b, x);
      check(PCApplyTranspose(solve.pc, b, x));
    });
    fired = spy::fault_fired();
    spy::fail(kind, 0);
    const bool did_without = kind == spy::allocation && error.empty() && fired;
    EXPECT_EQ(error.empty(), !fired || did_without);
    if (did_without) {
      EXPECT_THAT(solve.view(), HasSubstr("no room"));
    } else if (fired) {
      EXPECT_THAT(error, kind == spy::build ? testing::Matcher<std::string>(HasSubstr("undeclared_name"))
                                            : HasSubstr("OpenCL error"));
    }
    EXPECT_EQ(relative_error(entries_of(matrix), a), 0);
    EXPECT_EQ(values_of(b), rhs);
    for (const PetscScalar value : values_of(x)) EXPECT_TRUE(std::isfinite(PetscAbsScalar(value)));
    if (n % 2 == 0) {
      EXPECT_LT(relative_error(Solve(matrix, "ilu").solve(b, x).x, solution), 1e-8);
    } else {  // the PC that failed works again too
      check(KSPSetTolerances(solve.ksp, 1e-10, 0, 1e5, 100));
      check(KSPSetType(solve.ksp, KSPCGS));
      EXPECT_LT(relative_error(solve.solve(b, x).x, solution), 1e-8);
    }
  }
  if (kind != spy::build) {
    EXPECT_EQ(spy::live_bytes(), device_bytes);
  }
  return fired;
}

TEST(Faults, EachFailedCallIsAnErrorThatLosesNothing) {
  open_device();
  for (const std::string configuration :
       {"gpuisai -ksp_type bcgs", "gpuicc -pc_gpuicc_sweeps 2 -ksp_type gmres", "gpujacobi -ksp_type bcgs",
        "gpuilu -pc_gpuilu_solve_sweeps 1 -pc_gpuilu_tile 16 -pc_gpuilu_resident false"}) {
    for (const spy::Call kind : {spy::allocation, spy::launch, spy::read, spy::write}) {
      long n = 1;
      while (survives_fault(kind, n, configuration) && !HasFailure()) ++n;
      EXPECT_GT(n, 5);
    }
  }
}

// For types that make many more calls, most of them in loops. An odd stride keeps both ways of recovering.
void expect_survives_faults(const std::string &configuration, const std::map<spy::Call, long> &strides) {
  open_device();
  for (const auto &[kind, stride] : strides) {
    long n = 1;
    while (survives_fault(kind, n, configuration + " -ksp_type bcgs") && !testing::Test::HasFailure()) n += stride;
    EXPECT_GT(n, 20);
  }
}

TEST(Faults, SoItIsOnSeveralLevels) {
  for (const std::string &configuration : multilevel_configurations(3))
    expect_survives_faults(configuration, {{spy::allocation, 3}, {spy::launch, 11}, {spy::read, 3}, {spy::write, 1}});
}

// It has two hierarchies, and so longer strides.
TEST(Faults, SoItIsInAuxiliarySpaces) {
  expect_survives_faults(deep_ams, {{spy::allocation, 7}, {spy::launch, 37}, {spy::read, 5}, {spy::write, 1}});
}

TEST(Faults, AFailedBuildShowsItsLog) {
  for (const long n : {1, 2, 3}) {
    const Disguised fresh({});
    EXPECT_EQ(spy::live_bytes(), 0);
    EXPECT_TRUE(survives_fault(spy::build, n, "gpuilu -ksp_type bcgs"));
  }
}

}  // namespace
