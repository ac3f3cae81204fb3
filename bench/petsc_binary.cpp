// PETSc loads the objects. A file does not say what its scalars are, and PETSc takes them to be its own, so the
// objects' lengths are first checked against the file's.
#include "petsc_binary.hpp"

#include <array>
#include <cmath>
#include <fstream>
#include <optional>

#include "petsc_system.hpp"

namespace bench {
namespace {

using Viewer = Handle<PetscViewer, PetscViewerDestroy>;

[[noreturn]] void fail(const std::string &path, const std::string &cause) {
  throw std::runtime_error(path + ": " + cause);
}

struct Header {
  std::uint64_t class_id, rows;
  std::uint64_t columns = 1;
};

class Layout {
 public:
  Layout(const std::string &path, std::size_t index_bytes) : file_(path, std::ios::binary), index_bytes_(index_bytes) {}

  // Whether an object of PETSc's starts there, or the file ends.
  bool is_boundary(std::uint64_t offset) {
    constexpr std::uint64_t first_class = 1211211, last_class = 1211299;
    const std::optional<std::uint64_t> class_id = index_at(offset, 0);
    return class_id ? *class_id >= first_class && *class_id <= last_class : offset == size();
  }

  bool starts_with_matrix_or_vector() { return is_matrix_or_vector(index_at(0, 0)); }

  // The matrices and vectors that the file starts with, if their lengths fit scalars of that size.
  std::optional<std::vector<Header>> headers(std::size_t scalar_bytes) {
    std::vector<Header> found;
    for (std::uint64_t offset = 0; is_matrix_or_vector(index_at(offset, 0));) {
      Header header{index_at(offset, 0).value_or(0), index_at(offset, 1).value_or(size())};
      std::uint64_t indices = 2, scalars = header.rows;
      if (header.class_id == MAT_FILE_CLASSID) {
        header.columns = index_at(offset, 2).value_or(0);
        scalars = index_at(offset, 3).value_or(size());
        indices = 4 + header.rows + scalars;
      }
      if (header.rows >= size() || scalars >= size()) break;
      offset += indices * index_bytes_ + scalars * scalar_bytes;
      if (!is_boundary(offset)) return std::nullopt;
      found.push_back(header);
    }
    return found.empty() ? std::nullopt : std::optional(found);
  }

 private:
  static bool is_matrix_or_vector(std::optional<std::uint64_t> class_id) {
    return class_id && (*class_id == MAT_FILE_CLASSID || *class_id == VEC_FILE_CLASSID);
  }

  std::uint64_t size() {
    file_.clear();
    return file_.seekg(0, std::ios::end).tellg();
  }

  // The k-th big-endian integer from an offset on.
  std::optional<std::uint64_t> index_at(std::uint64_t offset, int k) {
    file_.clear();
    file_.seekg(static_cast<std::streamoff>(offset + k * index_bytes_));
    std::uint64_t number = 0;
    for (std::size_t byte = 0; byte < index_bytes_; ++byte) number = number << 8 | (file_.get() & 0xFF);
    return file_ ? std::optional(number) : std::nullopt;
  }

