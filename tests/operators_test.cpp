// The operators and vectors of resident solves, on any number of ranks.
#include <petsc/private/vecimpl.h>

#include "support.hpp"

namespace {

TEST(Operators, TransposedSolvesAreResident) {
  for (MatType type : {MATAIJ, MATBAIJ, MATSBAIJ}) {
    const Entries a = random_entries(1, 40, 3, type == std::string(MATSBAIJ) ? Symmetry::values : Symmetry::none);
    const Values x = Random(1).values(a.size);
    for (const std::string configuration : {"gpuisai", "gpuilu -ksp_type bcgs", "gpuamg"}) {
      const Solve solve(spread(a, type), configuration);
      const Vector result = to_vector(solve.matrix, Values(a.size));
      check(KSPSetUp(solve.ksp));
      const int before = crossings();
      check(KSPSolveTranspose(solve.ksp, to_vector(solve.matrix, a.transposed().times(x)), result));
      EXPECT_EQ(crossings() - before, 2) << type << configuration;
      EXPECT_LT(relative_error(values_of(result), x), 1e-8) << type << configuration;
    }
  }
}

TEST(Operators, SymmetricStorageIsResident) {
  for (const Symmetry symmetry : {Symmetry::values, Symmetry::hermitian}) {
    // PETSc's Hermitian product takes no blocks.
    const Entries a = random_entries(1, 60, symmetry == Symmetry::values ? 3 : 1, symmetry);
    const Values x = Random(1).values(a.size);
    const Solve solve(spread(a, MATSBAIJ), "gpujacobi");
    if (symmetry == Symmetry::hermitian) check(MatSetOption(solve.matrix, MAT_HERMITIAN, PETSC_TRUE));
    const int before = crossings();
    EXPECT_LT(relative_error(solve.solve(a.times(x)).x, x), 1e-8);
    EXPECT_EQ(crossings() - before, 2);
  }
}

// It would give only the upper triangle, so it is an error unless the program has asked for that.
TEST(Operators, MatGetRowOnSymmetricStorageIsPermittedAsBefore) {
  const Entries a = random_entries(1, 30, 2, Symmetry::values);
  for (const std::string type : {"gpujacobi", "gpuamg"}) {
    for (const bool permitted : {false, true}) {
      const Solve solve(spread(a, MATSBAIJ), type);
      if (permitted) check(MatGetRowUpperTriangular(solve.matrix));
      solve.solve(Values(a.size, 1));
      Mat block = nullptr;
      PetscInt length = 0;
      check(MatGetDiagonalBlock(solve.matrix, &block));
      EXPECT_EQ(MatGetRow(block, 0, &length, nullptr, nullptr) == 0, permitted) << type;
    }
  }
}

// Its one ghost is the first entry of the next rank.
Vector ghosted_vector(Mat layout, const Values &values) {
  PetscInt first = 0, end = 0;
  check(MatGetOwnershipRange(layout, &first, &end));
  const PetscInt ghost = end % static_cast<PetscInt>(values.size());
  Vector vector;
  check(VecCreateGhost(PETSC_COMM_WORLD, end - first, PETSC_DECIDE, 1, &ghost, vector.out()));
  check(VecCopy(to_vector(layout, values), vector));
  return vector;
}

void expect_resident_with(Vector (*make_vector)(Mat, const Values &), void (*check_afterwards)(Vec x)) {
  const Entries a = grid_entries(12);
  const Values solution = Random(1).values(a.size);
  for (const std::string method : {"cg", "gmres -ksp_gmres_restart 7", "fgmres", "bcgs"}) {
    const Solve solve(spread(a, MATAIJ), "gpuisai -ksp_type " + method);
    const Vector b = make_vector(solve.matrix, a.times(solution)), x = make_vector(solve.matrix, Values(a.size));
    const int before = crossings();
    EXPECT_LT(relative_error(solve.solve(b, x).x, solution), 1e-8) << method;
    EXPECT_LE(crossings() - before, 3) << method << ": b, x, and a hidden vector's first use";
    check_afterwards(x);
  }
}

TEST(Operators, GhostedVectorsAreResident) {
  expect_resident_with(ghosted_vector, [](Vec x) {
    Vec local_form = nullptr;
    check(VecGhostGetLocalForm(x, &local_form));
    EXPECT_EQ(local_form->ops->getarray, nullptr);
    check(VecGhostRestoreLocalForm(x, &local_form));
  });
}

// As FEniCSx makes them: of two blocks with ghosts.
Vector nested_vector(Mat layout, const Values &values) {
  PetscInt first = 0, end = 0;
  check(MatGetOwnershipRange(layout, &first, &end));
  const PetscInt ghost = 0, third = (end - first) / 3;
  const std::array<Vector, 2> owners;
  check(VecCreateGhost(PETSC_COMM_WORLD, third, PETSC_DECIDE, 1, &ghost, owners[0].out()));
  check(VecCreateGhost(PETSC_COMM_WORLD, end - first - third, PETSC_DECIDE, 1, &ghost, owners[1].out()));
  std::array<Vec, 2> blocks{owners[0], owners[1]};
  Vector nest;
  PetscScalar *own = nullptr;
  check(VecCreateNest(PETSC_COMM_WORLD, 2, nullptr, blocks.data(), nest.out()));
  check(VecGetArray(nest, &own));
  std::copy(values.begin() + first, values.begin() + end, own);
  check(VecRestoreArray(nest, &own));
  return nest;
}

TEST(Operators, NestedVectorsAreResident) {
  expect_resident_with(nested_vector, [](Vec x) {
    Vec block = nullptr;
    check(VecNestGetSubVec(x, 1, &block));
    EXPECT_EQ(block->ops->getarray, nullptr);
  });
}

// The monitor's context is the Values in which it notes what it sees.
void expect_same_notes_on_both_paths(PetscErrorCode (*monitor)(KSP, PetscInt, PetscReal, void *),
                                     Vector (*make_vector)(Mat, const Values &)) {
  const Entries a = grid_entries(12);
  const auto seen_with = [&](const std::string &resident) {
    Values seen;
    const Solve solve(spread(a, MATAIJ), "gpuilu -ksp_type cg -ksp_max_it 5 -pc_gpuilu_resident " + resident);
    check(KSPMonitorSet(solve.ksp, monitor, &seen, nullptr));
    solve.solve(make_vector(solve.matrix, Values(a.size, 1)), make_vector(solve.matrix, Values(a.size)));
    return seen;
  };
  EXPECT_LT(relative_error(seen_with("true"), seen_with("false")), 1e-12);
}

TEST(Operators, AMonitorMayUseTheBlocksOfNestedVectors) {
  const auto monitor = [](KSP ksp, PetscInt, PetscReal, void *context) {
    auto &seen = *static_cast<Values *>(context);
    Vec x = nullptr, first = nullptr, second = nullptr;
    const Vector twin;
    const auto note_norm = [&](Vec vector) {
      PetscReal norm = 0;
      check(VecNorm(vector, NORM_2, &norm));
      seen.emplace_back(norm);
    };
    check(KSPGetSolution(ksp, &x));
    check(VecDuplicate(x, twin.out()));
    check(VecNestGetSubVec(twin, 0, &first));
    check(VecNestGetSubVec(twin, 1, &second));
    check(VecCopy(x, twin));
    note_norm(first);
    check(VecScale(twin, 3));
    note_norm(first);  // PETSc must not take the one that it has kept
    check(VecAXPY(twin, 2, x));
    check(VecSet(second, 1));  // which leaves the first as it is
    check(VecAXPY(twin, 2, x));
    note_norm(twin);
    return PetscErrorCode{};
  };
  expect_same_notes_on_both_paths(monitor, nested_vector);
}

TEST(Operators, AMonitorMayUseLocalFormsAndUpdateGhosts) {
  const auto monitor = [](KSP ksp, PetscInt, PetscReal, void *context) {
    auto &seen = *static_cast<Values *>(context);
    Vec x = nullptr, local_form = nullptr;
    const Vector twin;
    PetscScalar sum = 0;
    check(KSPGetSolution(ksp, &x));
    check(VecDuplicate(x, twin.out()));
    check(VecCopy(x, twin));
    check(VecGhostGetLocalForm(twin, &local_form));
    check(VecScale(twin, 3));
    check(VecShift(local_form, 1));
    check(VecScale(twin, 2));
    check(VecGhostUpdateBegin(twin, INSERT_VALUES, SCATTER_FORWARD));
    check(VecGhostUpdateEnd(twin, INSERT_VALUES, SCATTER_FORWARD));
    check(VecScale(twin, 5));
    check(VecSum(local_form, &sum));
    check(VecGhostRestoreLocalForm(twin, &local_form));
    seen.push_back(sum);
    return PetscErrorCode{};
  };
  expect_same_notes_on_both_paths(monitor, ghosted_vector);
}

// Changes one value, or a few, which only an exact check would show.
struct Change {
  const char *name;
  std::function<void(Mat)> before_first_solve, make;
};

constexpr PetscInt changed_row = 1234;

void add_to_one_entry(Mat matrix, PetscScalar amount) {
  if (PetscGlobalRank == 0) check(MatSetValue(matrix, changed_row, changed_row, amount, ADD_VALUES));
  check(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
}

Matrix with_one_entry_raised(Mat matrix, MatDuplicateOption values) {
  Matrix other;
  check(MatDuplicate(matrix, values, other.out()));
  add_to_one_entry(other, 50);
  return other;
}

Vector ones_but_one(Mat layout) {
  PetscInt size = 0;
  check(MatGetSize(layout, &size, nullptr));
  Values values(size, 1);
  values[changed_row] = 3;
  return to_vector(layout, values);
}

// Only rank 0 does it.
template <auto open_aij, auto restore_aij>
void write_to_array(Mat matrix) {
  if (PetscGlobalRank != 0) return;
  Mat block = nullptr;
  MatType type = nullptr;
  PetscScalar *values = nullptr;
  check(MatGetDiagonalBlock(matrix, &block));
  check(MatGetType(block, &type));
  const bool aij = type == std::string(MATSEQAIJ), baij = type == std::string(MATSEQBAIJ);
  check((aij ? open_aij : baij ? MatSeqBAIJGetArray : MatSeqSBAIJGetArray)(block, &values));
  values[4001] *= 1.25;
  check((aij ? restore_aij : baij ? MatSeqBAIJRestoreArray : MatSeqSBAIJRestoreArray)(block, &values));
}

std::vector<Change> changes() {
  const auto nothing = [](Mat) {};
  const auto store_and_change = [](Mat matrix) {
    check(MatSetOption(matrix, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
    check(MatStoreValues(matrix));
    add_to_one_entry(matrix, 50);
  };
  const auto add_imaginary_part = [](Mat matrix) { add_to_one_entry(matrix, Random(1).scalar()); };
  const auto axpy = [](MatStructure structure) {
    return [=](Mat matrix) {
      check(MatAXPY(matrix, 1, with_one_entry_raised(matrix, MAT_DO_NOT_COPY_VALUES), structure));
    };
  };
  return {
      {"retrieve", store_and_change, [](Mat matrix) { check(MatRetrieveValues(matrix)); }},
      {"array", nothing, write_to_array<MatSeqAIJGetArray, MatSeqAIJRestoreArray>},
      {"array for writing", nothing, write_to_array<MatSeqAIJGetArrayWrite, MatSeqAIJRestoreArrayWrite>},
      {"real part", add_imaginary_part, [](Mat matrix) { check(MatRealPart(matrix)); }},
      {"axpy", nothing, axpy(SAME_NONZERO_PATTERN)},
      {"axpy of a subset", nothing, axpy(SUBSET_NONZERO_PATTERN)},
      {"axpy of another pattern", nothing, axpy(DIFFERENT_NONZERO_PATTERN)},
      {"copy", nothing,
       [](Mat matrix) {
         check(MatCopy(with_one_entry_raised(matrix, MAT_COPY_VALUES), matrix, SAME_NONZERO_PATTERN));
       }},
      {"diagonal scale", nothing,
       [](Mat matrix) {
         const Vector scale = ones_but_one(matrix);
         check(MatDiagonalScale(matrix, scale, scale));
       }},
  };
}

TEST(Operators, EveryChangeThroughPetscReachesTheDevice) {
  const Entries a = grid_entries(100, 8);
  const Values b = Random(1).values(a.size);
  for (MatType type : {MATAIJ, MATBAIJ, MATSBAIJ}) {
    const Matrix original = spread(a, type);
    for (const Change &change : changes()) {
      const Matrix matrix;
      check(MatDuplicate(original, MAT_COPY_VALUES, matrix.out()));
      change.before_first_solve(matrix);
      const Solve solve(matrix, "gpujacobi -ksp_reuse_preconditioner");
      solve.solve(b);
      change.make(matrix);
      EXPECT_LT(true_residual(matrix, solve.solve(b).x, b), 1e-8) << type << ", " << change.name;
      EXPECT_EQ(solve.figure("resident"), 1);
    }
  }
}

TEST(Operators, ReadingAMatrixDoesNotCountAsAChange) {
  const Entries a = grid_entries(10, 8);
  const Values b = Random(1).values(a.size);
  for (MatType type : {MATAIJ, MATBAIJ, MATSBAIJ}) {
    const Solve solve(spread(a, type), "gpuisai");
    solve.solve(b);
    const int factorizations = event_count("GPUPCFactor"), packs = event_count("GPUPCPack");
    solve.solve(b);
    EXPECT_EQ(event_count("GPUPCFactor"), factorizations) << type;
    EXPECT_EQ(event_count("GPUPCPack"), packs) << type;
  }
}

TEST(Operators, AMatrixThatAMonitorChangesOrDuplicatesIsRight) {
  const Entries a = grid_entries(10, 8);
  const Values b = Random(1).values(a.size);
  const auto monitor = [](KSP ksp, PetscInt iteration, PetscReal, void *twin) {
    Mat matrix = nullptr;
    check(KSPGetOperators(ksp, &matrix, nullptr));
    if (iteration != 2) return PetscErrorCode{};
    check(MatShift(matrix, 1));
    return MatDuplicate(matrix, MAT_COPY_VALUES, static_cast<Mat *>(twin));
  };
  for (MatType type : {MATAIJ, MATBAIJ}) {
    const Matrix twin;
    const Solve solve(spread(a, type), "gpujacobi -ksp_type richardson");
    check(KSPMonitorSet(solve.ksp, monitor, twin.out(), nullptr));
    const Values x = solve.solve(b).x;
    EXPECT_LT(true_residual(twin, x, b), 1e-8) << type;
    const Solve with_twin(twin, "gpujacobi");
    EXPECT_LT(relative_error(with_twin.solve(b).x, x), 1e-8) << type;
    EXPECT_EQ(with_twin.figure("resident"), 1);
  }
}

}  // namespace
