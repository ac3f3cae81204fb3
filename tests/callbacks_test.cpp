// What the caller's own code may do in the midst of a resident solve.
#include <petsc/private/vecimpl.h>

#include "support.hpp"

namespace {

#if PETSC_VERSION_LT(3, 23, 0)
TEST(Callbacks, ThatOfPcSetPreSolveIsCalledOnceAndMayChangeTheSystem) {
  const Entries a = grid_entries(8);
  const Values x = Random(1).values(a.size);
  const auto halve_matrix = [](PC pc, KSP) {
    Mat matrix = nullptr;
    check(PCGetOperators(pc, &matrix, nullptr));
    return MatScale(matrix, 0.5);
  };
  for (const std::string options : {"gpuilu", "bjacobi -sub_pc_type gpuilu", "bjacobi"}) {
    const Solve solve(a.matrix(), options);
    check(MatScale(solve.matrix, 2));
    check(PCSetPreSolve(solve.pc, halve_matrix));
    EXPECT_LT(relative_error(solve.solve(a.times(x)).x, x), 1e-8) << options;
  }
}
#endif

TEST(Callbacks, ThatOfKspSetPreSolveIsCalledOnceWhateverTheTypes) {
  const auto count = [](KSP, Vec, Vec, void *calls) { return ++*static_cast<int *>(calls), PetscErrorCode{}; };
  for (const std::string type : {"gpuilu", "ilu"}) {
    const Solve solve(grid_entries(4).matrix(), type);
    int calls = 0, solves = 0;
    check(KSPSetPreSolve(solve.ksp, count, &calls));
    for (KSPType method : {KSPGMRES, KSPCG, KSPBICG, KSPFGMRES}) {
      check(KSPSetType(solve.ksp, method));
      solve.solve(Values(16, 1));
      EXPECT_EQ(calls, ++solves) << type << method;
    }
  }
}

// What a monitor sees with gpuilu must be what it sees with ilu.
void expect_monitor_sees_the_same(void (*look)(KSP, Values &seen)) {
  const Entries a = grid_entries(8);
  struct Context {
    decltype(look) function;
    Values seen;
  };
  const auto monitor = [](KSP ksp, PetscInt, PetscReal, void *pointer) {
    auto &context = *static_cast<Context *>(pointer);
    context.function(ksp, context.seen);
    return PetscErrorCode{};
  };
  const auto seen_with = [&](const std::string &type) {
    Context context{look, {}};
    const Solve solve(a.matrix(), type + " -ksp_type richardson -ksp_max_it 4");
    const Vector x = to_vector(solve.matrix, Values(a.size));
    check(KSPMonitorSet(solve.ksp, monitor, &context, nullptr));
    solve.solve(to_vector(solve.matrix, Values(a.size, 1)), x);
    EXPECT_EQ(
        Vec { x } -> ops->getarray, nullptr);
    return context.seen;
  };
  EXPECT_LT(relative_error(seen_with("gpuilu"), seen_with("ilu")), 1e-12);
}

TEST(Callbacks, AnOpenArrayIsTheVector) {
  expect_monitor_sees_the_same([](KSP ksp, Values &seen) {
    const Vector r;
    PetscScalar *entries = nullptr, sum = 0;
    check(KSPBuildResidual(ksp, nullptr, nullptr, r.out()));
    check(VecGetArray(r, &entries));
    check(VecSum(r, &sum));
    entries[3] += sum;
    check(VecScale(r, 2));
    seen.push_back(entries[3]);
    entries[5] += 7;
    check(VecRestoreArray(r, &entries));
    check(VecSum(r, &sum));
    seen.push_back(sum);
  });
}

TEST(Callbacks, ASubvectorOfTheSolutionSharesItsValues) {
  expect_monitor_sees_the_same([](KSP ksp, Values &seen) {
    const bench::Handle<IS, ISDestroy> first;
    Vec x = nullptr, part = nullptr;
    check(ISCreateStride(PETSC_COMM_SELF, 5, 0, 1, first.out()));
    check(KSPGetSolution(ksp, &x));
    check(VecGetSubVector(x, first, &part));
    check(VecScale(x, 0.5));
    check(VecShift(part, 1));
    seen.push_back(values_of(part)[2]);
    check(VecRestoreSubVector(x, first, &part));
  });
}

TEST(Callbacks, AMonitorMayRunAResidentSolveOfItsOwn) {
  expect_monitor_sees_the_same([](KSP ksp, Values &seen) {
    const bench::Solver inner;
    const Vector image;
    Mat matrix = nullptr;
    Vec x = nullptr;
    PC pc = nullptr;
    check(KSPGetOperators(ksp, &matrix, nullptr));
    check(KSPGetSolution(ksp, &x));
    check(MatCreateVecs(matrix, image.out(), nullptr));
    check(KSPCreate(PETSC_COMM_SELF, inner.out()));
    check(KSPSetOperators(inner, matrix, matrix));
    check(KSPSetType(inner, KSPCG));
    check(KSPGetPC(inner, &pc));
    check(PCSetType(pc, PCGPUJACOBI));
    check(KSPSolve(inner, x, image));
    EXPECT_THAT(view_of(pc), HasSubstr("resident on the device\n"));
    EXPECT_EQ(
        Vec { image } -> ops->getarray, nullptr);
    seen.push_back(values_of(image)[2]);
  });
}

// Vectors on the program's own memory, which it reads as soon as PETSc has written to them.
struct OwnVectors {
  explicit OwnVectors(const Solve &own_solve, int size) : solve(own_solve), memory(size) {
    check(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, size, memory.data(), result.out()));
    ones = to_vector(solve.matrix, Values(size, 1));
  }

