#include "petsc/local_matrix.hpp"

#include <petsc/private/petscimpl.h>

#include <cstring>

namespace gpupc {
namespace {

bool has_base(Mat matrix, const char *type) { return type_of(matrix).rfind(type, 0) == 0; }

std::uint64_t sample_of(const LocalMatrix &matrix) {
  constexpr std::size_t samples = 4096;
  const std::size_t words = matrix.value_count() * sizeof(PetscScalar) / sizeof(std::uint64_t);
  const std::size_t gap = words / samples + 1;
  std::uint64_t hash = 0;
  for (std::size_t at = 0, k = 0; at < words; at = ++k * gap, at += k * 2654435761U % gap) {
    std::uint64_t word = 0;
    std::memcpy(&word, reinterpret_cast<const char *>(matrix.values()) + at * sizeof word, sizeof word);
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 32;
  }
  return hash;
}

}  // namespace

Storage storage_of(Mat matrix) {
  if (has_base(matrix, MATSEQAIJ) || has_base(matrix, MATMPIAIJ)) return Storage::aij;
  if (has_base(matrix, MATSEQBAIJ) || has_base(matrix, MATMPIBAIJ)) return Storage::baij;
  if (has_base(matrix, MATSEQSBAIJ) || has_base(matrix, MATMPISBAIJ)) return Storage::sbaij;
  return Storage::other;
}

LocalParts local_parts(Mat matrix) {
  LocalParts parts{matrix};
  if (has_base(matrix, MATMPIAIJ)) check(MatMPIAIJGetSeqAIJ(matrix, &parts.diagonal, &parts.coupling, &parts.ghosts));
  if (has_base(matrix, MATMPIBAIJ))
    check(MatMPIBAIJGetSeqBAIJ(matrix, &parts.diagonal, &parts.coupling, &parts.ghosts));
  if (has_base(matrix, MATMPISBAIJ)) check(MatGetDiagonalBlock(matrix, &parts.diagonal));
  return parts;
}

LocalMatrix::LocalMatrix(Mat whole, Mat part) : part_(part), storage_(storage_of(part)) {
  PetscInt block_size = 1;
  if (storage_ != Storage::aij) check(MatGetBlockSize(part, &block_size));
  host_.variant = {static_cast<int>(block_size), complex_scalars};
  if (storage_ == Storage::sbaij) {
    PetscBool known = PETSC_FALSE, hermitian = PETSC_FALSE;
    check(MatIsHermitianKnown(whole, &known, &hermitian));
    host_.form = form::mirrored | (complex_scalars && known && hermitian ? form::hermitian : 0);
  }
  try {
    PetscBool done = PETSC_FALSE;
    check(MatGetRowIJ(part, 0, PETSC_FALSE, storage_ == Storage::aij ? PETSC_FALSE : PETSC_TRUE, &rows_, &start_,
                      &column_, &done));
    if (!done) throw Error(Cause::unsupported, text("Matrix type ", type_of(whole), " does not show its pattern"));
    const std::int64_t rows = std::int64_t{rows_} * block_size, entries = rows_ ? start_[rows_] : 0;
    if (std::max(rows, entries) >= INT_MAX) {
      throw Error(Cause::too_large,
                  text("This rank has ", rows, " rows and ", entries, " stored entries, but the limit is ", INT_MAX - 1,
                       " of each. Use more ranks"));
    }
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
  // BAIJ has no read-only access, and some releases take any access for a change, which would force a new set-up.
  const PetscObjectState state = object(part_)->state;
  auto *writable = const_cast<PetscScalar *>(values_);
  if (values_ && storage_ == Storage::aij) static_cast<void>(MatSeqAIJRestoreArrayRead(part_, &values_));
  if (values_ && storage_ == Storage::baij) static_cast<void>(MatSeqBAIJRestoreArray(part_, &writable));
  if (values_ && storage_ == Storage::sbaij) static_cast<void>(MatSeqSBAIJRestoreArray(part_, &writable));
  object(part_)->state = state;
  PetscBool done = PETSC_FALSE;
  if (!start_) return;
  static_cast<void>(MatRestoreRowIJ(part_, 0, PETSC_FALSE, storage_ == Storage::aij ? PETSC_FALSE : PETSC_TRUE, &rows_,
                                    &start_, &column_, &done));
}

const HostMatrix &LocalMatrix::host() {
  if (host_.pattern.start) return host_;
  host_.values = values_;
  if (rows_ > 0 && sizeof(PetscInt) == sizeof(int)) {
    host_.pattern = {static_cast<int>(rows_), reinterpret_cast<const int *>(start_),
                     reinterpret_cast<const int *>(column_)};
    return host_;
  }
  narrowed_ = build_pattern(static_cast<int>(rows_), [&](int row, const auto &emit) {
    for (PetscInt at = start_[row]; at < start_[row + 1]; ++at) emit(static_cast<int>(column_[at]));
  });
  host_.pattern = narrowed_.view();
  return host_;
}

std::size_t LocalMatrix::value_count() const {
  return rows_ ? static_cast<std::size_t>(start_[rows_]) * host_.variant.block_size * host_.variant.block_size : 0;
}

std::optional<int> LocalMatrix::find_nonfinite() const {
  const PetscScalar *end = values_ + value_count();
  const PetscScalar *bad = std::find_if(values_, end, [](PetscScalar value) {
    return !std::isfinite(PetscRealPart(value)) || !std::isfinite(PetscImaginaryPart(value));
  });
  if (bad == end) return std::nullopt;
  const std::ptrdiff_t size = host_.variant.block_size, at = bad - values_;
  const auto block_row = std::upper_bound(start_, start_ + rows_, at / (size * size)) - start_ - 1;
  return static_cast<int>(block_row * size + at % size);
}

MatrixStamp MatrixStamp::of(Mat matrix) {
  const LocalParts parts = local_parts(matrix);
  MatrixStamp stamp{object(matrix)->id, {object(matrix)->state, object(parts.diagonal)->state, 0}};
  stamp.sample = sample_of(LocalMatrix(matrix, parts.diagonal));
  if (parts.coupling) {
    stamp.states[2] = object(parts.coupling)->state;
    stamp.sample += sample_of(LocalMatrix(matrix, parts.coupling));
  }
  return stamp;
}

bool MatrixStamp::same_state(Mat matrix) const {
  return object(matrix)->id == id && object(matrix)->state == states[0];
}

}  // namespace gpupc
