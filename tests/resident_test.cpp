// Solves that stay on the device: what crosses, and that they give what the copying path gives.
#include <petsc/private/kspimpl.h>
#include <petsc/private/matimpl.h>
#include <petsc/private/vecimpl.h>

#include <cstring>
#include <set>

#include "support.hpp"

namespace {

const std::string resident = "last solve: resident on the device";

TEST(Resident, NoWholeVectorCrossesInAnIteration) {
  const Entries a = grid_entries(64);
  const Values b = Random(1).values(a.size);
  for (const std::string type : {"gpuilu", "gpuisai"}) {
    for (const char *method :
         {"cg", "bcgs", "gmres -ksp_gmres_restart 10", "fgmres -ksp_gmres_restart 10", "richardson"}) {
      const Solve solve(a.matrix(), type + " -ksp_rtol 1e-30 -ksp_max_it 25 -ksp_type " + method);
      check(PCSetUp(solve.pc));
      spy::log = {};
      EXPECT_EQ(solve.solve(b).iterations, 25);
      EXPECT_LE(spy::log.transfers_of_at_least(a.size * sizeof(PetscScalar)), 4) << type << method;
      spy::log = {};
      solve.solve(b);
      EXPECT_EQ(spy::log.transfers_of_at_least(a.size * sizeof(PetscScalar)), 2) << type << method;
      EXPECT_THAT(solve.view(), HasSubstr(resident));
    }
  }
}

TEST(Resident, ASecondSetUpIsOneUploadAndNoPatternWork) {
  const Entries a = random_entries(1, 500, 3, Symmetry::values);
  for (const std::string &configuration : one_level_configurations()) {
    const Solve solve(a.matrix(), configuration);
    solve.solve(Values(a.size, 1));
    check(MatScale(solve.matrix, 2));
    const int analyses = event_count("GPUPCAnalysis"), factorizations = event_count("GPUPCFactor");
    spy::log = {};
    solve.solve(Values(a.size, 1));
    EXPECT_EQ(event_count("GPUPCAnalysis"), analyses) << configuration;
    EXPECT_EQ(event_count("GPUPCFactor"), factorizations + 1) << configuration;
    EXPECT_EQ(spy::log.transfers_of_at_least(500 * sizeof(int)), 3) << configuration << ": the values, b and x";
  }
}

TEST(Resident, TheOperatorIsNotCopiedForASolveThatIsNotResident) {
  const Entries a = grid_entries(30);
  for (const auto &[outer, prefix] : {std::pair{"composite -pc_composite_pcs gpuilu -ksp_type bicg", " -sub_0_"},
                                      {"bjacobi -pc_bjacobi_blocks 2 -sub_pc_type gpuilu -ksp_type bicg", " -sub_"}}) {
    const auto bytes_and_packs = [&, options = outer + std::string(prefix)](const char *setting) {
      const std::size_t bytes = spy::live_bytes();
      const int packs = event_count("GPUPCPack");
      const Solve solve(a.matrix(), options + "pc_gpuilu_resident " + setting);
      solve.solve(Values(a.size, 1));
      return std::pair{spy::live_bytes() - bytes, event_count("GPUPCPack") - packs};
    };
    open_device();
    EXPECT_EQ(bytes_and_packs("true"), bytes_and_packs("false")) << outer;
  }
}

TEST(Resident, AMatrixThatChangesBetweenSetUpAndSolveIsSentAgain) {
  const Entries a = grid_entries(8);
  const Values x = Random(1).values(a.size);
  const Solve solve(a.matrix(), "gpuilu -ksp_reuse_preconditioner");
  check(KSPSetUp(solve.ksp));
  check(MatShift(solve.matrix, 1));
  EXPECT_LT(relative_error(solve.solve(entries_of(solve.matrix).times(x)).x, x), 1e-8);
}

TEST(Resident, AgreesWithCopyingForEveryKspType) {
  const char **names = nullptr;
  int count = 0;
  check(PetscFunctionListGet(KSPList, &names, &count));
  const std::vector<std::string> types(names, std::find(names, names + count, nullptr));
  check(PetscFree(names));
  const Entries a = grid_entries(9, 4.5);
  const Values b = Random(1).values(a.size);
  // These need another kind of matrix, PC or program.
  const std::set<std::string> unsuited{"fetidp", "tsirm", "python", "hpddm"};
  int compared = 0;
  for (const std::string &type : types) {
    if (unsuited.count(type)) continue;
    SCOPED_TRACE(type);
    const std::string options = "gpuicc -ksp_max_it 60 -ksp_rtol 1e-7 -ksp_type " + type;
    std::array<Outcome, 2> copying;
    const std::string refusal = error_of([&] {
      const Solve solve(a.matrix(), options + " -pc_gpuicc_resident false");
      for (Outcome &outcome : copying) outcome = solve.solve(b);
    });
    if (!refusal.empty()) {
      EXPECT_NE(error_of([&] { Solve(a.matrix(), options).solve(b); }), "");
      continue;
    }
    const Solve solve(a.matrix(), options);
    for (const Outcome &expected : copying) {
      const Outcome outcome = solve.solve(b);
      EXPECT_EQ(outcome.reason, expected.reason);
      EXPECT_EQ(outcome.iterations, expected.iterations);
      EXPECT_LT(relative_error(outcome.x, expected.x), 1e-8);
    }
    ++compared;
    const bool promised = std::string(" " RESIDENT_IN_MANUAL ",").find(" " + type + ",") != std::string::npos;
    EXPECT_EQ(solve.figure("resident"), promised);
    const int before = crossings();
    solve.solve(b);
    EXPECT_TRUE(!promised || crossings() - before == 2) << crossings() - before << " vectors crossed";
  }
  EXPECT_GE(compared, 35);
}

// Runs `scenario` on both paths, and expects the same values from it.
void expect_paths_agree(const Entries &a, const std::string &options,
                        const std::function<Values(const Solve &)> &scenario, const std::string &path = resident) {
  for (const std::string type : {"gpuilu", "gpuisai"}) {
    const Values expected = scenario(Solve(a.matrix(), type + " " + options + own_option(type, "resident false")));
    const Solve solve(a.matrix(), type + " " + options);
    EXPECT_LT(relative_error(scenario(solve), expected), 1e-9) << type << options;
    EXPECT_THAT(solve.view(), HasSubstr(path));
  }
}

// Everything that a callback might do with the solver's vectors and its own.
struct Watcher {
  Mat matrix;
  Values seen, own_memory;

