// bjacobi, asm and fieldsplit on the device. PETSc's own applications of these move all data through raw host arrays.
// They are one method, subspace correction: restrict the residual to a part, solve there, and prolong the solution.
#pragma once
#include "petsc/resident/outer_types.hpp"
#include "petsc/resident/scope.hpp"
#include "petsc/resident/selection.hpp"

namespace gpupc {

// See OuterType::passes_on_reuse.
void pass_on_reuse(PC outer, PC inner);

class Subdomains {
 public:
  // Collective.
  void update(PC pc, const SharedDevice &device);
  // Whether the PC still has the parts that `update` saw.
  bool serves(PC pc) const;
  // Collective.
  void apply(PC pc, ResidentScope &scope, Vec x, Vec y, Transpose transpose);
  // Likewise for bjacobi or asm, where one operator on a group's owner stands for the blocks of all its ranks.
  void apply_jointly(PC pc, Operator *blocks, ResidentScope &scope, Vec x, Vec y, Transpose transpose);

 private:
  struct Part {
    std::unique_ptr<Selection> selection;  // null for this rank's own rows
    Owned<Vec, VecDestroy> rhs, solution;
  };

  void solve_on_own_rows(PC pc, KSP ksp, ResidentScope &scope, Vec x, Vec y, Transpose transpose);
  Vec residual_of(Mat matrix, ResidentScope &scope, Vec x, Vec y, Transpose transpose);

  std::vector<std::unique_ptr<Part>> parts_;
  Owned<Vec, VecDestroy> residual_;
  WorkVector joint_rhs_, joint_solution_;
};

}  // namespace gpupc
