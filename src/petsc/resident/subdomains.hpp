// PETSc's own applications of bjacobi, asm and fieldsplit move all data through raw host arrays, so these stand in for
// them on the device. All restrict a residual to a part, solve there, and prolong the solution.
#pragma once
#include "linalg/matrix.hpp"
#include "petsc/resident/scope.hpp"

namespace gpupc {

class Subdomains {
 public:
  Subdomains() = default;
  Subdomains(const Subdomains &) = delete;
  Subdomains &operator=(const Subdomains &) = delete;
  virtual ~Subdomains() = default;

  // Collective.
  virtual void update(PC pc, const SharedDevice &device) = 0;
  // Whether the PC can still be resident, and has the parts that `update` saw.
  bool serves(PC pc, Transpose transpose) const;
  // Collective.
  virtual void apply(PC pc, ResidentScope &scope, Vec x, Vec y, Transpose transpose) = 0;

 private:
  virtual bool has_parts_of(PC pc) const = 0;
};

// A plain vector, whatever type a matrix would choose.
class InnerVector {
 public:
  bool fits(PetscLayout layout) const;
  // Makes it anew unless it fits on all ranks. Collective.
  void fit(PetscLayout layout);
  operator Vec() const { return vector_; }

 private:
  OwnedVec vector_;
};

// Those of an inner solver.
struct InnerVectors {
  bool fit_for(KSP ksp) const;
  // Collective.
  void make_fit_for(KSP ksp);
  void attach_to(ResidentScope &scope) const;

  InnerVector rhs, solution;
};

// A failure of the solver becomes one of the outer PC, if there is one.
void solve_part(PC outer, KSP ksp, Vec rhs, Vec solution, Transpose transpose);
void multiply_by(Mat matrix, Vec x, Vec y, Transpose transpose);

}  // namespace gpupc
