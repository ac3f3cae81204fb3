#include "petsc_system.hpp"

#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "matrix_market.hpp"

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

// Reads the big-endian class, rows, columns and entries. Returns false if this is no PETSc matrix.
bool check_binary_header(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  std::array<PetscInt64, 4> header{};
  for (PetscInt64 &number : header) {
    for (std::size_t k = 0; k < sizeof(PetscInt); ++k) number = (number & 0xFFFFFFFFFFFF) << 8 | (file.get() & 0xFF);
  }
  const auto [kind, rows, columns, entries] = header;
  if (file && kind != MAT_FILE_CLASSID &&
      (sizeof(PetscInt) == 4 ? kind == 0 && rows == MAT_FILE_CLASSID : kind >> 32 == MAT_FILE_CLASSID)) {
    throw std::runtime_error(path + ": the file's index size is not that of this PETSc");
  }
  if (kind != MAT_FILE_CLASSID) return false;
  if (file && (rows != columns || rows == 0))
    throw std::runtime_error(path + ": the matrix must be square and not empty");
  const std::uintmax_t needed = (4 + rows + entries) * sizeof(PetscInt) + entries * sizeof(PetscScalar);
  if (!file || std::filesystem::file_size(path) < needed) {
    throw std::runtime_error(path + ": the PETSc binary file is cut short, or holds a dense matrix");
  }
  return true;
}

System read_binary(const std::string &path) {
  const Handle<PetscViewer, PetscViewerDestroy> viewer;
  const Matrix matrix;
  check(PetscViewerBinaryOpen(PETSC_COMM_SELF, path.c_str(), FILE_MODE_READ, viewer.out()));
  check(MatCreate(PETSC_COMM_SELF, matrix.out()));
  check(MatSetType(matrix, MATSEQAIJ));
  check(MatLoad(matrix, viewer));
  PetscInt rows = 0, block_size = 1;
  check(MatGetSize(matrix, &rows, nullptr));
  check(MatGetBlockSize(matrix, &block_size));
  std::vector<Entry> entries;
  for (int i = 0; i < rows; ++i) {
    PetscInt length = 0;
    const PetscInt *columns = nullptr;
    const PetscScalar *values = nullptr;
    check(MatGetRow(matrix, i, &length, &columns, &values));
    for (PetscInt k = 0; k < length; ++k) {
      if (columns[k] < 0 || columns[k] >= rows || PetscImaginaryPart(values[k]) != 0) {
        throw std::runtime_error(path + ": row " + std::to_string(i) + " has a column out of range or a complex value");
      }
      entries.push_back({i, static_cast<int>(columns[k]), PetscRealPart(values[k])});
    }
    check(MatRestoreRow(matrix, i, &length, &columns, &values));
  }
  return assemble(path, static_cast<int>(rows), entries, static_cast<int>(block_size));
}

void attach_rigid_body_modes(Mat matrix, const std::vector<double> &coordinates) {
  const Vector places;
  const Handle<MatNullSpace, MatNullSpaceDestroy> modes;
  PetscScalar *values = nullptr;
  check(MatCreateVecs(matrix, places.out(), nullptr));
  check(VecGetArrayWrite(places, &values));
  std::copy(coordinates.begin(), coordinates.end(), values);
  check(VecRestoreArrayWrite(places, &values));
  check(MatNullSpaceCreateRigidBody(places, modes.out()));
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
  check(MatSetOption(matrix, MAT_ROW_ORIENTED, PETSC_FALSE));
  std::vector<PetscInt> columns;
  std::vector<PetscScalar> values;
  const auto first_value = [&](PetscInt i) {
    return system.values.begin() + std::ptrdiff_t{block_size} * block_size * system.start[i];
  };
  for (PetscInt i = 0; i < system.block_rows(); ++i) {
    columns.assign(system.column.begin() + system.start[i], system.column.begin() + system.start[i + 1]);
    values.assign(first_value(i), first_value(i + 1));
    check(MatSetValuesBlocked(matrix, 1, &i, lengths[i], columns.data(), values.data(), INSERT_VALUES));
  }
  check(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  if (!system.coordinates.empty()) attach_rigid_body_modes(matrix, system.coordinates);
  return matrix;
}

System read_system(const std::string &path) {
  System system = check_binary_header(path) ? read_binary(path) : read_matrix_market(path);
  system.name = std::filesystem::path(path).stem();
  return system;
}

}  // namespace bench
