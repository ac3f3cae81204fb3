// The one place where exceptions and PETSc's error codes turn into each other.
#pragma once
#include "base/error.hpp"
#include "petsc/compat.hpp"

namespace gpupc {

// An error that PETSc has been told of.
struct PetscFailure : std::exception {
  explicit PetscFailure(PetscErrorCode own_code) : code(own_code) {}
  const char *what() const noexcept override { return "PETSc raised an error"; }

  PetscErrorCode code;
};

inline void check(PetscErrorCode code) {
  if (code != PETSC_SUCCESS) throw PetscFailure{code};
}
void check_mpi(int code);
[[noreturn]] void throw_petsc_error(PetscErrorCode code, const std::string &message);

struct PetscErrorText {
  PetscErrorCode code;
  std::string text;
};
// The exception being handled, which must not be a PetscFailure.
PetscErrorText describe_exception();

// Tells PETSc of the exception being handled.
PetscErrorCode report_exception(const char *function, const char *file, int line) noexcept;

// Every function that PETSc or a user calls runs its body through this.
template <class Body>
PetscErrorCode guarded(const Body &body, const char *function = __builtin_FUNCTION(),
                       const char *file = __builtin_FILE(), int line = __builtin_LINE()) noexcept {
  try {
    body();
    return PETSC_SUCCESS;
  } catch (...) {
    return report_exception(function, file, line);
  }
}

}  // namespace gpupc
