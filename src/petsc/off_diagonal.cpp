// The private member that is used here is a Mat's getrow, as MatGetRow would leave its log event open after an error.
#include "petsc/off_diagonal.hpp"

#include <petsc/private/matimpl.h>

#include <algorithm>

#include "petsc/local_matrix.hpp"

namespace gpupc {
namespace {

std::vector<GlobalIndex> distinct_columns(const std::vector<OffDiagonal::Entry> &entries) {
  std::vector<GlobalIndex> columns(entries.size());
  std::transform(entries.begin(), entries.end(), columns.begin(), [](const auto &entry) { return entry.column; });
  std::sort(columns.begin(), columns.end());
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  return columns;
}

PetscInt row_length(Mat matrix, PetscInt row) {
  PetscInt length = 0;
  check(MatGetRow(matrix, row, &length, nullptr, nullptr));
  const PetscInt found = length;
  check(MatRestoreRow(matrix, row, &length, nullptr, nullptr));
  return found;
}

// PETSc has no getter for this.
bool gives_rows(Mat matrix) {
  Mat part = local_parts(matrix).diagonal;
  if (part->rmap->n == 0) return false;
  PetscInt length = 0;
  check(PetscPushErrorHandler(PetscReturnErrorHandler, nullptr));
  const PetscErrorCode refusal = part->ops->getrow(part, 0, &length, nullptr, nullptr);
  check(PetscPopErrorHandler());
  return refusal == PETSC_SUCCESS;
}

}  // namespace

UpperRowsPermitted::UpperRowsPermitted(Mat matrix) : matrix_(matrix), was_permitted_(gives_rows(matrix)) {
  check(MatGetRowUpperTriangular(matrix));
}

UpperRowsPermitted::~UpperRowsPermitted() {
  static_cast<void>(was_permitted_ ? MatGetRowUpperTriangular(matrix_) : MatRestoreRowUpperTriangular(matrix_));
}

OffDiagonal::OffDiagonal(int rows, const std::vector<Entry> &entries)
    : ghosts(distinct_columns(entries)), pattern(rows, static_cast<int>(ghosts.size())) {
  std::fill(pattern.start.begin(), pattern.start.end(), 0);
  for (const Entry &entry : entries) ++pattern.start[entry.row + 1];
  pattern.allocate_rows();
  for (const Entry &entry : entries) {
    const auto ghost = std::lower_bound(ghosts.begin(), ghosts.end(), entry.column);
    pattern.column[values.size()] = static_cast<int>(ghost - ghosts.begin());
    values.push_back(entry.value);
  }
}

OffDiagonal OffDiagonal::of_mpisbaij(Mat matrix) {
  PetscInt first = 0, end = 0;
  check(MatGetOwnershipRange(matrix, &first, &end));
  const UpperRowsPermitted permitted(matrix);
  LocalMatrix local(matrix, local_parts(matrix).diagonal);
  const PatternView diagonal = local.host().pattern;
  const int block_size = local.host().block.rows;

  std::vector<Entry> entries;
  for (int block_row = 0; block_row < diagonal.rows; ++block_row) {
    const int first_row = block_row * block_size;
    if (row_length(matrix, first + first_row) == PetscInt{diagonal.length(block_row)} * block_size) continue;
    for (int row = first_row; row < first_row + block_size; ++row) {
      PetscInt length = 0;
      const PetscInt *columns = nullptr;
      const PetscScalar *row_values = nullptr;
      check(MatGetRow(matrix, first + row, &length, &columns, &row_values));
      for (PetscInt k = 0; k < length; ++k) {
        if (columns[k] >= end) entries.push_back({row, columns[k], row_values[k]});
      }
      check(MatRestoreRow(matrix, first + row, &length, &columns, &row_values));
    }
  }
  return {static_cast<int>(end - first), entries};
}

}  // namespace gpupc
