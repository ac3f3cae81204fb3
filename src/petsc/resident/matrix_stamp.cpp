#include "petsc/resident/matrix_stamp.hpp"

#include "petsc/hooks.hpp"
#include "petsc/local_matrix.hpp"

namespace gpupc {
namespace {

// These change values, and some releases of PETSc call them without raising the matrix's state.
constexpr ComposedMethod retrieve_values{"MatRetrieveValues_C", "GPUPCOwnRetrieveValues_C"};
constexpr ComposedMethod restore_baij_array{"MatSeqBAIJRestoreArray_C", "GPUPCOwnBAIJRestoreArray_C"};
constexpr ComposedMethod restore_sbaij_array{"MatSeqSBAIJRestoreArray_C", "GPUPCOwnSBAIJRestoreArray_C"};

template <const ComposedMethod &method, class... Arguments>
PetscErrorCode call_and_raise_state(Mat matrix, Arguments... arguments) {
  return guarded([&] {
    check(Hook{method.key, &call_and_raise_state<method, Arguments...>}.replaced(matrix)(matrix, arguments...));
    check(PetscObjectStateIncrease(as_object(matrix)));
  });
}

template <const ComposedMethod &method, class... Arguments>
void watch(Mat matrix) {
  Hook{method.key, &call_and_raise_state<method, Arguments...>}.install_as_method(matrix, method.name);
}

PetscObjectState watched_state(Mat matrix) {
  watch<retrieve_values>(matrix);
  watch<restore_baij_array, PetscScalar **>(matrix);
  watch<restore_sbaij_array, PetscScalar **>(matrix);
  return state_of(matrix);
}

}  // namespace

MatrixStamp MatrixStamp::of(Mat matrix) {
  const LocalParts parts = local_parts(matrix);
  const PetscObjectState of_off_diagonal = parts.off_diagonal ? watched_state(parts.off_diagonal) : 0;
  return {
      id_of(matrix), {watched_state(matrix), watched_state(parts.diagonal), of_off_diagonal}, stored_symmetry(matrix)};
}

bool MatrixStamp::same_state(Mat matrix) const { return id_of(matrix) == id && state_of(matrix) == states[0]; }

}  // namespace gpupc
