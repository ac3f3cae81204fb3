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

// PETSc hands out only single rows of this part.
OffDiagonal of_mpisbaij(Mat matrix) {
  const PetscInt first = matrix->rmap->rstart, end = matrix->rmap->rend;
  const UpperRowsPermitted permitted(matrix);
  LocalMatrix local(matrix, local_parts(matrix).diagonal);
  const PatternView diagonal = local.host().pattern;
  const int block_size = local.host().block.rows;
  const std::size_t block_scalars = local.host().block.scalars();

  std::vector<OffDiagonal::Entry> blocks;
  std::vector<PetscScalar> values;
  for (int block_row = 0; block_row < diagonal.rows; ++block_row) {
    const PetscInt first_row = first + PetscInt{block_row} * block_size;
    const PetscInt beside = row_length(matrix, first_row) - PetscInt{diagonal.length(block_row)} * block_size;
    if (beside == 0) continue;
    const std::size_t before = values.size();
    values.resize(before + static_cast<std::size_t>(beside) * block_size);
    for (int row = 0; row < block_size; ++row) {
      PetscInt length = 0;
      const PetscInt *columns = nullptr;
      const PetscScalar *row_values = nullptr;
      check(MatGetRow(matrix, first_row + row, &length, &columns, &row_values));
      for (std::size_t k = 0, at = before + row; k < static_cast<std::size_t>(length); ++k) {
        if (columns[k] < end) continue;
        if (at % block_scalars == 0) blocks.push_back({block_row, columns[k] / block_size, 0});
        values.at(at) = row_values[k];
        at += block_size;
      }
      check(MatRestoreRow(matrix, first_row + row, &length, &columns, &row_values));
    }
  }
  OffDiagonal part = OffDiagonal::of_entries(diagonal.rows, blocks);
  part.block_size = block_size;
  part.values = std::move(values);
  return part;
}

}  // namespace

UpperRowsPermitted::UpperRowsPermitted(Mat matrix) : matrix_(matrix), was_permitted_(gives_rows(matrix)) {
  check(MatGetRowUpperTriangular(matrix));
}

UpperRowsPermitted::~UpperRowsPermitted() {
  static_cast<void>(was_permitted_ ? MatGetRowUpperTriangular(matrix_) : MatRestoreRowUpperTriangular(matrix_));
}

OffDiagonal OffDiagonal::empty(int rows, int block_size) {
  OffDiagonal part{block_size, HostPattern(0, 0)};
  part.pattern.start = filled_indices(rows + 1, 0);
  return part;
}

OffDiagonal OffDiagonal::of_entries(int rows, const std::vector<Entry> &entries) {
  OffDiagonal part = empty(rows, 1);
  part.ghosts = distinct_columns(entries);
  part.pattern.columns = static_cast<int>(part.ghosts.size());
  for (const Entry &entry : entries) {
    const auto ghost = std::lower_bound(part.ghosts.begin(), part.ghosts.end(), entry.column);
    ++part.pattern.start[entry.row + 1];
    part.pattern.column.push_back(static_cast<int>(ghost - part.ghosts.begin()));
    part.values.push_back(entry.value);
  }
  sum_lengths(part.pattern.start);
  return part;
}

bool OffDiagonal::is_shown(Mat matrix) { return local_parts(matrix).off_diagonal || type_of(matrix) == MATMPISBAIJ; }

OffDiagonal OffDiagonal::of(Mat matrix) {
  if (type_of(matrix) == MATMPISBAIJ) return of_mpisbaij(matrix);
  const LocalParts parts = local_parts(matrix);
  LocalMatrix local(matrix, parts.off_diagonal ? parts.off_diagonal : parts.diagonal);
  const HostMatrix &host = local.host();
  const PatternView pattern = host.pattern;
  if (!parts.off_diagonal) return empty(pattern.rows, host.block.rows);
  OffDiagonal part{host.block.rows, HostPattern(0, pattern.columns)};
  part.pattern.start = bulk_copy(pattern.start, pattern.rows + std::size_t{1});
  part.pattern.column = bulk_copy(pattern.column, pattern.entries());
  part.ghosts.assign(parts.ghosts, parts.ghosts + pattern.columns);
  const auto *values = static_cast<const PetscScalar *>(host.values);
  part.values.assign(values, values + host.block.scalars() * pattern.entries());
  return part;
}

}  // namespace gpupc
