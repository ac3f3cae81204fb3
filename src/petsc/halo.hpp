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
  void add_to_owners(const Vector &ghosts, const Vector &owned, const std::function<void()> &meanwhile) override;

 private:
  Device device_;
  std::vector<PetscInt> ghosts_, ownership_ranges_;
  Owned<PetscSF, PetscSFDestroy> forest_;
  // The shared entries are those of this rank that are ghosts on another.
  std::vector<PetscScalar> host_shared_, host_ghosts_;
  Buffer<int> shared_index_;
  Vector device_shared_, device_ghosts_;
};

}  // namespace gpupc
