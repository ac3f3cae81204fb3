#pragma once
#include <array>

#include "linalg/matrix.hpp"
#include "petsc/objects.hpp"

namespace gpupc {

// What PETSc knows of a matrix's changes. Only MatrixChecksums show the others, such as a write through a kept pointer.
struct MatrixStamp {
  PetscObjectId id = -1;
  std::array<PetscObjectState, 3> states{};  // of the whole and of its parts
  Symmetry stored = Symmetry::general;       // which MatSetOption decides

  // From this call on, MatRetrieveValues and the array accessors of BAIJ and SBAIJ raise the matrix's state.
  static MatrixStamp of(Mat matrix);
  // The cheap test, which all ranks answer alike.
  bool same_state(Mat matrix) const;
  bool operator==(const MatrixStamp &other) const {
    return id == other.id && states == other.states && stored == other.stored;
  }
};

}  // namespace gpupc
