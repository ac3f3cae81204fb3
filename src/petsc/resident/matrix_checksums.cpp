#include "petsc/resident/matrix_checksums.hpp"

namespace gpupc {

MatrixChecksums::MatrixChecksums(Mat matrix, Parts wanted) {
  const LocalParts parts = local_parts(matrix);
  if (wanted == Parts::all) parts_.emplace_back(matrix, parts.diagonal).add_arrays_to(checksums_);
  if (parts.off_diagonal) parts_.emplace_back(matrix, parts.off_diagonal).add_arrays_to(checksums_);
  // No program can point into this part of MPISBAIJ, but MatRealPart changes it without raising the matrix's state.
  if (complex_scalars && type_of(matrix) == MATMPISBAIJ) {
    const std::vector<PetscScalar> &values = copied_part_.emplace(OffDiagonal::of(matrix)).values;
    checksums_.add_values(values.data(), values.size() * sizeof(PetscScalar));
  }
}

}  // namespace gpupc