  void look(KSP ksp) {
    Vec x = nullptr, r = nullptr, part = nullptr;
    check(KSPBuildSolution(ksp, nullptr, &x));
    check(KSPBuildResidual(ksp, nullptr, nullptr, &r));
    const Vector mine, twin;
    check(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, static_cast<PetscInt>(own_memory.size()), own_memory.data(),
                                mine.out()));
    check(MatMult(matrix, x, mine));
    seen.push_back(own_memory[3]);
    PetscScalar product = 0, sum = 0;
    std::array<PetscReal, 3> norms{};
    check(VecDuplicate(x, twin.out()));
    check(VecCopy(x, twin));
    check(VecShift(twin, 1));
    check(VecPointwiseMult(twin, twin, x));
    check(VecSwap(twin, r));
    check(VecDot(r, mine, &product));
    check(VecSum(r, &sum));
    check(VecNorm(r, NORM_1_AND_2, norms.data()));
    check(VecNorm(r, NORM_INFINITY, &norms[2]));
    const bench::Handle<IS, ISDestroy> first;
    check(ISCreateStride(PETSC_COMM_SELF, 5, 0, 1, first.out()));
    check(VecGetSubVector(twin, first, &part));
    check(VecSet(part, 7));
    check(VecRestoreSubVector(twin, first, &part));
    check(VecAXPY(r, 1, twin));
    seen.insert(seen.end(), {product, sum, norms[0], norms[1], norms[2], values_of(r)[2], values_of(x)[1]});
    check(VecDestroy(&r));
  }
};

