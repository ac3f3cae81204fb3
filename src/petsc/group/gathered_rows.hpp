// A parallel matrix as the groups hold it.
#pragma once
#include "petsc/group/shared_device.hpp"
#include "petsc/off_diagonal.hpp"

namespace gpupc {

// What becomes of the couplings between a group's ranks.
enum class Between { kept, dropped };

// Makes one matrix on the owner's device of the rows of a group's ranks, and of the columns that they own. Each rank
// merges and renumbers its own, so the owner's host has no more to do than the others.
class GatheredRows {
 public:
  struct Merging;

  // Collective within the group, inside Group::in_each. The values go into `room` if that has their size.
  Matrix send(const SharedDevice &device, Mat matrix, Between between, Scalars room = {});
  // It stays the same object, on all ranks, for as long as the pattern does. Copies share it.
  const std::shared_ptr<const Merging> &merging() const { return merging_; }

 private:
  std::shared_ptr<const Merging> merging_;
};

// The pattern that has the rows of a group's ranks, one rank's after another's. It is null on all but the owner.
// Collective within the group, inside Group::in_each.
SharedPattern send_pattern(const SharedDevice &device, HostPattern own);

// What the group's rows have beside the matrix of GatheredRows, on its owner. The ghosts are in the owners' numbering,
// and one may stand for several columns. Collective within the group, inside Group::in_each.
OffDiagonal gather_off_diagonal(const Group &group, Mat matrix, Between between);

}  // namespace gpupc
