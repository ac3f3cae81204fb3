// A program may write to a matrix's arrays without telling PETSc, whose own product then has the new values. These run
// on any number of ranks, so none uses ASSERT.
#include <petsc/private/petscimpl.h>

#include "support.hpp"

namespace {

// A pointer to its values that has been given back.
PetscScalar *kept_values(Mat part) {
  MatType type = nullptr;
  PetscScalar *values = nullptr;
  check(MatGetType(part, &type));
  const bool aij = type == std::string(MATSEQAIJ), baij = type == std::string(MATSEQBAIJ);
  check((aij ? MatSeqAIJGetArray : baij ? MatSeqBAIJGetArray : MatSeqSBAIJGetArray)(part, &values));
  PetscScalar *kept = values;
  check((aij ? MatSeqAIJRestoreArray : baij ? MatSeqBAIJRestoreArray : MatSeqSBAIJRestoreArray)(part, &values));
  return kept;
}

// Only the last rank writes, and each time to another value.
class Writer {
 public:
  explicit Writer(Mat matrix) {
    Mat part = nullptr;
    check(MatGetDiagonalBlock(matrix, &part));
    values_ = kept_values(part);
  }
  void write() {
    if (PetscGlobalRank + 1 == PetscGlobalSize) values_[next_] *= 0.5;
    next_ += 7;
  }

 private:
  PetscScalar *values_;
  int next_ = 301;
};

Entries dominant_grid(int side = 30) { return grid_entries(side, 12); }

void expect_right(const Solve &solve, const Values &b, const Values &guess = {}) {
  const Vector x = to_vector(solve.matrix, guess.empty() ? Values(b.size()) : guess);
  const Outcome outcome = solve.solve(to_vector(solve.matrix, b), x);
  EXPECT_GT(outcome.reason, 0);
  EXPECT_LT(true_residual(solve.matrix, outcome.x, b), 1e-8);
}

TEST(KeptPointers, AWriteBetweenSolvesReachesTheDevice) {
  const Entries a = dominant_grid();
  const Values b = Random(1).values(a.size);
  for (MatType type : {MATAIJ, MATBAIJ, MATSBAIJ}) {
    for (const std::string options : {"gpuilu", "gpuamg -ksp_type bcgs", "gpujacobi -ksp_error_if_not_converged",
                                      "bjacobi -sub_pc_type gpuilu", "ksp -ksp_type fgmres -ksp_pc_type gpujacobi"}) {
      SCOPED_TRACE(options + ", " + type);
      const Solve solve(spread(a, type), options);
      Writer writer(solve.matrix);
      for (int round = 0; round < 3; ++round) {
        expect_right(solve, b);
        writer.write();
      }
      expect_in_view(solve, "last solve: resident on the device\n");
    }
  }
}

// Large enough for the check to run beside the solve.
TEST(KeptPointers, ASolveThatIsDoneAgainEqualsOneThatWasToldOfTheChange) {
  const Entries a = dominant_grid(200);
  const Values b = Random(1).values(a.size), guess = Random(2).values(a.size);
  for (const std::string start : {"false", "true"}) {
    const auto after_a_write = [&](const std::function<void(Mat)> &tell) {
      const Solve solve(spread(a), "gpujacobi -ksp_reuse_preconditioner -ksp_initial_guess_nonzero " + start);
      Writer writer(solve.matrix);
      check(KSPSetResidualHistory(solve.ksp, nullptr, PETSC_DECIDE, PETSC_TRUE));
      solve.solve(b);
      writer.write();
      tell(solve.matrix);
      const Outcome outcome = solve.solve(to_vector(solve.matrix, b), to_vector(solve.matrix, guess));
      PetscInt residuals = 0;
      check(KSPGetResidualHistory(solve.ksp, nullptr, &residuals));
      return std::tuple{outcome.x, outcome.iterations, residuals};
    };
    EXPECT_TRUE(after_a_write([](Mat) {}) == after_a_write([](Mat matrix) { Entries().insert_into(matrix); })) << start;
  }
}

TEST(KeptPointers, AWriteToTheOffDiagonalPartOrToABlockOfANestDoes) {
  const Entries a = dominant_grid();
  const Values b = Random(1).values(a.size);
  const Matrix matrix = spread(a), nest;
  Mat block = matrix, part = matrix;
  if (PetscGlobalSize > 1) check(MatMPIAIJGetSeqAIJ(matrix, nullptr, &part, nullptr));
  PetscScalar *values = kept_values(part);
  check(MatCreateNest(PETSC_COMM_WORLD, 1, nullptr, 1, nullptr, &block, nest.out()));
  for (Mat op : {Mat{matrix}, Mat{nest}}) {
    const Solve solve(matrix, "gpuisai");
    check(KSPSetOperators(solve.ksp, op, matrix));
    expect_right(solve, b);
    if (PetscGlobalRank == 0) values[6] *= 2;
    expect_right(solve, b);
    EXPECT_EQ(solve.figure("resident"), 1);
  }
}

TEST(KeptPointers, AWriteToTheColumnsDoes) {
  std::vector<PetscInt> start{0, 2, 3, 4}, column{0, 1, 1, 2};
  Values values{4, 1, 4, 4};
  const Matrix matrix;
  check(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, 3, 3, start.data(), column.data(), values.data(), matrix.out()));
  const Solve solve(matrix, "gpujacobi");
  expect_right(solve, {1, 2, 3});
  column[1] = 2;
  expect_right(solve, {1, 2, 3});
}