TEST(Resident, MonitorsAndConvergenceTestsMayUseVectors) {
  const Entries a = grid_entries(8);
  for (const std::string method : {"cg", "bcgs", "gmres -ksp_pc_side right"}) {
    expect_paths_agree(a, "-ksp_type " + method, [&](const Solve &solve) {
      Watcher watcher{solve.matrix, {}, Values(a.size)};
      const auto monitor = [](KSP ksp, PetscInt, PetscReal, void *context) {
        static_cast<Watcher *>(context)->look(ksp);
        return PetscErrorCode{};
      };
      const auto test = [](KSP ksp, PetscInt iteration, PetscReal, KSPConvergedReason *reason, void *context) {
        static_cast<Watcher *>(context)->look(ksp);
        *reason = iteration == 5 ? KSP_CONVERGED_ITS : KSP_CONVERGED_ITERATING;
        return PetscErrorCode{};
      };
      check(KSPMonitorSet(solve.ksp, monitor, &watcher, nullptr));
      check(KSPSetConvergenceTest(solve.ksp, test, &watcher, nullptr));
      EXPECT_EQ(solve.solve(Random(1).values(a.size)).iterations, 5);
      return watcher.seen;
    });
  }
}

TEST(Resident, ShellAndOverriddenOperatorsTakeTheCopyingPath) {
  const Entries a = grid_entries(8);
  const auto twice = [](Mat, Vec x, Vec y) { return VecAXPBY(y, 2, 0, x); };
  const auto multiply = reinterpret_cast<void (*)()>(+twice);
  for (const bool shell : {true, false}) {
    const auto scenario = [&](const Solve &solve) {
      const Matrix op = shell ? Matrix() : a.matrix();
      if (shell) check(MatCreateShell(PETSC_COMM_SELF, a.size, a.size, a.size, a.size, nullptr, op.out()));
      check(shell ? MatShellSetOperation(op, MATOP_MULT, multiply) : MatSetOperation(op, MATOP_MULT, multiply));
      check(KSPSetOperators(solve.ksp, op, solve.matrix));
      Values x = solve.solve(Values(a.size, 2)).x;
      EXPECT_LT(relative_error(x, Values(a.size, 1)), 1e-8);
      return x;
    };
    expect_paths_agree(a, "", scenario, shell ? "because the operator's type is shell" : "has its own MatMult");
  }
}

TEST(Resident, NullSpacesAndFirstGuessesWork) {
  Entries a = grid_entries(8);
  const Values row_sums = a.times(Values(a.size, 1));
  for (int i = 0; i < a.size; ++i) a.at[{i, i}] -= row_sums[i];
  for (const bool constant : {true, false}) {
    expect_paths_agree(a, "-ksp_type cg -ksp_initial_guess_nonzero", [&](const Solve &solve) {
      const Vector basis = to_vector(solve.matrix, Values(a.size, 1.0 / 8));
      const bench::Handle<MatNullSpace, MatNullSpaceDestroy> space;
      check(MatNullSpaceCreate(PETSC_COMM_SELF, constant ? PETSC_TRUE : PETSC_FALSE, !constant, basis.out(),
                               space.out()));
      check(MatSetNullSpace(solve.matrix, space));
      check(MatSetTransposeNullSpace(solve.matrix, space));
      const Outcome outcome = solve.solve(to_vector(solve.matrix, Random(1).values(a.size)),
                                          to_vector(solve.matrix, Random(2).values(a.size)));
      EXPECT_GT(outcome.reason, 0);
      EXPECT_EQ(
          Vec { basis } -> ops->getarray, nullptr);
      return outcome.x;
    });
  }
}

