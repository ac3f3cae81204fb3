#include "petsc/ordering.hpp"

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
  PetscInt count = 0;
  check(ISGetLocalSize(by_row, &count));
  const OpenArray<IS, const PetscInt, ISGetIndices, ISRestoreIndices> indices(by_row);
  const int indices_per_block = count == rows ? 1 : block_size;
  Indices order;
  order.reserve(rows);
  std::vector<bool> placed(rows);
  for (PetscInt k = 0; k < count; ++k) {
    const auto row = static_cast<int>(indices.data()[k] / indices_per_block);
    if (row < 0 || row >= rows || placed[row]) continue;
    placed[row] = true;
    order.push_back(row);
  }
  if (static_cast<int>(order.size()) != rows) {
    throw Error(Cause::unsupported, concat("The ordering ", name, " is no permutation of this matrix's rows"));
  }
  return order;
}

}  // namespace gpupc