  PetscErrorCode use(PC to_apply = nullptr) {
    ++calls;
    if (to_apply) {
      memory[0] = 0;
      check(PCApply(to_apply, ones, result));
      EXPECT_NE(memory[0], PetscScalar(0));
    }
    check(MatMult(solve.matrix, ones, result));
    EXPECT_EQ(memory[0], PetscScalar(2));
    return PetscErrorCode{};
  }

  void expect_never_adopted() const {
    EXPECT_GT(calls, 1);
    for (Vec vector : {Vec{ones}, Vec{result}}) EXPECT_EQ(vector->ops->getarray, nullptr);
  }

  const Solve &solve;
  Values memory;
  Vector ones, result;
  int calls = 0;
};

// The callbacks' parameters differ between the methods, and between releases. The context comes last.
template <class... Parameters>
PetscErrorCode modify_pc(Parameters... parameters) {
  auto &own = *static_cast<OwnVectors *>(std::get<sizeof...(Parameters) - 1>(std::tuple{parameters...}));
  return own.use(own.solve.pc);
}

TEST(Callbacks, ModifyPcKeepsItsVectors) {
  const Entries a = grid_entries(20);
  for (const std::string method : {"fgmres -ksp_gmres_restart 12", "gcr -ksp_gcr_restart 12", "pipegcr"}) {
    if (complex_build && method == "pipegcr") continue;  // PETSc has it for real scalars only
    SCOPED_TRACE(method);
    const Solve solve(a.matrix(), "gpuilu -ksp_type " + method);
    OwnVectors own(solve, a.size);
    set_modify_pc(solve.ksp, modify_pc, modify_pc, &own);
    const int before = crossings();
    checked_iterations(solve);
    own.expect_never_adopted();
    // The callback may read and write b and x. gcr changes x in every iteration, and fgmres at each restart.
    const int restarts = own.calls / 12, changes_of_x = method[0] == 'f' ? restarts : own.calls;
    EXPECT_LE(crossings() - before, 3 + 2 * own.calls + 2 * changes_of_x + restarts)
        << "b, x, the callback's own applications, x both ways after each change, and b for each restart";
  }
}

TEST(Callbacks, AShellBesideOurPcKeepsItsVectors) {
  const Entries a = grid_entries(8);
  const auto set_up = [](PC shell) {
    OwnVectors *own = nullptr;
    check(PCShellGetContext(shell, &own));
    return own->use();
  };
  const auto apply = [](PC shell, Vec x, Vec y) {
    OwnVectors *own = nullptr;
    check(PCShellGetContext(shell, &own));
    check(own->use());
    check(VecAXPBY(own->result, 0.1, 0, x));
    return VecCopy(own->result, y);
  };
  const Solve solve(a.matrix(), "composite -pc_composite_pcs gpuilu,shell -ksp_pc_side right");
  OwnVectors own(solve, a.size);
  PC shell = nullptr;
  check(PCCompositeGetPC(solve.pc, 1, &shell));
  check(PCShellSetContext(shell, &own));
  check(PCShellSetSetUp(shell, set_up));
  check(PCShellSetApply(shell, apply));
  checked_iterations(solve);
  own.expect_never_adopted();
  EXPECT_THAT(solve.view(), HasSubstr("partly on the device"));
}

TEST(Callbacks, ThoseOfAnInnerSolverKeepTheirVectors) {
  const Entries a = grid_entries(8);
  const Solve solve(a.matrix(), "bjacobi -sub_pc_type gpuilu -sub_ksp_type cg -sub_ksp_max_it 2 -ksp_type fgmres");
  OwnVectors own(solve, a.size);
  check(KSPSetUp(solve.ksp));
  KSP block = solve.first_block();
  const auto monitor = [](KSP, PetscInt, PetscReal, void *context) {
    return static_cast<OwnVectors *>(context)->use();
  };
  const auto around = [](KSP, Vec, Vec, void *context) { return static_cast<OwnVectors *>(context)->use(); };
  check(KSPMonitorSet(block, monitor, &own, nullptr));
  check(KSPSetPreSolve(block, around, &own));
  check(KSPSetPostSolve(block, around, &own));
  checked_iterations(solve);
  own.expect_never_adopted();
  EXPECT_THAT(solve.view(), HasSubstr("resident on the device\n"));
}

TEST(Callbacks, TheViewOwnsUpToVectorsThatAMonitorReads) {
  const Entries a = grid_entries(8);
  const Solve solve(a.matrix(), "gpuilu -ksp_type cg -ksp_max_it 5");
  const auto read_solution = [](KSP ksp, PetscInt, PetscReal, void *) {
    Vec x = nullptr;
    check(KSPGetSolution(ksp, &x));
    values_of(x);
    return PetscErrorCode{};
  };
  check(KSPMonitorSet(solve.ksp, read_solution, nullptr, nullptr));
  const int before = crossings();
  solve.solve(Values(a.size, 1));
  EXPECT_THAT(solve.view(), HasSubstr("used vectors on the host"));
  EXPECT_EQ(number_after(solve.view(), "vectors copied in the last solve: "), crossings() - before);
}

}  // namespace
