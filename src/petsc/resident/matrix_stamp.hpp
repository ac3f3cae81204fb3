#pragma once
#include <array>

#include "petsc/objects.hpp"

namespace gpupc {

// What is known to change whenever a matrix's values do.
struct MatrixStamp {
  PetscObjectId id = -1;
  std::array<PetscObjectState, 3> states{};  // of the whole and of its parts
  std::uint64_t sample = 0;                  // for changes that leave the states alone

  // From this call on, MatRetrieveValues and the array accessors of BAIJ and SBAIJ raise the matrix's state.
  static MatrixStamp of(Mat matrix);
  // The cheap test, which all ranks answer alike.
  bool same_state(Mat matrix) const;
  bool operator==(const MatrixStamp &other) const {
    return id == other.id && states == other.states && sample == other.sample;
  }
};

}  // namespace gpupc
