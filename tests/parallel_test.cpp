// Run on several ranks. No test may stop early on one rank, so none uses ASSERT.
#include <petsc/private/petscimpl.h>

#include "support.hpp"

namespace {

int rank() { return PetscGlobalRank; }
int ranks() { return PetscGlobalSize; }

Entries elasticity() { return problem_entries("elasticity", 6); }

TEST(Parallel, GpuiluTakesTheIterationsOfBlockJacobiWithIlu) {
  for (const Entries &a : {grid_entries(30), elasticity(), random_entries(1, 200, 3)}) {
    const Values x = Random(1).values(a.size);
    for (const std::string method : {" -ksp_type gmres", " -ksp_type bcgs -ksp_rtol 1e-7"}) {
      const Outcome expected = Solve(spread(a), "bjacobi -sub_pc_type ilu" + method).solve(a.times(x));
      const Solve solve(spread(a), "gpuilu" + method);
      const Outcome outcome = solve.solve(a.times(x));
      EXPECT_NEAR(outcome.iterations, expected.iterations, 1);
      EXPECT_LT(relative_error(outcome.x, x), 1e-4);
      if (rank() == 0) {
        EXPECT_THAT(solve.view(), HasSubstr("resident on the device"));
      } else {
        solve.view();
      }
    }
  }
}

TEST(Parallel, AllTypesSolveWithEmptyRanksAndAfterChanges) {
  Entries a = elasticity();
  const Values x = Random(1).values(a.size);
  const PetscInt share = 3 * (a.size / 3 / (ranks() - 1));
  const PetscInt rows = rank() == 0 ? 0 : rank() + 1 < ranks() ? share : a.size - share * (ranks() - 2);
  for (MatType type : {MATAIJ, MATBAIJ, MATSBAIJ}) {
    for (const std::string configuration : {"gpuilu", "gpuicc -pc_factor_mat_ordering_type rcm", "gpuisai",
                                            "gpuilut -pc_gpuilut_matching", "gpuamg", "gpucpr"}) {
      const Solve solve(a.matrix(type, PETSC_COMM_WORLD, rows),
                        configuration + (configuration == "gpucpr" ? " -ksp_type bcgs" : " -ksp_type cg"));
      EXPECT_LT(relative_error(solve.solve(a.times(x)).x, x), 1e-7) << type << configuration;
    }
  }
  const Solve solve(spread(a), "gpuisai -ksp_type bcgs");
  solve.solve(x);
  a.at[{0, a.size - 1}] = 0.05;  // a new ghost on one rank only
  a.insert_into(solve.matrix);
  EXPECT_LT(relative_error(solve.solve(a.times(x)).x, x), 1e-7);
  check(KSPSetReusePreconditioner(solve.ksp, PETSC_TRUE));
  a.at[{a.size - 1, 0}] = 0.05;
  a.insert_into(solve.matrix);
  EXPECT_LT(relative_error(solve.solve(a.times(x)).x, x), 1e-7);
}

TEST(Parallel, OnlyHalosCrossInAnIteration) {
  constexpr int side = 96;
  const Entries a = grid_entries(side);
  for (const std::string method : {"cg", "bcgs", "gmres"}) {
    const Solve solve(spread(a), "gpuisai -ksp_rtol 1e-30 -ksp_max_it 20 -ksp_type " + method + each_rank_alone);
    solve.solve(Values(a.size, 1));
    spy::log = {};
    const int halos = event_count("GPUPCHalo");
    solve.solve(Values(a.size, 1));
    EXPECT_EQ(spy::log.transfers_of_at_least(a.size / ranks() * sizeof(PetscScalar)), 2) << "b and x";
    const std::size_t halo_bytes = (rank() == 0 || rank() + 1 == ranks() ? 1 : 2) * sizeof(PetscScalar) * side;
    EXPECT_GE(event_count("GPUPCHalo") - halos, 20);
    EXPECT_GE(std::count(spy::log.transfers.begin(), spy::log.transfers.end(), halo_bytes),
              2 * (event_count("GPUPCHalo") - halos));
  }
}

TEST(Parallel, NullSpacesAgreeWithTheCopyingPath) {
  Entries a = grid_entries(12);
  const Values row_sums = a.times(Values(a.size, 1)), b = Random(1).values(a.size);
  for (int i = 0; i < a.size; ++i) a.at[{i, i}] -= row_sums[i];
  const Matrix matrix = spread(a);
  const bench::Handle<MatNullSpace, MatNullSpaceDestroy> constants;
  check(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, constants.out()));
  check(MatSetNullSpace(matrix, constants));
  check(MatSetTransposeNullSpace(matrix, constants));
  for (const std::string method : {"cg", "pipecg", "gmres"}) {
    const std::string configuration = "gpuilu -ksp_max_it 15 -ksp_type " + method;
    EXPECT_LT(relative_error(Solve(matrix, configuration).solve(b).x,
                             Solve(matrix, configuration + " -pc_gpuilu_resident false").solve(b).x),
              1e-9)
        << method;
  }
}

