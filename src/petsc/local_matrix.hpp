#pragma once
#include <array>

#include "petsc/boundary.hpp"
#include "sparse/matrix_copy.hpp"

namespace gpupc {

enum class Storage { aij, baij, sbaij, other };

// Subclasses, such as aijviennacl, count as their base type.
Storage storage_of(Mat matrix);

// This rank's share of a matrix, as sequential matrices.
struct LocalParts {
  Mat diagonal = nullptr;
  Mat coupling = nullptr;            // to other ranks' columns; null for sequential and SBAIJ matrices
  const PetscInt *ghosts = nullptr;  // the global block column of each of its block columns
};
LocalParts local_parts(Mat matrix);

// Read access to the arrays of a part of `whole`, for as long as this lives.
class LocalMatrix {
 public:
  LocalMatrix(Mat whole, Mat part);
  ~LocalMatrix() { close(); }
  LocalMatrix(const LocalMatrix &) = delete;
  LocalMatrix &operator=(const LocalMatrix &) = delete;

  // With 64-bit indices, the first call narrows them.
  const HostMatrix &host();
  const PetscScalar *values() const { return values_; }
  std::size_t value_count() const;
  // The first scalar row with NaN or Inf, found on the host.
  std::optional<int> find_nonfinite() const;

 private:
  void close() noexcept;

  Mat part_;
  Storage storage_;
  PetscInt rows_ = 0;
  const PetscInt *start_ = nullptr, *column_ = nullptr;
  const PetscScalar *values_ = nullptr;
  Pattern narrowed_;
  HostMatrix host_;
};

// What is known to change whenever a matrix's values do.
struct MatrixStamp {
  PetscObjectId id = -1;
  std::array<PetscObjectState, 3> states{};  // of the whole and of its parts
  std::uint64_t sample = 0;                  // for values that were written behind PETSc's back

  static MatrixStamp of(Mat matrix);
  // The cheap test, which all ranks answer alike.
  bool same_state(Mat matrix) const;
  bool operator==(const MatrixStamp &other) const {
    return id == other.id && states == other.states && sample == other.sample;
  }
};

}  // namespace gpupc
