#include "petsc/ordering.hpp"

#include <numeric>

#include "petsc/local_matrix.hpp"

namespace gpupc {

Indices petsc_ordering(Mat part, const std::string &name, int block_size) {
  PetscInt scalar_rows = 0;
  check(MatGetLocalSize(part, &scalar_rows, nullptr));
  const auto rows = static_cast<int>(scalar_rows / block_size);
  if (rows == 0) return {};
  Owned<IS, ISDestroy> by_row, by_column;
  check(MatGetOrdering(part, name.c_str(), by_row.out(), by_column.out()));
  PetscBool same = PETSC_FALSE;
  if (by_row && by_column) check(ISEqualUnsorted(by_row, by_column, &same));
  if (!same) {
    throw Error(Cause::unsupported, concat("The ordering ", name, " does not order rows and columns alike. ",
                                           "Use natural, multicolor, rcm, nd, 1wd or qmd"));
  }
  const std::vector<PetscInt> indices = indices_in(by_row);
  const auto count = static_cast<PetscInt>(indices.size());
  const int rows_per_index = static_cast<int>(scalar_rows / std::max<PetscInt>(count, 1));
  Indices order;
  order.reserve(rows);
  std::vector<bool> placed(rows);
  for (PetscInt k = 0; k < count * rows_per_index; ++k) {
    const PetscInt scalar_row = indices[k / rows_per_index] * rows_per_index + k % rows_per_index;
    const auto row = static_cast<int>(scalar_row / block_size);
    if (row < 0 || row >= rows || placed[row]) continue;
    placed[row] = true;
    order.push_back(row);
  }
  if (static_cast<int>(order.size()) != rows) {
    throw Error(Cause::unsupported, concat("The ordering ", name, " is no permutation of this matrix's rows"));
  }
  return order;
}

Indices columns_for_nonzero_diagonal(Mat part, const std::string &name, PetscReal tolerance) {
  PetscInt rows = 0;
  check(MatGetLocalSize(part, &rows, nullptr));
  Indices column_of(rows);
  std::iota(column_of.begin(), column_of.end(), 0);
  // PETSc reorders no other storage.
  if (rows == 0 || storage_of(part) != Storage::aij) return column_of;
  const Indices order = name == MATORDERINGNATURAL ? column_of : petsc_ordering(part, name, 1);
  const std::vector<PetscInt> indices(order.begin(), order.end());
  Owned<IS, ISDestroy> by_row, by_column;
  for (IS *set : {by_row.out(), by_column.out()}) {
    check(ISCreateGeneral(PETSC_COMM_SELF, rows, indices.data(), PETSC_COPY_VALUES, set));
    check(ISSetPermutation(*set));
  }
  check(MatReorderForNonzeroDiagonal(part, tolerance, by_row, by_column));
  const std::vector<PetscInt> swapped = indices_in(by_column);
  for (PetscInt k = 0; k < rows; ++k) column_of[order[k]] = static_cast<int>(swapped[k]);
  return column_of;
}

}  // namespace gpupc
