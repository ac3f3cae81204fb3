// Callbacks that reach b and x through the program's own arrays. These run on any number of ranks, so none uses ASSERT.
#include <petsc/private/petscimpl.h>

#include <regex>

#include "support.hpp"

namespace {

struct Program {
  Program(const Entries &a, const std::string &options) : solve(spread(a, MATAIJ), options) {
    PetscInt rows = 0;
    check(MatGetLocalSize(solve.matrix, &rows, nullptr));
    rhs = Random(1).values(static_cast<int>(rows));
    solution = Random(2).values(static_cast<int>(rows));
    check(VecCreateMPIWithArray(PETSC_COMM_WORLD, a.block_size, rows, a.size, rhs.data(), b.out()));
    check(VecCreateMPIWithArray(PETSC_COMM_WORLD, a.block_size, rows, a.size, solution.data(), x.out()));
  }

  // Reads the solution, and writes to both arrays.
  PetscErrorCode look() {
    seen.push_back(solution[3]);
    solution[5] *= 0.999;
    rhs[7] += 1e-4;
    return PetscErrorCode{};
  }

  Solve solve;
  Values rhs, solution, seen;
  Vector b, x;
};

// The callbacks' parameters differ. The context comes last.
template <class... Parameters>
PetscErrorCode look(Parameters... parameters) {
  return static_cast<Program *>(std::get<sizeof...(Parameters) - 1>(std::tuple{parameters...}))->look();
}

// "@" stands for gpujacobi, and then for jacobi, which is the same operator on the host.
void expect_as_on_the_host(const std::string &options, const std::function<void(Program &)> &add_callback) {
  SCOPED_TRACE(options);
  const auto run = [&](const std::string &type) {
    Program program(grid_entries(9, 5), std::regex_replace(options, std::regex("@"), type) + " -ksp_max_it 7");
    add_callback(program);
    check(KSPSolve(program.solve.ksp, program.b, program.x));
    if (type == "gpujacobi") expect_in_view(program.solve, " on the device");
    EXPECT_GT(program.seen.size(), 5);
    program.seen.insert(program.seen.end(), program.solution.begin(), program.solution.end());
    return program.seen;
  };
  EXPECT_LT(relative_error(run("gpujacobi"), run("jacobi")), 1e-10);
}

TEST(OwnArrays, AMonitorOrAConvergenceTestReadsAndWritesThem) {
  const auto test = [](KSP, PetscInt, PetscReal, KSPConvergedReason *reason, void *program) {
    *reason = KSP_CONVERGED_ITERATING;
    return look(program);
  };
  for (const std::string method : {"cg", "bcgs", "richardson", "gmres -ksp_gmres_restart 3"}) {
    expect_as_on_the_host("@ -ksp_type " + method,
                          [](Program &program) { check(KSPMonitorSet(program.solve.ksp, look, &program, nullptr)); });
    expect_as_on_the_host("@ -ksp_type " + method, [&](Program &program) {
      check(KSPSetConvergenceTest(program.solve.ksp, test, &program, nullptr));
    });
  }
}

TEST(OwnArrays, SoDoesModifyPc) {
  for (const std::string method : {"fgmres -ksp_gmres_restart 3", "gcr", "pipegcr"}) {
    if (complex_build && method == "pipegcr") continue;  // PETSc has it for real scalars only
    expect_as_on_the_host("@ -ksp_type " + method,
                          [](Program &program) { set_modify_pc(program.solve.ksp, look, look, &program); });
  }
}

TEST(OwnArrays, SoDoesAShellBesideOurPc) {
  const auto apply = [](PC shell, Vec x, Vec y) {
    Program *program = nullptr;
    check(PCShellGetContext(shell, &program));
    check(program->look());
    return VecAXPBY(y, 0.01, 0, x);
  };
  expect_as_on_the_host("composite -pc_composite_pcs @,shell -ksp_type cg", [&](Program &program) {
    PC shell = nullptr;
    check(PCCompositeGetPC(program.solve.pc, 1, &shell));
    check(PCShellSetContext(shell, &program));
    check(PCShellSetApply(shell, apply));
  });
}

TEST(OwnArrays, SoDoTheCallbacksOfAnInnerSolver) {
  for (const auto set : {KSPSetPreSolve, KSPSetPostSolve}) {
    expect_as_on_the_host("bjacobi -sub_pc_type @ -ksp_type cg", [&](Program &program) {
      check(KSPSetUp(program.solve.ksp));
      check(set(program.solve.first_block(), look, &program));
    });
  }
}

TEST(OwnArrays, TheyFollowPetscsOperationsWithinACallback) {
  const auto monitor = [](KSP, PetscInt, PetscReal, void *context) {
    auto &program = *static_cast<Program *>(context);
    const Vector twin;
    PetscScalar sum = 0, *opened = nullptr;
    check(VecDuplicate(program.x, twin.out()));
    check(VecGetArray(twin, &opened));
    const PetscScalar *kept = opened;
    check(VecRestoreArray(twin, &opened));
    check(VecSum(program.x, &sum));
    check(program.look());
    check(VecShift(program.x, 1e-3 * sum));
    check(VecCopy(program.x, twin));
    program.seen.push_back(kept[5]);
    return program.look();
  };
  expect_as_on_the_host("@ -ksp_type richardson",
                        [&](Program &program) { check(KSPMonitorSet(program.solve.ksp, monitor, &program, nullptr)); });
}

TEST(OwnArrays, PetscsOwnMonitorsAndTestsCostNoCopy) {
  const Entries a = grid_entries(9);
  for (const std::string watcher : {"-ksp_monitor :/dev/null", "-ksp_monitor_true_residual :/dev/null",
                                    "-ksp_convergence_test skip", "-ksp_monitor_dynamic_tolerance"}) {
    for (const std::string method : {"cg", "fgmres -ksp_fgmres_modifypcnochange"}) {
      const Solve solve(spread(a), "gpuilu -ksp_max_it 6 -ksp_type " + method + " " + watcher);
      const int before = crossings();
      solve.solve(Values(a.size, 1));
      EXPECT_EQ(crossings() - before, 2) << method << watcher;
    }
  }
}

}  // namespace
