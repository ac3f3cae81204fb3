#include "petsc/resident/matrix_stamp.hpp"

#include <petsc/private/petscimpl.h>

#include <cstring>

#include "petsc/local_matrix.hpp"

namespace gpupc {
namespace {

// A hash of one word from each of some equal stretches of the values. The place within a stretch varies, so that the
// sample does not follow the matrix's stencil.
std::uint64_t sample_of(const LocalMatrix &matrix) {
  constexpr std::size_t stretches = 4096;
  const std::size_t words = matrix.value_count() * sizeof(PetscScalar) / sizeof(std::uint64_t);
  const std::size_t stretch = words / stretches + 1;
  std::uint64_t hash = 0;
  for (std::size_t k = 0; k < stretches; ++k) {
    const std::size_t at = k * stretch + k * 2654435761U % stretch;
    if (at >= words) break;
    std::uint64_t word = 0;
    std::memcpy(&word, reinterpret_cast<const char *>(matrix.values()) + at * sizeof word, sizeof word);
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 32;
  }
  return hash;
}

}  // namespace

MatrixStamp MatrixStamp::of(Mat matrix) {
  const LocalParts parts = local_parts(matrix);
  MatrixStamp stamp{as_object(matrix)->id, {as_object(matrix)->state, as_object(parts.diagonal)->state, 0}};
  stamp.sample = sample_of(LocalMatrix(matrix, parts.diagonal));
  if (parts.off_diagonal) {
    stamp.states[2] = as_object(parts.off_diagonal)->state;
    stamp.sample += sample_of(LocalMatrix(matrix, parts.off_diagonal));
  }
  return stamp;
}

bool MatrixStamp::same_state(Mat matrix) const {
  return as_object(matrix)->id == id && as_object(matrix)->state == states[0];
}

}  // namespace gpupc
