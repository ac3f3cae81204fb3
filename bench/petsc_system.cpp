#include "petsc_system.hpp"

#include <algorithm>

namespace bench {
namespace {

// The third parameter is `char **` in older releases.
template <class Text>
std::string specific_message(PetscErrorCode (*get)(PetscErrorCode, const char **, Text *), PetscErrorCode code) {
  const char *general = nullptr;
  Text specific = nullptr;
  static_cast<void>(get(code, &general, &specific));
  return specific && *specific ? specific : general ? general : "PETSc error";
}

void attach_rigid_body_modes(Mat matrix, const std::vector<double> &coordinates) {
  const Handle<MatNullSpace, MatNullSpaceDestroy> modes;
  check(MatNullSpaceCreateRigidBody(to_petsc(matrix, coordinates), modes.out()));
  check(MatSetNearNullSpace(matrix, modes));
}

}  // namespace

void check(PetscErrorCode code) {
  if (code != 0) throw std::runtime_error(specific_message(PetscErrorMessage, code));
}

Matrix to_petsc(const System &system) {
  Matrix matrix;
  const PetscInt size = system.size(), block_size = system.block_size;
  std::vector<PetscInt> lengths(system.block_rows());
  for (int i = 0; i < system.block_rows(); ++i) lengths[i] = system.start[i + 1] - system.start[i];
  check(MatCreate(PETSC_COMM_SELF, matrix.out()));
  check(MatSetSizes(matrix, size, size, size, size));
  check(MatSetType(matrix, block_size > 1 ? MATSEQBAIJ : MATSEQAIJ));
  check(MatXAIJSetPreallocation(matrix, block_size, lengths.data(), nullptr, nullptr, nullptr));
  insert_values(system, system.values, matrix);
  if (!system.coordinates.empty()) attach_rigid_body_modes(matrix, system.coordinates);
  return matrix;
}

void insert_values(const System &system, const std::vector<double> &all_values, Mat matrix) {
  check(MatSetOption(matrix, MAT_ROW_ORIENTED, PETSC_FALSE));
  std::vector<PetscInt> columns;
  std::vector<PetscScalar> values;
  const auto first_value = [&](PetscInt i) {
    return all_values.begin() + std::ptrdiff_t{system.block_size} * system.block_size * system.start[i];
  };
  for (PetscInt i = 0; i < system.block_rows(); ++i) {
    columns.assign(system.column.begin() + system.start[i], system.column.begin() + system.start[i + 1]);
    values.assign(first_value(i), first_value(i + 1));
    check(MatSetValuesBlocked(matrix, 1, &i, static_cast<PetscInt>(columns.size()), columns.data(), values.data(),
                              INSERT_VALUES));
  }
  check(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
}

Vector to_petsc(Mat layout, const std::vector<double> &values) {
  Vector vector;
  PetscScalar *array = nullptr;
  check(MatCreateVecs(layout, vector.out(), nullptr));
  check(VecGetArrayWrite(vector, &array));
  std::copy(values.begin(), values.end(), array);
  check(VecRestoreArrayWrite(vector, &array));
  return vector;
}

}  // namespace bench
