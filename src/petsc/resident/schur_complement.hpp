// A MATSCHURCOMPLEMENT, S = D - C A^-1 B, as the operator of an inner solver. It has no copy on the device; B, C and D
// have.
#pragma once
#include "petsc/resident/subdomains.hpp"

namespace gpupc {

bool is_schur_complement(Mat matrix);
// The one for A.
KSP solver_inside(Mat complement);
// The matrices that a product multiplies by: those three for a Schur complement, and any other matrix itself.
std::vector<Mat> factors_in_product(Mat matrix);
// As why_not_resident, for a complement whose solver has a place of its own in the solve.
std::optional<std::string> why_complement_is_not_resident(Mat complement, Transpose transpose);

// PETSc's own product works in vectors that it hides.
class ComplementProduct {
 public:
  // Both are collective.
  void update(Mat complement) { inner_.make_fit_for(solver_inside(complement)); }
  void apply(Mat complement, ResidentScope &scope, Vec x, Vec y, Transpose transpose) const;

 private:
  InnerVectors inner_;
};

}  // namespace gpupc
