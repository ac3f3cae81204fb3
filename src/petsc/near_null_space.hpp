#pragma once
#include <optional>

#include "base/bulk_array.hpp"
#include "petsc/group/shared_device.hpp"

namespace gpupc {

// The modes that multigrid's coarse levels must represent. As in PCGAMG they are the rigid-body modes of the
// coordinates, or else the matrix's near null space. Without either, its null space serves, if that has a vector for
// each unknown of a block.
class NearNullSpace {
 public:
  // As PCSetCoordinates gives them. They are copied; null drops them.
  void set_coordinates(PetscInt dimension, PetscInt points, const PetscReal *coordinates);
  // The group's rows, with a right-hand side for each mode; empty if the modes are the constants. It is the same memory
  // for as long as its source stays. Collective, within Ranks::together.
  const Vector &modes(const SharedDevice &device, Mat matrix, int block_size);
  void drop_device_copy();

 private:
  using Modes = std::vector<std::shared_ptr<const PetscScalar>>;
  Modes rigid_body_modes(PetscInt rows, int block_size) const;

  int dimension_ = 0;
  std::vector<PetscReal> coordinates_;

  // The null space's id, the rows and the block size that `modes_` was made for.
  std::optional<std::tuple<PetscObjectId, PetscInt, int>> made_for_;
  Vector modes_;
};

}  // namespace gpupc
