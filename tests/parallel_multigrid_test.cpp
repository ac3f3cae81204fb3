// gpuamg and gpucpr on several ranks. No test may stop early on one rank, so none uses ASSERT.
#include <petsc/private/petscimpl.h>

#include <numeric>

#include "hard_systems.hpp"
#include "problems.hpp"
#include "support.hpp"

namespace {

const std::string cg = " -ksp_type cg -ksp_norm_type unpreconditioned";
const std::string bcgs = " -ksp_type bcgs -ksp_pc_side right";
const std::string gmres = " -ksp_type gmres -ksp_pc_side right";
// Such that the coarse levels of small matrices lie on several ranks too.
const std::string deep_amg = "gpuamg -pc_gpuamg_coarse_eq_limit 12 -pc_gpuamg_process_eq_limit 0";
const std::string deep_cpr = "gpucpr -pressure_pc_gpuamg_coarse_eq_limit 12 -pressure_pc_gpuamg_process_eq_limit 0";
// Without the search for inverses, which takes long on reservoirs.
const std::array both_methods{deep_amg + " -pc_gpuamg_smoother isai -pc_gpuamg_power 1",
                              deep_cpr + " -pc_gpucpr_power 1"};

// With the rigid-body modes, if the system has coordinates.
PetscInt iterations_on(const Matrix &matrix, bench::System system, const std::string &configuration) {
  const Solve solve(matrix, configuration);
  PetscInt first = 0, end = 0;
  check(MatGetOwnershipRange(matrix, &first, &end));
  if (!system.coordinates.empty()) {
    check(PCSetCoordinates(solve.pc, 3, (end - first) / 3, end > first ? &system.coordinates[first] : nullptr));
  }
  const PetscInt count = checked_iterations(solve);
  EXPECT_GE(solve.figure("multigrid_levels"), 2);
  return count;
}

void expect_about_the_count_of_one_rank(const bench::System &system, const std::vector<std::string> &configurations) {
  const Entries a = entries_of(system);
  for (const std::string &configuration : configurations) {
    const PetscInt alone = iterations_on(a.matrix(), system, configuration);
    for (MatType type : {MATAIJ, MATBAIJ}) {
      SCOPED_TRACE(testing::Message() << system.name << ", " << type << ", " << configuration);
      EXPECT_LE(iterations_on(spread(a, type), system, configuration), 1.25 * alone + 1);
    }
  }
}

TEST(ParallelCounts, ScalarProblemsTakeAboutTheIterationsOfOneRank) {
  expect_about_the_count_of_one_rank(bench::make_problem("poisson", 20), {"gpuamg" + cg, deep_amg + cg});
  expect_about_the_count_of_one_rank(bench::make_problem("convection", 20), {"gpuamg" + gmres, deep_amg + gmres});
}

TEST(ParallelCounts, SoDoesElasticityWithItsRigidBodyModes) {
  expect_about_the_count_of_one_rank(bench::make_problem("elasticity", 12), {"gpuamg" + cg, deep_amg + cg});
}

TEST(ParallelCounts, SoDoesAReservoirWithGpucpr) {
  expect_about_the_count_of_one_rank(bench::make_problem("reservoir", 14), {"gpucpr" + gmres, deep_cpr + gmres});
}

TEST(ParallelMultigrid, RanksMayBeEmpty) {
  const bench::System system = bench::make_problem("elasticity", 8);
  const Entries a = entries_of(system);
  const int rank = PetscGlobalRank, last = PetscGlobalSize - 1;
  const PetscInt alone = iterations_on(a.matrix(), system, deep_amg + cg), share = a.size / 3 / last * 3;
  const PetscInt all_on_the_last = rank == last ? a.size : 0;
  const PetscInt none_on_the_first = rank == 0 ? 0 : rank < last ? share : a.size - share * (last - 1);
  for (const PetscInt rows : {all_on_the_last, none_on_the_first}) {
    EXPECT_LE(iterations_on(spread(a, MATBAIJ, rows), system, deep_amg + cg), 1.25 * alone + 1);
  }
}

TEST(ParallelMultigrid, WithAllRowsOnOneRankItIsTheSerialPreconditioner) {
  const Entries a = problem_entries("reservoir", 6);
  const Values x = Random(1).values(a.size);
  for (const std::string &configuration : both_methods) {
    const Values expected = Solve(a.matrix(), configuration).apply(x);
    EXPECT_LT(
        relative_error(Solve(spread(a, MATBAIJ, PetscGlobalRank == 1 ? a.size : 0), configuration).apply(x), expected),
        1e-12);
  }
}

TEST(ParallelMultigrid, AllThreeStoragesGiveOnePreconditioner) {
  const Entries a = problem_entries("elasticity", 6);
  const Values x = Random(1).values(a.size), expected = Solve(spread(a, MATBAIJ), deep_amg).apply(x);
  for (MatType type : {MATAIJ, MATSBAIJ}) {
    EXPECT_LT(relative_error(Solve(spread(a, type), deep_amg).apply(x), expected), 1e-6) << type;
  }
}

// The multipliers are on the last rank, and the unknowns that they tie on earlier ones.
TEST(ParallelMultigrid, MultipliersMayLieApartFromTheirTies) {
  for (const double diagonal : {-1e-2, -1e-5, -1e-9, 0.0}) {
    Random random(1);
    const HardSystem system = tied_system_with_diagonal(random, 24, diagonal);
    const Outcome outcome = Solve(spread(system.a), "gpuamg -ksp_rtol 1e-5").solve(system.a.times(system.solution));
    EXPECT_GT(outcome.reason, 0) << diagonal;
    EXPECT_LT(relative_error(outcome.x, system.solution), 1e-2) << diagonal;
  }
}

TEST(ParallelMultigrid, SmallLevelsMoveToFewerRanks) {
  const Matrix matrix = spread(grid_entries(48));
  const Solve spread_out(matrix, deep_amg + cg + each_rank_alone);
  const auto last = static_cast<int>(spread_out.figure("multigrid_levels")) - 1;
  EXPECT_EQ(spread_out.figure("level_0_rows"), 48 * 48);
  EXPECT_EQ(spread_out.figure("level_1_ranks"), PetscGlobalSize);
  EXPECT_EQ(spread_out.figure(("level_" + std::to_string(last) + "_ranks").c_str()), 1);
  EXPECT_THAT(spread_out.view(), HasSubstr(PetscGlobalRank == 0 ? "levels that span" : ""));

  const auto most_of_the_level = static_cast<PetscInt>(0.8 * spread_out.figure("level_1_rows"));
  check(PCGPUAMGSetProcEqLim(spread_out.pc, most_of_the_level));
  EXPECT_EQ(got(PCGPUAMGGetProcEqLim, spread_out.pc), most_of_the_level);
  EXPECT_EQ(spread_out.figure("level_1_ranks"), 2);
  EXPECT_LE(checked_iterations(spread_out), 14);
  EXPECT_EQ(Solve(matrix, "gpuamg" + each_rank_alone).figure("level_1_ranks"), 1);
}

PetscScalar dot(const Values &x, const Values &y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), PetscScalar());
}

