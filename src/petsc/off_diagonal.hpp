#pragma once
#include "linalg/host_matrix.hpp"
#include "linalg/parallel/ranks.hpp"
#include "petsc/objects.hpp"

namespace gpupc {

// A copy of what some rows have in the columns that other ranks own.
struct OffDiagonal {
  struct Entry {
    int row;             // local
    GlobalIndex column;  // global
    PetscScalar value;
  };

  static OffDiagonal empty(int rows, int block_size);
  // The entries come by rows.
  static OffDiagonal of_entries(int rows, const std::vector<Entry> &entries);
  // Of this rank's rows, in the blocks that the matrix stores; for SBAIJ, of its upper triangle. It is empty if PETSc
  // does not show that part.
  static OffDiagonal of(Mat matrix);
  static bool is_shown(Mat matrix);

  HostMatrix host() const { return {pattern.view(), BlockShape::square(block_size), petsc_field, values.data()}; }

  int block_size;
  HostPattern pattern;
  std::vector<GlobalIndex> ghosts = {};  // the global block column of each of its own
  std::vector<PetscScalar> values = {};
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