TEST(Resident, GhostedAndNestedVectorsAreResidentButNoNestOfNests) {
  const Entries a = grid_entries(8);
  const auto ghosted = [&](const Solve &solve) {
    const Vector x, b;
    const PetscInt ghost = 3;
    check(VecCreateGhost(PETSC_COMM_SELF, a.size, a.size, 1, &ghost, x.out()));
    check(VecDuplicate(x, b.out()));
    check(VecSet(b, 1));
    return solve.solve(b, x).x;
  };
  expect_paths_agree(a, "", ghosted);
  for (const int depth : {1, 2}) {
    const auto nested = [&](const Solve &solve) {
      Vector b = to_vector(solve.matrix, Values(a.size, 1));
      for (int level = 0; level < depth; ++level) {
        const Vector inner = std::exchange(b, Vector());
        check(VecCreateNest(PETSC_COMM_SELF, 1, nullptr, inner.out(), b.out()));
      }
      const Vector x;
      check(VecDuplicate(b, x.out()));
      return solve.solve(b, x).x;
    };
    depth == 1 ? expect_paths_agree(a, "-ksp_type cg", nested)
               : expect_paths_agree(a, "-ksp_type cg", nested, "because inside a nest, the vectors' type is nest");
  }
}

TEST(Resident, PlacedArraysAndSolvingInPlaceWork) {
  const Entries a = grid_entries(8);
  expect_paths_agree(a, "-ksp_type bcgs", [&](const Solve &solve) {
    Values memory = Random(1).values(a.size);
    const Vector both = to_vector(solve.matrix, Values(a.size));
    check(VecPlaceArray(both, memory.data()));
    check(KSPSolve(solve.ksp, both, both));
    check(VecResetArray(both));
    return memory;
  });
}

TEST(Resident, TheCallersObjectsAreAsBeforeEvenAfterAnError) {
  const Entries a = grid_entries(8);
  const Values solution = Random(1).values(a.size);
  const Solve solve(a.matrix(), "gpuisai -ksp_type cg");
  const Vector b = to_vector(solve.matrix, a.times(solution)), x = to_vector(solve.matrix, Values(a.size));
  const _VecOps vector_table = *Vec { x } -> ops;
  const _MatOps matrix_table = *Mat { solve.matrix } -> ops;
  const auto expect_untouched = [&] {
    for (Vec vector : {Vec{b}, Vec{x}}) EXPECT_EQ(std::memcmp(vector->ops, &vector_table, sizeof vector_table), 0);
    EXPECT_EQ(std::memcmp(
                  Mat { solve.matrix } -> ops, &matrix_table, sizeof matrix_table),
              0);
    EXPECT_EQ(values_of(b), a.times(solution));
    check(VecScale(b, 1));  // no lock is left
  };
  const auto failing = [](KSP, PetscInt iteration, PetscReal, void *) {
    return iteration == 3 ? PETSC_ERR_USER : PetscErrorCode{};
  };
  check(KSPMonitorSet(solve.ksp, failing, nullptr, nullptr));
  // A user's monitor keeps the updates of x from being fused, which rounds complex numbers differently.
  const Solve three_steps(a.matrix(), "gpuisai -ksp_type cg -ksp_max_it 3");
  const auto harmless = [](KSP, PetscInt, PetscReal, void *) { return PetscErrorCode{}; };
  check(KSPMonitorSet(three_steps.ksp, harmless, nullptr, nullptr));
  const Values third_iterate = three_steps.solve(a.times(solution)).x;
  for (int round = 0; round < 4; ++round) {
    EXPECT_EQ(KSPSolve(solve.ksp, b, x), PETSC_ERR_USER);
    EXPECT_EQ(values_of(x), third_iterate);
    expect_untouched();
  }
  check(KSPMonitorCancel(solve.ksp));
  EXPECT_LT(relative_error(solve.solve(b, x).x, solution), 1e-8);
  expect_untouched();
}

