// bjacobi and asm have a PC on each rank, which knows of no other. Where those are alike, the outer PC forms a group
// for them, and they have one set-up on its owner, for the block-diagonal matrix of them all. Their calls are then
// collective, which is safe only as long as the outer PC makes them. A block that is used in any other way leaves the
// joint set-up and gets one of its own, until the outer PC is next used.
#pragma once
#include <optional>

#include "base/held_flag.hpp"
#include "petsc/objects.hpp"

namespace gpupc {

// While this lives, the blocks of the PC are used jointly, if they can be. They are then set up. Collective.
class JointBlocks {
 public:
  explicit JointBlocks(PC outer);

  // This rank's. It is null on all ranks or on none.
  PC block() const { return block_; }

 private:
  Owned<PC, PCDestroy> block_;
  std::optional<Raised> used_jointly_;
};

// Makes PETSc's own code for a new bjacobi or asm use its blocks jointly.
void use_blocks_jointly(PC outer);

}  // namespace gpupc