TEST(Parallel, AFailureOnOneRankReachesAll) {
  const Entries good = grid_entries(12);
  const Values x = Random(1).values(good.size);
  const int last = good.size - 1;
  Entries singular = good, poisoned = good, missing = good;
  for (const int j : {last, last - 1, last - 12}) singular.at[{last, j}] = singular.at[{j, last}] = 0;
  poisoned.at[{last, 0}] = NAN;
  missing.at.erase({last, last});
  for (const std::string type : {"gpuilu", "gpuicc -pc_factor_shift_type none", "gpuisai -pc_factor_shift_type none",
                                 "gpuamg -pc_factor_shift_type none -pc_gpuamg_smoother isai"}) {
    for (const auto &[bad, message] :
         {std::pair{singular, "Zero pivot in row 143"}, {poisoned, "NaN or Inf in row 143"}}) {
      for (const char *method : {" -ksp_type preonly", " -ksp_type cg"}) {
        const Solve solve(spread(bad), type + method);
        EXPECT_EQ(solve.solve(x).reason, KSP_DIVERGED_PC_FAILED);
        PCFailedReason reason = PC_NOERROR;
        check(PCGetFailedReason(solve.pc, &reason));
        EXPECT_NE(reason, PC_NOERROR);
        EXPECT_THAT(view_of(solve.pc, PETSC_VIEWER_ASCII_INFO_DETAIL), HasSubstr(rank() == 0 ? message : ""));
        check(MatZeroEntries(solve.matrix));
        good.insert_into(solve.matrix);
        EXPECT_GT(solve.solve(x).reason, 0);
      }
      const Solve strict(spread(bad), type + " -ksp_error_if_not_converged");
      EXPECT_THAT(error_of([&] { strict.solve(x); }), HasSubstr(message));
    }
    EXPECT_THAT(error_of([&] { Solve(spread(missing), type + " -pc_gpuisai_matching false").solve(x); }),
                HasSubstr("missing diagonal entry in row 143"));
  }
}

TEST(Parallel, OnlyARowThatIsZeroOnAllRanksIsTakenForOne) {
  Entries a = grid_entries(12);
  const int last = a.size - 1;
  for (const int j : {last, last - 1, last - 12}) a.at[{last, j}] = a.at[{j, last}] = 0;
  const Values b = a.times(Random(1).values(a.size));
  Entries tied = a;
  tied.at[{last, 0}] = tied.at[{0, last}] = 1;
  for (const std::string type : {"gpuisai", "gpuilut", "gpuamg"}) {
    const Solve solve(spread(a), type), multiplier(spread(tied), type);
    EXPECT_LT(relative_error(a.times(solve.solve(b).x), b), 1e-8) << type;
    EXPECT_EQ(solve.figure("zero_rows"), rank() >= owners().back()) << type;
    if (owners().size() > 1 && type != "gpuamg") {  // the others see only their own block
      EXPECT_EQ(multiplier.solve(b).reason, KSP_DIVERGED_PC_FAILED) << type;
    } else {
      EXPECT_LT(relative_error(tied.times(multiplier.solve(b).x), b), 1e-8) << type;
    }
  }
}

TEST(Parallel, AFailedAllocationOnOneRankIsAnErrorOnAll) {
  const Entries a = grid_entries(8);
  long n = 1;
  for (int fired = 1; fired; ++n) {
    const Solve solve(spread(a), "gpuisai");
    spy::fail(spy::allocation, rank() == owners().back() ? n : 0);
    const std::string error = error_of([&] { check(PCSetUp(solve.pc)); });
    fired = spy::fault_fired();
    spy::fail(spy::allocation, 0);
    MPI_Allreduce(MPI_IN_PLACE, &fired, 1, MPI_INT, MPI_MAX, PETSC_COMM_WORLD);
    EXPECT_EQ(error.find("out of memory") != std::string::npos, fired != 0) << n;
  }
  EXPECT_GT(n, 10) << "allocations that were refused";
}

TEST(Parallel, MoreRanksCureADeviceThatIsTooSmall) {
  const Entries a = grid_entries(100);
  const double needed = Solve(a.matrix(), "gpuilu").figure("device_bytes");
  spy::Disguise small;
  small.memory = static_cast<std::size_t>(needed);
  const Disguised disguised(small);
  const std::string configuration = "gpuilu -pc_gpuilu_resident false -ksp_type cg";
  EXPECT_THAT(error_of([&] { check(PCSetUp(Solve(a.matrix(), configuration).pc)); }), HasSubstr("Use more ranks"));
  const Solve shared(spread(a), configuration + each_rank_alone);
  checked_iterations(shared);
  EXPECT_LT(shared.figure("device_bytes"), 1.2 * needed / ranks());
}

TEST(Parallel, MoreRanksCureMemoryThatOtherProgramsHold) {
  const Entries a = grid_entries(100);
  const double needed = Solve(a.matrix(), "gpuilu").figure("device_bytes");
  const std::string configuration = "gpuilu -pc_gpuilu_resident false -ksp_type cg";
  for (const auto &[left, advice] :
       {std::pair{&spy::disguise.left_on_device, "Use more GPUs"}, {&spy::disguise.left_on_host, "Use more nodes"}}) {
    const Disguised fresh({});
    open_device();
    *left = spy::live_bytes() + static_cast<std::size_t>(needed);
    EXPECT_THAT(error_of([&] { check(PCSetUp(Solve(a.matrix(), configuration).pc)); }), HasSubstr(advice));
    checked_iterations(Solve(spread(a), configuration + each_rank_alone));
  }
}

