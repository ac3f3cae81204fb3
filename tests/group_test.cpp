// Ranks that share a device through one owner; run on three or more. No test may stop early on one rank, so none uses
// ASSERT.
#include "petsc/group/dealing.hpp"
#include "support.hpp"

namespace {

int rank() { return PetscGlobalRank; }
int ranks() { return PetscGlobalSize; }

Entries diagonal_entries(int size) {
  Entries a{size, 1, {}};
  for (int i = 0; i < size; ++i) a.at[{i, i}] = 1 + i % 7;
  return a;
}

TEST(Groups, AreDealtByDeviceAndWithinAllLimits) {
  const auto dealt = [](const std::vector<std::int64_t> &devices, gpupc::Claim each) {
    std::vector<gpupc::Claim> claims;
    for (const std::int64_t device : devices) claims.emplace_back(each).device = device;
    return gpupc::deal_into_groups(claims);
  };
  constexpr std::int64_t plenty = std::int64_t{1} << 50, billion = 1000000000;
  EXPECT_EQ(dealt({7, 9, 7, 9, 3}, {0, plenty, plenty, 1, 1, 1}), (std::vector{0, 1, 0, 1, 2}));
  EXPECT_EQ(dealt({7, 9, 7, 7, 7}, {0, 3, plenty, 1, 1, 1}), (std::vector{0, 1, 0, 0, 2}));
  EXPECT_EQ(dealt({7, 7, 7}, {0, plenty, plenty, billion, 1, 1}), (std::vector{0, 0, 1})) << "rows";
  EXPECT_EQ(dealt({7, 7, 7}, {0, plenty, plenty, 1, billion / 2, 1}), (std::vector{0, 0, 1})) << "entries";
  EXPECT_EQ(dealt({7, 7}, {0, plenty, 100, 1, 1, 200}), (std::vector{0, 1})) << "bytes";
}

TEST(Groups, OneGroupHasThePreconditionerOfOneRank) {
  const Entries a = with_phases(problem_entries("elasticity", 5));
  const Values x = Random(1).values(a.size);
  const PetscInt uneven = rank() == 0 ? 0 : rank() + 1 < ranks() ? 3 : a.size - 3 * (ranks() - 2);
  for (MatType type : {MATAIJ, MATBAIJ, MATSBAIJ}) {
    const Entries stored = type == std::string(MATSBAIJ) ? problem_entries("elasticity", 5) : a;
    for (const char *configuration : {"gpuisai", "gpuilut", "gpujacobi", "gpuamg -pc_gpuamg_coarse_eq_limit 30"}) {
      const Solve alone(stored.matrix(type), configuration);
      const Values plain = alone.apply(x), transposed = alone.apply(x, PCApplyTranspose);
      for (const PetscInt rows : {PetscInt{PETSC_DECIDE}, uneven}) {
        SCOPED_TRACE(testing::Message() << type << ", " << configuration << ", " << rows);
        const Solve solve(spread(stored, type, rows), configuration);
        EXPECT_LT(relative_error(solve.apply(x), plain), 1e-6);
        EXPECT_LT(relative_error(solve.apply(x, PCApplyTranspose), transposed), 1e-6);
        EXPECT_EQ(solve.figure("group_ranks"), ranks());
      }
    }
  }
}

TEST(Groups, OnlyTheOwnerCallsTheDriverAndOnlyBAndXCross) {
  const Entries a = grid_entries(30);
  for (const std::string configuration : {"gpuamg", "gpuilu", "asm -sub_pc_type gpuisai",
                                          "fieldsplit -pc_fieldsplit_block_size 2 -fieldsplit_pc_type gpuamg"}) {
    spy::log = {};
    const int halos = event_count("GPUPCHalo");
    const Solve solve(spread(a), configuration + " -ksp_pc_side right");
    checked_iterations(solve);
    const int before = crossings();
    checked_iterations(solve);
    EXPECT_EQ(crossings() - before, 2) << configuration;
    EXPECT_EQ(event_count("GPUPCHalo"), halos) << configuration;
    for (const long calls : {spy::log.calls[spy::allocation], spy::log.calls[spy::launch], spy::log.calls[spy::read]}) {
      EXPECT_EQ(calls > 0, rank() == 0) << configuration;
    }
  }
}

TEST(Groups, AllRanksHaveTheOwnersFiguresButNotItsMemory) {
  const Entries a = grid_entries(40);
  const Solve solve(spread(a), "gpuamg");
  EXPECT_EQ(solve.figure("level_0_rows"), a.size);
  EXPECT_EQ(solve.figure("device_bytes") > 0, rank() == 0);
  check(MatScale(solve.matrix, 1.01));
  EXPECT_EQ(solve.figure("refresh_depth"), 1);
  expect_in_view(solve, "ranks share the device through this one, by shared memory");
}

TEST(Groups, PetscsOrderingsAreThoseOfEachRanksBlock) {
  for (const Entries &a : {random_entries(1, 90, 1, Symmetry::pattern), problem_entries("elasticity", 5)}) {
    const Values x = Random(1).values(a.size);
    const Values expected = Solve(spread(a), "bjacobi -sub_pc_factor_mat_ordering_type rcm").apply(x);
    for (const char *ours : {"gpuilu -pc_factor_mat_ordering_type rcm",
                             "bjacobi -sub_pc_type gpuilu -sub_pc_factor_mat_ordering_type rcm"}) {
      EXPECT_LT(relative_error(Solve(spread(a), ours).apply(x), expected), 1e-12) << ours;
    }
  }
}

// Its vectors take several rounds through the window, and on one rank far more than on the others.
void expect_large_solves_to_be_right(const std::string &way) {
  const Entries a = diagonal_entries(600000);
  const Values x = Random(1).values(a.size);
  const PetscInt few = 1000;
  const Solve solve(spread(a, MATAIJ, rank() == 1 ? a.size - few * (ranks() - 1) : few), "gpujacobi");
  EXPECT_LT(relative_error(solve.apply(a.times(x)), x), 1e-15);
  EXPECT_LT(relative_error(solve.solve(a.times(x)).x, x), 1e-10);
  expect_in_view(solve, way);
}

TEST(Groups, LargeArraysPassThroughTheWindowInRounds) { expect_large_solves_to_be_right("by shared memory"); }

TEST(Groups, WithoutSharedMemoryTheyPassAsMessages) {
  spy::Disguise full;
  full.shared_memory_is_full = true;
  const Disguised disguised(full);
  expect_large_solves_to_be_right("by messages, as there are not");
}

TEST(Groups, AMatrixThatPassesTheLargestBufferHasSeveralOwners) {
  spy::Disguise small;
  const Entries a = grid_entries(130);
  small.largest_buffer = a.at.size() * sizeof(PetscScalar) * 9 / 10;
  const Disguised disguised(small);
  const Solve solve(spread(a), "gpujacobi -ksp_type cg");
  EXPECT_LT(solve.figure("group_ranks"), ranks());
  checked_iterations(solve);
}

struct Meddling {
  int rank;
  std::vector<PetscScalar> seen = {};
};

// Reads the solution, and once changes it, on one rank only.
PetscErrorCode meddle(KSP ksp, PetscInt iteration, PetscReal, void *context) {
  auto &meddling = *static_cast<Meddling *>(context);
  Vec x = nullptr, built = nullptr;
  check(KSPGetSolution(ksp, &x));
  check(KSPBuildSolution(ksp, nullptr, &built));
  if (rank() != meddling.rank) return {};
  const PetscScalar *values = nullptr;
  check(VecGetArrayRead(built, &values));
  meddling.seen.push_back(values[3]);
  check(VecRestoreArrayRead(built, &values));
  if (iteration != 4) return {};
  PetscScalar *writable = nullptr;
  check(VecGetArray(x, &writable));
  writable[0] += 1;
  return VecRestoreArray(x, &writable);
}

TEST(Groups, AMonitorMayReadAndWriteOnOneRankOnly) {
  const Entries a = grid_entries(12);
  const Values b = Random(1).values(a.size);
  for (const std::string method : {" -ksp_type cg", " -ksp_type gmres"}) {
    for (const int meddler : {0, 2}) {
      Meddling ours{meddler}, petscs{meddler};
      const Solve solve(spread(a), "gpujacobi -ksp_max_it 9" + method),
          expected(spread(a), "jacobi -ksp_max_it 9" + method);
      check(KSPMonitorSet(solve.ksp, meddle, &ours, nullptr));
      check(KSPMonitorSet(expected.ksp, meddle, &petscs, nullptr));
      EXPECT_LT(relative_error(solve.solve(b).x, expected.solve(b).x), 1e-12) << method;
      EXPECT_EQ(solve.figure("resident"), 1);
      if (rank() == meddler) {
        EXPECT_LT(relative_error(ours.seen, petscs.seen), 1e-12) << method;
      }
    }
  }
}

TEST(Groups, AMonitorThatOnlyOneRankHasMakesTheSolveCopy) {
  const Solve solve(spread(grid_entries(12)), "gpuilu -ksp_type cg");
  const auto look = [](KSP ksp, PetscInt, PetscReal, void *) {
    Vec x = nullptr;
    const PetscScalar *values = nullptr;
    check(KSPGetSolution(ksp, &x));
    check(VecGetArrayRead(x, &values));
    return VecRestoreArrayRead(x, &values);
  };
  if (rank() == 1) check(KSPMonitorSet(solve.ksp, look, nullptr, nullptr));
  checked_iterations(solve);
  expect_in_view(solve, "copying vectors, because ranks share the device, and only some have a callback");
}

TEST(Groups, AMonitorsErrorOnOneRankReachesAll) {
  const Solve solve(spread(grid_entries(12)), "gpuilu -ksp_type cg");
  const auto fail = [](KSP, PetscInt iteration, PetscReal, void *) {
    return iteration == 2 && rank() == 1 ? PetscErrorCode{PETSC_ERR_USER} : PetscErrorCode{};
  };
  check(KSPMonitorSet(solve.ksp, fail, nullptr, nullptr));
  const Values b(144, 1);
  const Vector rhs = to_vector(solve.matrix, b), x = to_vector(solve.matrix, b);
  EXPECT_NE(KSPSolve(solve.ksp, rhs, x), PetscErrorCode{});
  check(KSPMonitorCancel(solve.ksp));
  checked_iterations(solve);
}

TEST(Groups, APartOnTheHostMaySkipAnEmptyRank) {
  const Entries a = problem_entries("elasticity", 4);
  const Values b = Random(1).values(a.size);
  const Matrix matrix = spread(a, MATBAIJ, rank() == 1 ? a.size : 0);
  const std::string outer = "composite -pc_composite_type multiplicative -pc_composite_pcs ";
  const Solve solve(matrix, outer + "gpujacobi,sor");
  const Outcome outcome = solve.solve(b);
  EXPECT_LT(relative_error(outcome.x, Solve(matrix, outer + "pbjacobi,sor").solve(b).x), 1e-9);
  expect_in_view(solve, "partly on the device");
}

TEST(Groups, PcsOnOtherCommunicatorsHaveTheirOwn) {
  const Entries a = grid_entries(20);
  const Values x = Random(1).values(a.size);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(PETSC_COMM_WORLD, rank() % 2, -rank(), &half);
  {
    const Solve of_all(spread(a), "gpuamg"), of_half(a.matrix(nullptr, half), "gpuamg"), of_one(a.matrix(), "gpuamg");
    for (int round = 0; round < 2; ++round) {
      for (const Solve *solve : {&of_all, &of_half, &of_one}) {
        EXPECT_LT(relative_error(solve->solve(a.times(x)).x, x), 1e-8);
        EXPECT_EQ(solve->figure("resident"), 1);
      }
    }
    EXPECT_EQ(of_half.figure("group_ranks"), (ranks() + 1 - rank() % 2) / 2);
  }
  MPI_Comm_free(&half);
}

TEST(Groups, ABlockMayBeUsedAloneBetweenJointSolves) {
  const Entries a = grid_entries(12);
  const Solve solve(spread(a), "bjacobi -sub_pc_type gpuilu -ksp_pc_side right");
  const PetscInt iterations = checked_iterations(solve);
  PC block = pc_of(solve.first_block());
  EXPECT_EQ(figure_of(block, "group_ranks"), ranks());
  for (const int user : {0, 1}) {
    if (rank() == user) {
      Mat own = nullptr;
      check(PCGetOperators(block, nullptr, &own));
      const Values x = Random(1).values(entries_of(own).size);
      const Vector y = to_vector(own, x);
      check(PCApply(block, to_vector(own, x), y));
      EXPECT_LT(relative_error(values_of(y), Solve(entries_of(own).matrix(), "ilu").apply(x)), 1e-12);
      EXPECT_EQ(figure_of(block, "group_ranks"), 1);
    }
    EXPECT_EQ(checked_iterations(solve), iterations);
    EXPECT_EQ(figure_of(block, "group_ranks"), ranks());
  }
}

TEST(Groups, BlocksThatDifferKeepTheirOwnSettings) {
  const Entries a = grid_entries(12);
  const Values x = Random(1).values(a.size);
  const auto with_fill_on_one_rank = [&](const std::string &type) {
    const Solve solve(spread(a), "bjacobi -sub_pc_type " + type);
    check(KSPSetUp(solve.ksp));
    if (rank() == 1) check(PCFactorSetLevels(pc_of(solve.first_block()), 2));
    return solve.apply(x);
  };
  EXPECT_LT(relative_error(with_fill_on_one_rank("gpuilu"), with_fill_on_one_rank("ilu")), 1e-12);
}

TEST(Groups, WhatTheyCannotDoIsRefusedWithItsCure) {
  const Matrix matrix = spread(grid_entries(6));
  EXPECT_THAT(error_of([&] { check(PCSetUp(Solve(matrix, "gpuilu -gpupc_group_size 0").pc)); }),
              HasSubstr("-gpupc_group_size must be at least 1"));
  EXPECT_THAT(error_of([&] { factors_of(Solve(matrix, "gpuilu")); }), HasSubstr("Set -gpupc_group_size 1"));
  EXPECT_EQ(factors_of(Solve(matrix, "gpuilu" + each_rank_alone)).diagonal.size, 36 / ranks());
}

}  // namespace