TEST(Resident, WorkVectorsGetNoHostArrayUntilItIsAskedFor) {
  const Entries a = grid_entries(20);
  const auto allocator = PetscTrMalloc;
  for (const std::string method : {"cg", "bcgs", "gmres", "fgmres", "gcr"}) {
    for (const bool set_up_first : {false, true}) {
      SCOPED_TRACE(method);
      const Solve solve(a.matrix(), "gpuilu -ksp_type " + method);
      EXPECT_EQ(PetscTrMalloc, allocator);
      if (set_up_first) check(KSPSetUp(solve.ksp));
      const Vector b = to_vector(solve.matrix, Values(a.size, 1)), x = to_vector(solve.matrix, Values(a.size));
      static int arrays = 0;
      static decltype(PetscTrMalloc) own = nullptr;
      arrays = 0;
      own = std::exchange(PetscTrMalloc, [](std::size_t bytes, PetscBool clear, int line, const char *function,
                                            const char *file, void **result) {
        arrays += bytes > 0 && bytes % (400 * sizeof(PetscScalar)) == 0;
        return own(bytes, clear, line, function, file, result);
      });
      const PetscErrorCode code = KSPSolve(solve.ksp, b, x);
      PetscTrMalloc = own;
      check(code);
      EXPECT_EQ(arrays, 0);
      check(PCSetType(solve.pc, PCILU));
      EXPECT_LT(true_residual(solve.matrix, solve.solve(b, x).x, values_of(b)), 1e-8);
    }
  }
}

TEST(Resident, AFlexibleMethodFromBeforeTheLibraryCopies) {
  const Solve solve(grid_entries(5).matrix(), "gpuilu -ksp_type fgmres");
  // Any setter but our own shows that the constructor was not wrapped.
  for (const char *name : {"KSPFGMRESSetModifyPC_C", "KSPFlexibleSetModifyPC_C"}) {
    check(PetscObjectComposeFunction(reinterpret_cast<PetscObject>(KSP{solve.ksp}), name, KSPSetUp));
  }
  checked_iterations(solve);
  EXPECT_THAT(solve.view(), HasSubstr("because the KSP got the type fgmres before gpupc was loaded"));
}

TEST(Resident, TheKspsVectorsOutliveThePc) {
  const Entries a = grid_entries(8);
  const Values x = Random(1).values(a.size);
  const Solve solve(a.matrix(), "gpuisai");
  solve.solve(Values(a.size, 1));
  check(PCSetType(solve.pc, PCJACOBI));
  EXPECT_LT(relative_error(solve.solve(a.times(x)).x, x), 1e-7);
  check(PCSetType(solve.pc, PCGPUILU));
  EXPECT_LT(relative_error(solve.solve(a.times(x)).x, x), 1e-7);
}

TEST(Resident, GmresFindsItsHiddenVectorsAfterAResetAndAfterAnotherPc) {
  const Entries a = grid_entries(20);
  const Values b = Random(1).values(a.size);
  for (const std::string method : {"gmres", "fgmres", "lgmres", "pgmres"}) {
    const Solve solve(a.matrix(), "jacobi -ksp_gmres_restart 8 -ksp_type " + method);
    const auto expect_resident = [&] {
      check(PCSetType(solve.pc, PCGPUILU));
      const int before = crossings();
      EXPECT_GT(solve.solve(b).iterations, 16);
      EXPECT_LE(crossings() - before, 4) << method;
    };
    solve.solve(b);
    expect_resident();
    if (method == "lgmres") continue;  // PETSc leaks its vectors at a reset
    check(KSPReset(solve.ksp));
    check(KSPSetOperators(solve.ksp, solve.matrix, solve.matrix));
    expect_resident();
  }
}

}  // namespace
