// The private member that is written here is an object's state, which StateKept puts back.
#include "petsc/local_matrix.hpp"

#include <petsc/private/petscimpl.h>

#include "linalg/rank_limit.hpp"

namespace gpupc {
namespace {

bool has_base(Mat matrix, const char *type) { return type_of(matrix).rfind(type, 0) == 0; }

// BAIJ and SBAIJ have no read-only access to their values, and some releases take any access for a change, which
// would force a new set-up. This puts the matrix's state back at the end of a scope.
class StateKept {
 public:
  explicit StateKept(Mat matrix) : object_(as_object(matrix)), state_(object_->state) {}
  ~StateKept() { object_->state = state_; }
  StateKept(const StateKept &) = delete;
  StateKept &operator=(const StateKept &) = delete;

 private:
  PetscObject object_;
  PetscObjectState state_;
};

// For AIJ, PETSc would compress to its inodes.
PetscBool compress_blocks(Storage storage) { return storage == Storage::aij ? PETSC_FALSE : PETSC_TRUE; }

}  // namespace

Storage storage_of(Mat matrix) {
  if (has_base(matrix, MATSEQAIJ) || has_base(matrix, MATMPIAIJ)) return Storage::aij;
  if (has_base(matrix, MATSEQBAIJ) || has_base(matrix, MATMPIBAIJ)) return Storage::baij;
  if (has_base(matrix, MATSEQSBAIJ) || has_base(matrix, MATMPISBAIJ)) return Storage::sbaij;
  return Storage::other;
}

bool is_assembled_and_unfactored(Mat matrix) {
  PetscBool assembled = PETSC_FALSE;
  MatFactorType factored = MAT_FACTOR_NONE;
  check(MatAssembled(matrix, &assembled));
  check(MatGetFactorType(matrix, &factored));
  return assembled && factored == MAT_FACTOR_NONE;
}

Symmetry stored_symmetry(Mat matrix) {
  if (storage_of(matrix) != Storage::sbaij) return Symmetry::general;
  PetscBool known = PETSC_FALSE, hermitian = PETSC_FALSE;
  check(MatIsHermitianKnown(matrix, &known, &hermitian));
  return complex_scalars && known && hermitian ? Symmetry::upper_hermitian : Symmetry::upper_symmetric;
}

LocalParts local_parts(Mat matrix) {
  LocalParts parts{matrix};
  if (has_base(matrix, MATMPIAIJ)) {
    check(MatMPIAIJGetSeqAIJ(matrix, &parts.diagonal, &parts.off_diagonal, &parts.ghosts));
  } else if (type_of(matrix) == MATMPIBAIJ) {  // this call refuses subclasses
    check(MatMPIBAIJGetSeqBAIJ(matrix, &parts.diagonal, &parts.off_diagonal, &parts.ghosts));
  } else if (has_base(matrix, MATMPIBAIJ) || has_base(matrix, MATMPISBAIJ)) {
    check(MatGetDiagonalBlock(matrix, &parts.diagonal));
  }
  return parts;
}

LocalMatrix::LocalMatrix(Mat whole, Mat part) : part_(part), storage_(storage_of(part)) {
  PetscInt block_size = 1;
  if (storage_ != Storage::aij) check(MatGetBlockSize(part, &block_size));
  host_.block = BlockShape::square(static_cast<int>(block_size));
  host_.field = petsc_field;
  host_.stored = stored_symmetry(whole);
  try {
    PetscBool done = PETSC_FALSE;
    check(MatGetRowIJ(part, 0, PETSC_FALSE, compress_blocks(storage_), &rows_, &start_, &column_, &done));
    if (!done) throw Error(Cause::unsupported, concat("Matrix type ", type_of(whole), " does not show its pattern"));
    require_within_rank_limit(std::int64_t{rows_} * block_size, "rows");
    require_within_rank_limit(rows_ ? start_[rows_] : 0, "stored entries");
    PetscScalar *writable = nullptr;
    if (storage_ == Storage::aij) check(MatSeqAIJGetArrayRead(part, &values_));
    if (storage_ == Storage::baij) check(MatSeqBAIJGetArray(part, &writable));
    if (storage_ == Storage::sbaij) check(MatSeqSBAIJGetArray(part, &writable));
    if (writable) values_ = writable;
  } catch (...) {
    close();
    throw;
  }
}

void LocalMatrix::close() noexcept {
  const StateKept only_read(part_);
  auto *writable = const_cast<PetscScalar *>(values_);
  if (values_ && storage_ == Storage::aij) static_cast<void>(MatSeqAIJRestoreArrayRead(part_, &values_));
  if (values_ && storage_ == Storage::baij) static_cast<void>(MatSeqBAIJRestoreArray(part_, &writable));
  if (values_ && storage_ == Storage::sbaij) static_cast<void>(MatSeqSBAIJRestoreArray(part_, &writable));
  PetscBool done = PETSC_FALSE;
  if (!start_) return;
  static_cast<void>(
      MatRestoreRowIJ(part_, 0, PETSC_FALSE, compress_blocks(storage_), &rows_, &start_, &column_, &done));
}

const HostMatrix &LocalMatrix::host() {
  if (host_.pattern.start) return host_;
  host_.values = values_;
  PetscInt scalar_columns = 0;
  check(MatGetLocalSize(part_, nullptr, &scalar_columns));
  const auto rows = static_cast<int>(rows_), columns = static_cast<int>(scalar_columns / host_.block.columns);
  if (rows > 0 && sizeof(PetscInt) == sizeof(int)) {
    host_.pattern = {{rows, reinterpret_cast<const int *>(start_)}, columns, reinterpret_cast<const int *>(column_)};
    return host_;
  }
  HostPattern &copy = int32_pattern_.emplace(rows, columns);
  copy.start[0] = 0;
  copy.column.resize(rows > 0 ? start_[rows] : 0);
  for_each_index(rows, [&](int row) {
    copy.start[row + 1] = static_cast<int>(start_[row + 1]);
    for (PetscInt at = start_[row]; at < start_[row + 1]; ++at) copy.column[at] = static_cast<int>(column_[at]);
  });
  host_.pattern = copy.view();
  return host_;
}

void LocalMatrix::add_arrays_to(HostChecksums &checksums) const {
  static constexpr PetscInt no_entries = 0;
  const PetscInt *start = rows_ > 0 ? start_ : &no_entries;
  const auto entries = static_cast<std::size_t>(start[rows_]);
  checksums.add_values(values_, entries * host_.block.scalars() * sizeof(PetscScalar));
  checksums.add_indices(start, rows_ + std::size_t{1});
  checksums.add_indices(column_, entries);
}

}  // namespace gpupc
