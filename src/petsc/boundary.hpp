// The one place where exceptions and PETSc's error codes turn into each other.
#pragma once
#include <functional>
#include <utility>

#include "opencl/error.hpp"
#include "petsc/compat.hpp"

namespace gpupc {

// An error that PETSc has been told of.
struct PetscFailure {
  PetscErrorCode code;
};

inline void check(PetscErrorCode code) {
  if (code != PETSC_SUCCESS) throw PetscFailure{code};
}
void check_mpi(int code);
[[noreturn]] void raise(PetscErrorCode code, const std::string &message);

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

// Runs `body`, which must not communicate, on every rank. If it throws on one, this throws on all.
void on_all_ranks(MPI_Comm comm, const std::function<void()> &body);

// The message of the lowest rank that has one, or an empty string.
std::string first_message(MPI_Comm comm, const std::string &own);

template <class Object>
PetscObject object(Object handle) {
  return reinterpret_cast<PetscObject>(handle);
}

template <class Object>
MPI_Comm comm_of(Object handle) {
  return PetscObjectComm(object(handle));
}

// The object's type name, or an empty string.
template <class Object>
std::string type_of(Object handle) {
  const char *name = nullptr;
  check(PetscObjectGetType(object(handle), &name));
  return name ? name : "";
}

// Whether an entry of an operations table is PETSc's own, or null, and not one that a user put there.
bool is_petsc_code(const void *function);

// PETSc locks a vector around a call that reads it, and an error in that call leaves the lock on. This takes off
// all but `kept` of them.
void drop_locks(Vec vector, PetscInt kept) noexcept;
PetscInt locks_on(Vec vector) noexcept;

// Destroys a PETSc object at the end of a scope.
template <class Object, PetscErrorCode (*destroy)(Object *)>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned &) = delete;
  Owned &operator=(const Owned &) = delete;
  ~Owned() { static_cast<void>(destroy(&handle_)); }

  operator Object() const { return handle_; }
  Object *out() { return &handle_; }
  Object release() { return std::exchange(handle_, nullptr); }

 private:
  Object handle_ = nullptr;
};

}  // namespace gpupc
