#pragma once
#include <petscsf.h>

#include "petsc/boundary.hpp"
#include "sparse/vector_space.hpp"

namespace gpupc {

// Brings the entries of a device vector that other ranks own, and that this rank's rows use, to this rank's device.
class Halo {
 public:
  // Collective. `ghosts` are the global indices of those entries.
  Halo(const Device &device, PetscLayout columns, const std::vector<PetscInt> &ghosts);

  // Collective. Kernels that `meanwhile` launches run while the messages travel.
  const Buffer &exchange(const Buffer &x, const std::function<void()> &meanwhile);

 private:
  Device device_;
  Owned<PetscSF, PetscSFDestroy> forest_;
  std::vector<PetscScalar> sent_, received_;
  std::unique_ptr<VectorSpace> sent_space_;
  Buffer sent_index_, device_sent_, device_received_;
};

}  // namespace gpupc
