#include "petsc/resident/matrix_stamp.hpp"

#include <algorithm>
#include <cstring>

#include "petsc/hooks.hpp"
#include "petsc/local_matrix.hpp"
#include "petsc/off_diagonal.hpp"

namespace gpupc {
namespace {

// A method that changes values, and that some releases of PETSc call without raising the matrix's state.
struct SilentMethod {
  const char *name;
  const char *key;
};
constexpr SilentMethod retrieve_values{"MatRetrieveValues_C", "GPUPCOwnRetrieveValues_C"};
constexpr SilentMethod restore_baij_array{"MatSeqBAIJRestoreArray_C", "GPUPCOwnBAIJRestoreArray_C"};
constexpr SilentMethod restore_sbaij_array{"MatSeqSBAIJRestoreArray_C", "GPUPCOwnSBAIJRestoreArray_C"};

template <const SilentMethod &method, class... Arguments>
PetscErrorCode call_and_raise_state(Mat matrix, Arguments... arguments) {
  return guarded([&] {
    check(Hook{method.key, &call_and_raise_state<method, Arguments...>}.replaced(matrix)(matrix, arguments...));
    check(PetscObjectStateIncrease(as_object(matrix)));
  });
}

template <const SilentMethod &method, class... Arguments>
void watch(Mat matrix) {
  PetscErrorCode (*function)(Mat, Arguments...) = nullptr;
  check(PetscObjectQueryFunction(as_object(matrix), method.name, &function));
  if (function && Hook{method.key, &call_and_raise_state<method, Arguments...>}.install(matrix, function)) {
    check(PetscObjectComposeFunction(as_object(matrix), method.name, function));
  }
}

PetscObjectState watched_state(Mat matrix) {
  watch<retrieve_values>(matrix);
  watch<restore_baij_array, PetscScalar **>(matrix);
  watch<restore_sbaij_array, PetscScalar **>(matrix);
  return state_of(matrix);
}

// A hash of one word from each of some equal stretches of the values. The place within a stretch varies, so that the
// sample does not follow the matrix's stencil. It shows changes of all values, such as MatImaginaryPart's, and most
// that were made behind PETSc's back.
std::uint64_t hash_of_sample(const PetscScalar *values, std::size_t count) {
  constexpr std::size_t stretches = 4096;
  const std::size_t words = count * sizeof(PetscScalar) / sizeof(std::uint64_t);
  const std::size_t stretch = words / stretches + 1;
  std::uint64_t hash = 0;
  for (std::size_t k = 0; k < stretches; ++k) {
    const std::size_t at = k * stretch + k * 2654435761U % stretch;
    if (at >= words) break;
    std::uint64_t word = 0;
    std::memcpy(&word, reinterpret_cast<const char *>(values) + at * sizeof word, sizeof word);
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 32;
  }
  return hash;
}

// This shows MatRealPart, which may change a single entry. On BAIJ and SBAIJ, PETSc 3.18 leaves the state alone for it.
std::size_t leading_real_values(const PetscScalar *values, std::size_t count) {
  if (!complex_scalars) return 0;
  return std::find_if(values, values + count, [](PetscScalar value) { return std::imag(value) != 0; }) - values;
}

std::uint64_t sample_of(Mat matrix, Mat part) {
  const LocalMatrix local(matrix, part);
  const std::uint64_t hash = hash_of_sample(local.values(), local.value_count());
  if (storage_of(part) == Storage::aij) return hash;
  // MatSetOption decides whether SBAIJ's lower triangle is conjugated.
  return hash + leading_real_values(local.values(), local.value_count()) + static_cast<std::uint64_t>(local.stored());
}

}  // namespace

MatrixStamp MatrixStamp::of(Mat matrix) {
  const LocalParts parts = local_parts(matrix);
  MatrixStamp stamp{id_of(matrix), {watched_state(matrix), watched_state(parts.diagonal), 0}};
  stamp.sample = sample_of(matrix, parts.diagonal);
  if (parts.off_diagonal) {
    stamp.states[2] = watched_state(parts.off_diagonal);
    stamp.sample += sample_of(matrix, parts.off_diagonal);
  } else if (complex_scalars && type_of(matrix) == MATMPISBAIJ) {
    const std::vector<PetscScalar> values = OffDiagonal::of_mpisbaij(matrix).values;
    stamp.sample += leading_real_values(values.data(), values.size());
  }
  return stamp;
}

bool MatrixStamp::same_state(Mat matrix) const { return id_of(matrix) == id && state_of(matrix) == states[0]; }

}  // namespace gpupc
