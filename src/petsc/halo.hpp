#pragma once
#include <petscsf.h>

#include "linalg/distributed_operator.hpp"
#include "petsc/objects.hpp"

namespace gpupc {

// The exchange of ghost entries through PetscSF. Only they cross between device and host.
class Halo final : public Exchange {
 public:
  // Collective. `ghosts` are global indices.
  Halo(const Device &device, PetscLayout columns, std::vector<PetscInt> ghosts);

  // Whether it is, on this rank, what those arguments would make.
  bool serves(PetscLayout columns, const std::vector<PetscInt> &ghosts) const;
  Vector gather_ghosts(const Vector &owned, const std::function<void()> &meanwhile) override;

 private:
  Device device_;
  std::vector<PetscInt> ghosts_, ownership_ranges_;
  Owned<PetscSF, PetscSFDestroy> forest_;
  std::vector<PetscScalar> sent_, received_;
  Buffer<int> sent_index_;
  Vector device_sent_, device_received_;
};

}  // namespace gpupc