TEST(KeptPointers, AWriteBetweenTheSetUpAndTheSolveDoes) {
  const Entries a = dominant_grid();
  const Values b = Random(1).values(a.size);
  const auto write = [](KSP, Vec, Vec, void *writer) {
    return static_cast<Writer *>(writer)->write(), PetscErrorCode{};
  };
  for (const bool in_callback : {false, true}) {
    const Solve solve(spread(a), "gpuilu");
    Writer writer(solve.matrix);
    if (in_callback) check(KSPSetPreSolve(solve.ksp, write, &writer));
    for (int round = 0; round < 2; ++round) {
      check(MatScale(solve.matrix, 2));
      check(PCSetUp(solve.pc));
      if (!in_callback) writer.write();
      expect_right(solve, b);
    }
  }
}

TEST(KeptPointers, AWriteFromAMonitorDoes) {
  const Entries a = dominant_grid();
  const auto monitor = [](KSP, PetscInt iteration, PetscReal, void *writer) {
    if (iteration == 2) static_cast<Writer *>(writer)->write();
    return PetscErrorCode{};
  };
  const Solve solve(spread(a), "gpujacobi -ksp_type richardson");
  Writer writer(solve.matrix);
  check(KSPMonitorSet(solve.ksp, monitor, &writer, nullptr));
  expect_right(solve, Random(1).values(a.size));
  expect_in_view(solve, "because a callback wrote to the arrays of a matrix");
}

TEST(KeptPointers, AMonitorSeesOnlyTheSolveWithTheNewValues) {
  const Entries a = dominant_grid();
  const Values b = Random(1).values(a.size);
  const Solve solve(spread(a), "gpuilu -ksp_type bcgs");
  Writer writer(solve.matrix);
  solve.solve(b);
  int starts = 0;
  const auto count_starts = [](KSP, PetscInt iteration, PetscReal, void *count) {
    *static_cast<int *>(count) += iteration == 0;
    return PetscErrorCode{};
  };
  check(KSPMonitorSet(solve.ksp, count_starts, &starts, nullptr));
  writer.write();
  expect_right(solve, b);
  EXPECT_EQ(starts, 1);
}

// Recent releases do so after the set-up, which then cannot be told from one that the program asked for earlier.
bool calls_presolve_before_set_up() {
  const Solve solve(grid_entries(2).matrix(), "gpuilu");
  int factorizations = event_count("GPUPCFactor");
  const auto subtract = [](KSP, Vec, Vec, void *count) {
    *static_cast<int *>(count) -= event_count("GPUPCFactor");
    return PetscErrorCode{};
  };
  check(KSPSetPreSolve(solve.ksp, subtract, &factorizations));
  solve.solve(Values(4, 1));
  return factorizations == 0;
}

TEST(KeptPointers, ASolveThatSendsTheValuesChecksNothing) {
  const int for_three_steps = calls_presolve_before_set_up() ? 0 : 3;
  const Entries a = dominant_grid();
  const Values b = Random(1).values(a.size);
  const Solve solve(spread(a), "gpuamg");
  const int checks = event_count("GPUPCMatCheck") + for_three_steps;
  for (int step = 0; step < 3; ++step) {
    check(MatShift(solve.matrix, 1));
    if (step == 2) check(KSPSetOperators(solve.ksp, solve.matrix, solve.matrix));  // as SNES does
    expect_right(solve, b);
  }
  EXPECT_EQ(event_count("GPUPCMatCheck"), checks);
  const int uploads = event_count("GPUPCMatToDev");
  expect_right(solve, b);
  EXPECT_EQ(event_count("GPUPCMatCheck"), checks + 1);
  EXPECT_EQ(event_count("GPUPCMatToDev"), uploads);
}

}  // namespace
