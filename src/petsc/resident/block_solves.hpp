// bjacobi and asm, whose blocks each lie on one rank.
#pragma once
#include "petsc/resident/outer_types.hpp"
#include "petsc/resident/selection.hpp"
#include "petsc/resident/subdomains.hpp"

namespace gpupc {

std::vector<Solver> solvers_of_blocks(PC pc);
std::optional<std::string> why_blocks_are_not_resident(PC pc, Transpose transpose);

class BlockSolves final : public Subdomains {
 public:
  void update(PC pc, const SharedDevice &device) override;
  void apply(PC pc, ResidentScope &scope, Vec x, Vec y, Transpose transpose) override;
  // Likewise, where one operator on a group's owner stands for the blocks of all its ranks.
  void apply_jointly(PC pc, Operator *blocks, ResidentScope &scope, Vec x, Vec y, Transpose transpose);

 private:
  bool has_parts_of(PC pc) const override;
  void restrict_to_blocks(PC pc, const Vector &whole, const Vector &rhs, Transpose transpose) const;
  void prolong_from_blocks(PC pc, const Vector &solution, const Vector &whole, Transpose transpose) const;
  void solve_on_own_rows(PC pc, KSP ksp, ResidentScope &scope, Vec x, Vec y, Transpose transpose);
  void solve_in_turn(PC pc, ResidentScope &scope, const Vector &rhs, const Vector &solution, Transpose transpose);
  // Runs solve(rhs, solution) on the rows of all blocks, one block after another.
  template <class Solve>
  void on_all_rows(PC pc, ResidentScope &scope, Vec x, Vec y, Transpose transpose, const Solve &solve);

  std::vector<InnerVectors> blocks_;
  std::vector<PetscObjectId> made_for_;
  // Those rows of asm's; and the same without the overlap, if the blocks come with inner parts.
  std::unique_ptr<Selection> rows_, inner_rows_;
  WorkVector all_rhs_, all_solution_;
};

}  // namespace gpupc