Values conjugated(Values x) {
  for (PetscScalar &entry : x) entry = PetscConj(entry);
  return x;
}

TEST(ParallelMultigrid, IsHermitianWhenTheMatrixIs) {
  for (const Entries &a : {with_phases(grid_entries(20)), problem_entries("elasticity", 6)}) {
    const Solve solve(spread(a), deep_amg);
    const Values x = Random(1).values(a.size), y = Random(2).values(a.size);
    const PetscScalar ratio = dot(conjugated(y), solve.apply(x)) / dot(conjugated(solve.apply(y)), x);
    EXPECT_LT(std::abs(ratio - 1.0), 1e-5);
  }
}

TEST(ParallelMultigrid, HasTheTransposeThatItClaims) {
  // The second has a pattern without symmetry.
  for (const Entries &a : {with_phases(problem_entries("reservoir", 6)), random_entries(1, 200, 3)}) {
    for (const std::string &configuration : both_methods) {
      const Solve solve(spread(a), configuration + bcgs);
      const Values x = Random(1).values(a.size), y = Random(2).values(a.size);
      EXPECT_LT(std::abs(dot(y, solve.apply(x)) / dot(solve.apply(y, PCApplyTranspose), x) - 1.0), 1e-9)
          << configuration;
      checked_iterations(solve);
    }
  }
}

TEST(ParallelMultigrid, SeveralColumnsGetWhatEachWouldAlone) {
  const Entries a = problem_entries("reservoir", 6);
  for (const std::string &configuration : both_methods) {
    const Solve solve(spread(a), configuration);
    const Matrix columns, results;
    PetscInt rows = 0;
    check(MatGetLocalSize(solve.matrix, &rows, nullptr));
    check(MatCreateDense(PETSC_COMM_WORLD, rows, PETSC_DECIDE, a.size, 3, nullptr, columns.out()));
    check(MatSetRandom(columns, nullptr));
    check(MatDuplicate(columns, MAT_DO_NOT_COPY_VALUES, results.out()));
    check(PCMatApply(solve.pc, columns, results));
    const Vector x = to_vector(solve.matrix, Values(a.size)), y = to_vector(solve.matrix, Values(a.size));
    for (PetscInt k = 0; k < 3; ++k) {
      check(MatGetColumnVector(columns, x, k));
      check(MatGetColumnVector(results, y, k));
      EXPECT_LT(relative_error(values_of(y), solve.apply(values_of(x))), 1e-12) << configuration;
    }
  }
}

