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

int rank_count() {
  int count = 1;
  MPI_Comm_size(PETSC_COMM_WORLD, &count);
  return count;
}

bool is_first_rank() {
  int rank = 0;
  MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
  return rank == 0;
}

Matrix to_petsc(const System &system, MPI_Comm comm) {
  const PetscInt block_size = system.block_size;
  PetscInt rows = PETSC_DECIDE, all_rows = system.block_rows(), end = 0;
  check(PetscSplitOwnership(comm, &rows, &all_rows));
  MPI_Scan(&rows, &end, 1, MPIU_INT, MPI_SUM, comm);
  const PetscInt first = end - rows;
  std::vector<PetscInt> own(rows), beside(rows);
  for (PetscInt i = first; i < end; ++i) {
    for (int at = system.start[i]; at < system.start[i + 1]; ++at) {
      ++(system.column[at] >= first && system.column[at] < end ? own : beside)[i - first];
    }
  }
  Matrix matrix;
  check(MatCreate(comm, matrix.out()));
  check(MatSetSizes(matrix, rows * block_size, rows * block_size, system.size(), system.size()));
  check(MatSetType(matrix, block_size > 1 ? MATBAIJ : MATAIJ));
  check(MatXAIJSetPreallocation(matrix, block_size, own.data(), beside.data(), nullptr, nullptr));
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
  PetscInt first = 0, end = 0;
  check(MatGetOwnershipRange(matrix, &first, &end));
  for (PetscInt i = first / system.block_size; i < end / system.block_size; ++i) {
    columns.assign(system.column.begin() + system.start[i], system.column.begin() + system.start[i + 1]);
    values.assign(first_value(i), first_value(i + 1));
    check(MatSetValuesBlocked(matrix, 1, &i, static_cast<PetscInt>(columns.size()), columns.data(), values.data(),
                              INSERT_VALUES));
  }
  check(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
}

Matrix discrete_gradient(const Edges &edges, Mat layout) {
  PetscInt first = 0, end = 0;
  check(MatGetOwnershipRange(layout, &first, &end));
  Matrix gradient;
  check(MatCreateAIJ(PetscObjectComm(reinterpret_cast<PetscObject>(layout)), end - first, PETSC_DECIDE, PETSC_DETERMINE,
                     edges.nodes(), 2, nullptr, 2, nullptr, gradient.out()));
  for (PetscInt edge = first; edge < end; ++edge) {
    check(MatSetValue(gradient, edge, edges.ends[edge][0], -1, INSERT_VALUES));
    check(MatSetValue(gradient, edge, edges.ends[edge][1], 1, INSERT_VALUES));
  }
  check(MatAssemblyBegin(gradient, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(gradient, MAT_FINAL_ASSEMBLY));
  return gradient;
}

void set_coordinates(PC pc, const Edges &edges, Mat gradient) {
  PetscInt first = 0, end = 0;
  check(MatGetOwnershipRangeColumn(gradient, &first, &end));
  const auto all = edges.node_coordinates.begin();
  const std::ptrdiff_t per_node = edges.dimension;
  std::vector<PetscReal> own(all + per_node * first, all + per_node * end);
  check(PCSetCoordinates(pc, edges.dimension, end - first, own.data()));
}

Vector to_petsc(Mat layout, const std::vector<double> &values) {
  Vector vector;
  PetscScalar *array = nullptr;
  check(MatCreateVecs(layout, vector.out(), nullptr));
  PetscInt first = 0, end = 0;
  check(VecGetOwnershipRange(vector, &first, &end));
  check(VecGetArrayWrite(vector, &array));
  std::copy(values.begin() + first, values.begin() + end, array);
  check(VecRestoreArrayWrite(vector, &array));
  return vector;
}

}  // namespace bench
