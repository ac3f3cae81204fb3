#pragma once
#include "linalg/host_matrix.hpp"
#include "petsc/objects.hpp"

namespace gpupc {

enum class Storage { aij, baij, sbaij, other };

// Subclasses, such as aijviennacl, count as their base type.
Storage storage_of(Mat matrix);
bool is_assembled_and_unfactored(Mat matrix);

Symmetry stored_symmetry(Mat matrix);

// This rank's share of a matrix, as sequential matrices.
struct LocalParts {
  Mat diagonal = nullptr;
  Mat off_diagonal = nullptr;        // null for sequential matrices, and for types whose PETSc does not show it
  const PetscInt *ghosts = nullptr;  // the global block column of each of its block columns, in any order
};
LocalParts local_parts(Mat matrix);

// Read access to the arrays of a part of `whole`, for as long as this lives.
class LocalMatrix {
 public:
  LocalMatrix(Mat whole, Mat part);
  ~LocalMatrix() { close(); }
  LocalMatrix(const LocalMatrix &) = delete;
  LocalMatrix &operator=(const LocalMatrix &) = delete;

  // With 64-bit indices, the first call makes a 32-bit copy of them.
  const HostMatrix &host();
  // Its values, its row offsets and its columns.
  void add_arrays_to(HostChecksums &checksums) const;

 private:
  void close() noexcept;

  Mat part_;
  Storage storage_;
  PetscInt rows_ = 0;
  const PetscInt *start_ = nullptr, *column_ = nullptr;
  const PetscScalar *values_ = nullptr;
  std::optional<HostPattern> int32_pattern_;
  HostMatrix host_;
};

}  // namespace gpupc
