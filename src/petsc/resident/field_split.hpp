// fieldsplit: its additive and multiplicative types, and the factorizations with a Schur complement. It multiplies by
// the PC's own copies of the couplings, so it uses the values that PETSc's code would.
#pragma once
#include "petsc/resident/outer_types.hpp"
#include "petsc/resident/selection.hpp"
#include "petsc/resident/subdomains.hpp"

namespace gpupc {

// The fields' solvers come first, in their order. A Schur complement may add two.
std::vector<Solver> solvers_of_split(PC pc);
std::vector<Mat> couplings_of_split(PC pc, Transpose transpose);
std::optional<std::string> why_split_is_not_resident(PC pc, Transpose transpose);
// Null unless the PC is a fieldsplit that has one.
Mat complement_of_split(PC pc);

class FieldSplit final : public Subdomains {
 public:
  void update(PC pc, const SharedDevice &device) override;
  void apply(PC pc, ResidentScope &scope, Vec x, Vec y, Transpose transpose) override;

 private:
  struct Field : InnerVectors {
    std::unique_ptr<Selection> rows;
  };
  class Application;

  bool has_parts_of(PC pc) const override;

  std::vector<Field> fields_;
  InnerVector residual_;    // of a transposed multiplicative split
  InnerVector correction_;  // of the first field, by a solver of its own for the upper factor
};

}  // namespace gpupc