TEST(Parallel, TheTypesWorkInsideOtherPreconditioners) {
  const Entries a = elasticity();
  const Values x = Random(1).values(a.size);
  for (const std::string outer : {"bjacobi -sub_pc_type ", "asm -sub_pc_type ", "fieldsplit -fieldsplit_pc_type ",
                                  "gamg -ksp_type fgmres -mg_levels_pc_type ",
                                  "mg -ksp_type fgmres -mg_levels_ksp_type richardson -mg_levels_pc_type "}) {
    for (const char *type : {"gpuilu", "gpuicc", "gpuisai"}) {
      const int factorizations = event_count("GPUPCFactor");
      EXPECT_LT(relative_error(Solve(spread(a, MATAIJ), outer + type).solve(a.times(x)).x, x), 1e-6) << outer << type;
      EXPECT_EQ(event_count("GPUPCFactor") > factorizations, is_owner()) << outer << type;
    }
  }
}

TEST(Parallel, BlocksOfMixedTypesTakeTheCopyingPath) {
  const Entries a = grid_entries(12);
  const Solve solve(spread(a), "bjacobi -ksp_pc_side right");
  check(KSPSetUp(solve.ksp));
  PC inner = pc_of(solve.first_block());
  if (rank() == 1) check(PCSetType(inner, PCGPUILU));
  checked_iterations(solve);
  EXPECT_THAT(view_of(inner), HasSubstr(rank() == 1 ? "because some blocks of bjacobi have other types" : "ilu"));
}

TEST(Parallel, AFailedBlockEndsANestedSolveOnAllRanks) {
  Entries a = grid_entries(12);
  const int last = a.size - 1;
  for (const int j : {last, last - 1, last - 12}) a.at[{last, j}] = a.at[{j, last}] = 0;
  for (const std::string outer : {"bjacobi", "asm -pc_asm_overlap 0"}) {
    const Solve solve(spread(a), outer + " -sub_pc_type gpuilu");
    EXPECT_LT(solve.solve(Values(a.size, 1)).reason, 0) << outer;
  }
}

TEST(Parallel, TheResidentProductEqualsALoopOverTheEntries) {
  struct Product {
    Entries a;
    double error = HUGE_VAL;
  };
  const auto monitor = [](KSP ksp, PetscInt, PetscReal, void *context) {
    auto &product = *static_cast<Product *>(context);
    Mat matrix = nullptr;
    Vec b = nullptr;
    const Vector image;
    check(KSPGetOperators(ksp, &matrix, nullptr));
    check(KSPGetRhs(ksp, &b));
    check(VecDuplicate(b, image.out()));
    const int halos = event_count("GPUPCHalo");
    check(MatMult(matrix, b, image));
    EXPECT_EQ(event_count("GPUPCHalo"), halos + 1);
    product.error = relative_error(values_of(image), product.a.times(values_of(b)));
    return PetscErrorCode{};
  };
  for (MatType type : {MATAIJ, MATBAIJ}) {
    Product product{random_entries(1, 90, 3)};
    const Solve solve(spread(product.a, type), "gpujacobi -ksp_max_it 1" + each_rank_alone);
    check(KSPMonitorSet(solve.ksp, monitor, &product, nullptr));
    solve.solve(Random(1).values(product.a.size));
    EXPECT_LT(product.error, 1e-14) << type;
  }
}

TEST(Parallel, GpujacobiEqualsPbjacobi) {
  const Entries a = elasticity();
  const Values x = Random(1).values(a.size);
  EXPECT_LT(relative_error(Solve(spread(a), "gpujacobi").apply(x), Solve(spread(a), "pbjacobi").apply(x)), 1e-14);
}

TEST(Parallel, ASubclassOfMpibaijCountsAsItsBase) {
  const Entries a = elasticity();
  const Values x = Random(1).values(a.size);
  const Matrix subclass = spread(a);
  check(PetscObjectChangeTypeName(reinterpret_cast<PetscObject>(Mat{subclass}), "mpibaijmkl"));
  EXPECT_EQ(Solve(subclass, "gpuilu").apply(x), Solve(spread(a), "gpuilu").apply(x));
}

TEST(Parallel, LogEventsAreAlikeIfOnlyOneRankHasAPc) {
  const Disguised restarted({});
  if (rank() == 1) Solve(grid_entries(3).matrix(), "gpuilu");
  PetscLogEvent event = -1;
  check(PetscLogEventGetId("GPUPCFactor", &event));
  std::array<int, 2> extremes{event, -event};
  MPI_Allreduce(MPI_IN_PLACE, extremes.data(), 2, MPI_INT, MPI_MAX, PETSC_COMM_WORLD);
  EXPECT_GE(event, 0);
  EXPECT_EQ(extremes[0], -extremes[1]);
}

}  // namespace