TEST(ParallelMultigrid, NewValuesReuseAllPatternsAndPlansButANewPatternOnOneRankDoesNot) {
  const Entries a = problem_entries("reservoir", 6);
  const Values x = Random(1).values(a.size);
  for (const std::string &configuration : both_methods) {
    const Solve solve(spread(a, MATAIJ), configuration + bcgs + " " + own_option(configuration, "refresh transfers"));
    checked_iterations(solve);
    const auto planning = [] {
      return std::array{event_count("GPUPCAnalysis"), event_count("GPUPCAggregate"), event_count("SFSetGraph")};
    };
    const std::array before = planning();
    const Values old_result = solve.apply(x);
    check(MatScale(solve.matrix, 0.5));
    Values result = solve.apply(x);
    checked_iterations(solve);
    EXPECT_EQ(planning(), before) << configuration;
    for (PetscScalar &entry : result) entry /= 2;
    EXPECT_LT(relative_error(result, old_result), 1e-12) << configuration;

    Entries wider = a;
    wider.at[{a.size - 1, 0}] = 1e-6 * a.at.at({a.size - 1, a.size - 3});
    wider.insert_into(solve.matrix);
    const Solve fresh(spread(wider, MATAIJ), configuration + bcgs);
    check(KSPSetUp(fresh.ksp));
    EXPECT_EQ(solve.apply(x), fresh.apply(x)) << configuration;
  }
}

TEST(ParallelMultigrid, OnlyHalosCrossInACycleAndNoRankHoldsTheWholeMatrix) {
  constexpr int side = 128;
  const Entries a = grid_entries(side);
  const auto largest_allocation_for = [&](const Solve &solve) {
    spy::log = {};
    solve.solve(Values(a.size, 1));
    return spy::log.largest_allocation;
  };
  const std::string configuration = deep_amg + cg + " -ksp_rtol 1e-30 -ksp_max_it 10" + each_rank_alone;
  const std::size_t alone = largest_allocation_for(Solve(a.matrix(), configuration));
  const Solve solve(spread(a), configuration);
  EXPECT_LT(largest_allocation_for(solve), 1.2 * alone / PetscGlobalSize);
  spy::log = {};
  solve.solve(Values(a.size, 1));
  EXPECT_EQ(spy::log.transfers_of_at_least(2 * side * sizeof(PetscScalar) + 1), 2) << "b and x";
}

// Makes a call fail on one owner, and then ever later ones, until `action` does not reach it. `prepare` comes before
// each.
void expect_faults_on_all_ranks(
    spy::Call kind, const std::function<void()> &action, const std::function<void()> &prepare = [] {}) {
  int faults = 0;
  for (long n = 1;; n += 1 + n / 4, ++faults) {
    prepare();
    spy::fail(kind, PetscGlobalRank == owners()[faults % owners().size()] ? n : 0);
    const std::string error = error_of(action);
    const bool fired = on_any_rank(spy::fault_fired());
    spy::fail(kind, 0);
    if (!fired) break;
    EXPECT_THAT(error, HasSubstr("OpenCL error")) << "call " << n << " of kind " << kind;
  }
  EXPECT_GE(faults, 2) << kind;
}

// Both methods are quick on it, so that they try one candidate.
Entries easy_blocks() { return random_entries(1, 60, 3); }

TEST(ParallelFaults, ADeviceErrorOnOneRankInTheSetUpIsRaisedOnAll) {
  const Matrix matrix = spread(easy_blocks());
  for (const std::string &configuration : both_methods) {
    for (const spy::Call kind : {spy::allocation, spy::launch, spy::read, spy::write}) {
      expect_faults_on_all_ranks(kind, [&] { check(PCSetUp(Solve(matrix, configuration).pc)); });
    }
  }
}

TEST(ParallelFaults, SoIsOneInTheIteration) {
  const Entries a = easy_blocks();
  const Values b = Random(1).values(a.size);
  for (const std::string &configuration : {deep_amg + gmres, deep_cpr + bcgs, deep_amg + " -pc_gpuamg_resident false",
                                           "gpuisai" + bcgs, "asm -sub_pc_type gpuilu" + gmres}) {
    SCOPED_TRACE(configuration);
    const Solve solve(spread(a, MATAIJ), configuration + " -ksp_max_it 3");
    solve.solve(b);
    for (const spy::Call kind : {spy::launch, spy::read, spy::write}) {
      expect_faults_on_all_ranks(kind, [&] { solve.solve(b); });
    }
    checked_iterations(solve);
  }
}

