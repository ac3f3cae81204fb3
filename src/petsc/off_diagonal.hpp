// Off-diagonal parts that PETSc does not hand out as a matrix.
#pragma once
#include "linalg/host_matrix.hpp"
#include "linalg/parallel/ranks.hpp"
#include "petsc/objects.hpp"

namespace gpupc {

// The entries of this rank's rows whose columns other ranks own.
struct OffDiagonal {
  struct Entry {
    int row;          // local
    PetscInt column;  // global
    PetscScalar value;
  };

  // The entries come by rows.
  OffDiagonal(int rows, const std::vector<Entry> &entries);
  // Of the stored upper triangle.
  static OffDiagonal of_mpisbaij(Mat matrix);

  HostMatrix host() const { return {pattern.view(), BlockShape::square(1), petsc_field, values.data()}; }

  std::vector<GlobalIndex> ghosts;  // the global index of each column
  HostPattern pattern;
  std::vector<PetscScalar> values;
};

// MatGetRow on SBAIJ is an error until it is permitted, as it gives only the upper triangle. This permits it for a
// scope, at whose end the matrix has the permission that it had before.
class UpperRowsPermitted {
 public:
  explicit UpperRowsPermitted(Mat matrix);
  ~UpperRowsPermitted();
  UpperRowsPermitted(const UpperRowsPermitted &) = delete;
  UpperRowsPermitted &operator=(const UpperRowsPermitted &) = delete;

 private:
  Mat matrix_;
  bool was_permitted_;
};

}  // namespace gpupc
