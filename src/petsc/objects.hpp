// Small aids for PETSc's objects.
#pragma once
#include <petsc/private/petscimpl.h>

#include <utility>
#include <vector>

#include "petsc/errors.hpp"

namespace gpupc {

template <class Object>
PetscObject as_object(Object handle) {
  return reinterpret_cast<PetscObject>(handle);
}

template <class Object>
MPI_Comm comm_of(Object handle) {
  return PetscObjectComm(as_object(handle));
}

inline int size_of(MPI_Comm comm) {
  int ranks = 1;
  check_mpi(MPI_Comm_size(comm, &ranks));
  return ranks;
}

// Our threads never call MPI, but at the lowest level it need not expect any, for example in its hooks on `free`.
inline bool mpi_allows_threads() {
  int level = MPI_THREAD_SINGLE;
  check_mpi(MPI_Query_thread(&level));
  return level != MPI_THREAD_SINGLE;
}

// No two objects of a run have the same.
template <class Object>
PetscObjectId id_of(Object handle) {
  return as_object(handle)->id;
}

// PETSc raises it when the object changes.
template <class Object>
PetscObjectState state_of(Object handle) {
  return as_object(handle)->state;
}

// The object's type name, or an empty string.
template <class Object>
std::string type_of(Object handle) {
  const char *name = nullptr;
  check(PetscObjectGetType(as_object(handle), &name));
  return name ? name : "";
}

inline std::string prefix_of(PC pc) {
  const char *prefix = nullptr;
  check(PCGetOptionsPrefix(pc, &prefix));
  return prefix ? prefix : "";
}

inline PC pc_of(KSP ksp) {
  PC pc = nullptr;
  check(KSPGetPC(ksp, &pc));
  return pc;
}

inline Mat amat_of(PC pc) {
  Mat amat = nullptr;
  check(PCGetOperators(pc, &amat, nullptr));
  return amat;
}

inline Mat pmat_of(PC pc) {
  Mat pmat = nullptr;
  check(PCGetOperators(pc, nullptr, &pmat));
  return pmat;
}

struct Layouts {
  PetscLayout rows = nullptr;
  PetscLayout columns = nullptr;
};

inline Layouts layouts_of(Mat matrix) {
  Layouts layouts;
  check(MatGetLayouts(matrix, &layouts.rows, &layouts.columns));
  return layouts;
}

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
  // Drops its object, and takes a reference to another, which may be null.
  void share(Object other) {
    check(PetscObjectReference(as_object(other)));
    check(destroy(&handle_));
    handle_ = other;
  }
  Object release() { return std::exchange(handle_, nullptr); }

 private:
  Object handle_ = nullptr;
};

using OwnedVec = Owned<Vec, VecDestroy>;

// An object's array, from `open` until the end of a scope.
template <class Object, class Element, auto open, auto restore>
class OpenArray {
 public:
  explicit OpenArray(Object object) : object_(object) { check(open(object_, &data_)); }
  OpenArray(const OpenArray &) = delete;
  OpenArray &operator=(const OpenArray &) = delete;
  ~OpenArray() { static_cast<void>(restore(object_, &data_)); }

  Element *data() const { return data_; }

 private:
  Object object_;
  Element *data_ = nullptr;
};

using ReadIndices = OpenArray<IS, const PetscInt, ISGetIndices, ISRestoreIndices>;
using ReadVec = OpenArray<Vec, const PetscScalar, VecGetArrayRead, VecRestoreArrayRead>;
using OverwriteVec = OpenArray<Vec, PetscScalar, VecGetArrayWrite, VecRestoreArrayWrite>;

inline std::vector<PetscInt> indices_in(IS set) {
  PetscInt count = 0;
  check(ISGetLocalSize(set, &count));
  const ReadIndices indices(set);
  return {indices.data(), indices.data() + count};
}

}  // namespace gpupc