TEST(ParallelFaults, SoIsAFailedAllocationInTheFirstSolveOrTransposeAndTheSolverWorksAgain) {
  const Entries a = easy_blocks();
  const Matrix matrix = spread(a);
  const Values b = Random(1).values(a.size);
  std::optional<Solve> solve;
  const auto renew = [&] {
    if (solve) checked_iterations(*solve);
    check(PCSetUp(solve.emplace(matrix, deep_amg + gmres + " -ksp_max_it 5").pc));
  };
  expect_faults_on_all_ranks(
      spy::allocation, [&] { solve->solve(b); }, renew);
  expect_faults_on_all_ranks(
      spy::allocation, [&] { solve->apply(b, PCApplyTranspose); }, renew);
}

// Only the rank that would hold the dense inverse lacks the room.
TEST(ParallelFaults, ALevelWithoutRoomOnOneRankIsLeftOutOnAll) {
  spy::Disguise small;
  small.memory = 12 << 20;
  const Disguised disguised(small);
  const Solve solve(spread(grid_entries(100)), "gpuamg -pc_gpuamg_coarse_eq_limit 4000 -pc_gpuamg_power 1" + cg);
  checked_iterations(solve);
  EXPECT_EQ(solve.figure("multigrid_levels"), 1);
  EXPECT_THAT(solve.view(), HasSubstr(PetscGlobalRank == 0 ? "the device has no room for another" : ""));
}

// The ranks in the order of their places on the node. Open MPI 5 permutes them if it has more ranks than cores.
std::vector<int> ranks_in_node_order() {
  const int own_place = number_from_environment("OMPI_COMM_WORLD_LOCAL_RANK", PetscGlobalRank);
  std::vector<int> ranks(PetscGlobalSize);
  ranks.at(own_place) = PetscGlobalRank;
  MPI_Allreduce(MPI_IN_PLACE, ranks.data(), PetscGlobalSize, MPI_INT, MPI_MAX, PETSC_COMM_WORLD);
  return ranks;
}

// PoCL offers one device for each driver that this variable names.
TEST(TwoDevices, TheRanksOfANodeTakeThemInBlocks) {
  if (!std::getenv("POCL_DEVICES")) GTEST_SKIP() << "POCL_DEVICES is not set";
  const Solve solve(spread(grid_entries(12)), deep_amg + cg + " -gpupc_device cpu" + each_rank_alone);
  EXPECT_LE(checked_iterations(solve), 12);
  const std::string view = view_of(solve.pc, PETSC_VIEWER_ASCII_INFO_DETAIL);
  const std::vector<int> ranks = ranks_in_node_order();
  if (PetscGlobalRank > 0) return;
  const auto device_at = [&](int place) {
    const std::string label = "[" + std::to_string(ranks[place]) + "] device: ";
    const std::size_t name = view.find(label) + label.size();
    return view.substr(name, view.find('\n', name) - name);
  };
  for (int place = 1; place < PetscGlobalSize; ++place) {
    EXPECT_EQ(device_at(place) == device_at(0), 2 * place < PetscGlobalSize) << place;
  }
}

TEST(TwoDevices, TheRanksOfAGroupNeedNotBeNeighbours) {
  if (!std::getenv("POCL_DEVICES")) GTEST_SKIP() << "POCL_DEVICES is not set";
  const std::string device = PetscGlobalRank % 2 == 0 ? " -gpupc_device basic" : " -gpupc_device pthread";
  const Entries a = problem_entries("elasticity", 6);
  for (MatType type : {MATAIJ, MATBAIJ, MATSBAIJ}) {
    const Solve solve(spread(a, type), deep_amg + cg + device);
    checked_iterations(solve);
    EXPECT_EQ(solve.figure("group_ranks"), (PetscGlobalSize + 1 - PetscGlobalRank % 2) / 2);
    EXPECT_EQ(solve.figure("level_0_ranks"), 2);
  }
  const Values b = Random(1).values(a.size);
  const Outcome ours = Solve(spread(a, MATAIJ), "asm -sub_pc_type gpuilu" + gmres + device).solve(b);
  const Outcome petscs = Solve(spread(a, MATAIJ), "asm" + gmres).solve(b);
  EXPECT_EQ(ours.iterations, petscs.iterations);
  EXPECT_LT(relative_error(ours.x, petscs.x), 1e-9);
}

TEST(TwoDevices, TheOtherCuresOneThatIsUnfit) {
  if (!std::getenv("POCL_DEVICES")) GTEST_SKIP() << "POCL_DEVICES is not set";
  spy::Disguise unfit;
  unfit.no_double = true;
  unfit.only_on = "basic";
  const Disguised disguised(unfit);
  const Matrix matrix = spread(grid_entries(6));
  EXPECT_THAT(error_of([&] { check(PCSetUp(Solve(matrix, "gpuilu -gpupc_device basic").pc)); }),
              HasSubstr("-gpupc_device chooses another device"));
  checked_iterations(Solve(matrix, "gpuilu -gpupc_device pthread" + cg));
}

}  // namespace