  std::ifstream file_;
  std::size_t index_bytes_;
};

std::vector<Header> checked_headers(const std::string &path) {
  Layout layout(path, sizeof(PetscInt));
  if (!layout.starts_with_matrix_or_vector()) fail(path, "the file's index size is not that of this PETSc");
  if (const auto headers = layout.headers(sizeof(PetscScalar))) return *headers;
  const std::array<std::pair<std::size_t, const char *>, 3> scalars{
      {{4, "single precision"}, {8, "real"}, {16, "complex"}}};
  for (const auto &[bytes, name] : scalars) {
    if (!layout.headers(bytes)) continue;
    fail(path, std::string("the file's values are ") + name + ", and this PETSc's are not. Save it as Matrix Market");
  }
  fail(path, "the PETSc binary file is cut short, or holds a dense matrix");
}

// PETSc would put the options of PATH.info into the global database, where they would hold for later files too.
Viewer open_without_info(const std::string &path) {
  Viewer viewer;
  check(PetscViewerCreate(PETSC_COMM_SELF, viewer.out()));
  check(PetscViewerSetType(viewer, PETSCVIEWERBINARY));
  check(PetscViewerBinarySetSkipInfo(viewer, PETSC_TRUE));
  check(PetscViewerFileSetMode(viewer, FILE_MODE_READ));
  check(PetscViewerFileSetName(viewer, path.c_str()));
  return viewer;
}

int block_size_in_info(const std::string &path, PetscInt otherwise) {
  const Handle<PetscOptions, PetscOptionsDestroy> info;
  PetscInt block_size = otherwise;
  check(PetscOptionsCreate(info.out()));
  check(PetscOptionsInsertFile(PETSC_COMM_SELF, info, (path + ".info").c_str(), /*require=*/PETSC_FALSE));
  check(PetscOptionsGetInt(info, nullptr, "-matload_block_size", &block_size, nullptr));
  return static_cast<int>(block_size);
}

double real_value(const std::string &path, int row, PetscScalar value) {
  if (PetscImaginaryPart(value) == 0 && std::isfinite(PetscRealPart(value))) return PetscRealPart(value);
  fail(path, "row " + std::to_string(row) + " has a value that is complex or not finite");
}

System load_matrix(const std::string &path, PetscViewer viewer) {
  const Matrix matrix;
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
      if (columns[k] < 0 || columns[k] >= rows) fail(path, "row " + std::to_string(i) + " has a column out of range");
      entries.push_back({i, static_cast<int>(columns[k]), real_value(path, i, values[k])});
    }
    check(MatRestoreRow(matrix, i, &length, &columns, &values));
  }
  return assemble(path, static_cast<int>(rows), entries, block_size_in_info(path, block_size));
}

std::vector<double> load_vector(const std::string &path, PetscViewer viewer, const Header &header, int rows) {
  if (header.class_id != VEC_FILE_CLASSID) fail(path, "expected vectors, but found a matrix");
  if (header.rows != static_cast<std::uint64_t>(rows)) {
    fail(path, "a vector has " + std::to_string(header.rows) + " rows, but the matrix " + std::to_string(rows));
  }
  const Vector vector;
  check(VecCreateSeq(PETSC_COMM_SELF, rows, vector.out()));
  check(VecLoad(vector, viewer));
  const PetscScalar *values = nullptr;
  check(VecGetArrayRead(vector, &values));
  const std::vector<PetscScalar> loaded(values, values + rows);
  check(VecRestoreArrayRead(vector, &values));
  std::vector<double> real(rows);
  for (int i = 0; i < rows; ++i) real[i] = real_value(path, i, loaded[i]);
  return real;
}

}  // namespace

bool is_petsc_binary(const std::string &path) {
  return Layout(path, 4).starts_with_matrix_or_vector() || Layout(path, 8).starts_with_matrix_or_vector();
}

SystemFile read_petsc_system(const std::string &path) {
  const std::vector<Header> headers = checked_headers(path);
  if (headers[0].class_id != MAT_FILE_CLASSID) fail(path, "expected a matrix, but found a vector");
  if (headers[0].rows != headers[0].columns || headers[0].rows == 0)
    fail(path, "the matrix must be square and not empty");
  const Viewer viewer = open_without_info(path);
  SystemFile file{load_matrix(path, viewer), {}};
  if (headers.size() > 1 && headers[1].class_id == VEC_FILE_CLASSID) {
    file.rhs = load_vector(path, viewer, headers[1], file.system.size());
  }
  return file;
}

Columns read_petsc_columns(const std::string &path, int rows) {
  const std::vector<Header> headers = checked_headers(path);
  const Viewer viewer = open_without_info(path);
  Columns columns;
  for (const Header &header : headers) columns.push_back(load_vector(path, viewer, header, rows));
  return columns;
}

}  // namespace bench
