#include "petsc/resident/subdomains.hpp"

#include "petsc/collectives.hpp"
#include "petsc/locks.hpp"
#include "petsc/resident/outer_types.hpp"
#include "petsc/resident/work_vectors.hpp"

namespace gpupc {
namespace {

PetscLayout layout_of(KSP ksp) { return layouts_of(pmat_of(pc_of(ksp))).rows; }

}  // namespace

bool Subdomains::serves(PC pc, Transpose transpose) const {
  return !outer_type_of(pc)->obstacle(pc, transpose) && has_parts_of(pc);
}

bool InnerVector::fits(PetscLayout layout) const {
  PetscLayout own = nullptr;
  if (vector_) check(VecGetLayout(vector_, &own));
  return own && own->comm == layout->comm && own->n == layout->n && own->N == layout->N;
}

void InnerVector::fit(PetscLayout layout) {
  if (!on_any_rank(layout->comm, !fits(layout))) return;
  vector_.share(nullptr);
  *vector_.out() = create_work_vector(layout);
}

bool InnerVectors::fit_for(KSP ksp) const { return rhs.fits(layout_of(ksp)) && solution.fits(layout_of(ksp)); }

void InnerVectors::make_fit_for(KSP ksp) {
  rhs.fit(layout_of(ksp));
  solution.fit(layout_of(ksp));
}

void InnerVectors::attach_to(ResidentScope &scope) const {
  drop_locks(rhs, 0);  // which an error in a part on the host leaves
  scope.attach(rhs, Owner::solver);
  scope.attach(solution, Owner::solver);
}

void solve_part(PC outer, KSP ksp, Vec rhs, Vec solution, Transpose transpose) {
  check(transpose == Transpose::no ? KSPSolve(ksp, rhs, solution) : KSPSolveTranspose(ksp, rhs, solution));
  if (outer) check(KSPCheckSolve(ksp, outer, solution));
}

void multiply_by(Mat matrix, Vec x, Vec y, Transpose transpose) {
  check(transpose == Transpose::no ? MatMult(matrix, x, y) : MatMultTranspose(matrix, x, y));
}

}  // namespace gpupc
