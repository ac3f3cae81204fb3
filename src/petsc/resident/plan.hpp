#pragma once
#include <set>

#include "petsc/resident/device_mat.hpp"
#include "petsc/resident/outer_types.hpp"
#include "petsc/resident/schur_complement.hpp"
#include "petsc/resident/users_code.hpp"

namespace gpupc {

// How a PC of a resident solve is applied.
struct PcPlan {
  // True if PETSc's code for it works only in vectors of its own, which it hides, and calls none of the user's.
  bool takes_new_vectors = false;
  std::shared_ptr<Subdomains> subdomains;  // if they replace its application
  // Of blocks that a group holds as one. Returns false if they no longer are.
  std::function<bool(ResidentScope &, Vec x, Vec y, Transpose)> apply_jointly;
  // Whose code it runs on the host, in a group. Even PETSc's may skip a rank that has no rows.
  std::optional<Author> host_code;
};

// All that takes part in one resident solve.
struct Plan {
  std::vector<std::shared_ptr<SharedVectorPool>> pools;
  DeviceMats matrices;
  std::set<KSP> inner_solvers;
  std::map<PC, PcPlan> preconditioners;
  std::map<Mat, std::shared_ptr<ComplementProduct>> complements;
  std::vector<Vec> outer_vectors;     // that PETSc's code for the outer types works in
  bool pc_may_call_the_user = false;  // anywhere in it. In a group, only a part's host code may
};

// For the matrices that one solver multiplies by.
struct KeptProducts {
  std::vector<std::shared_ptr<DeviceMat>> copies;
  std::shared_ptr<ComplementProduct> complement;
};

// What the solves of one PC keep for the next.
struct KeptForSolves {
  KeptProducts of_ksp, of_pc;
  std::shared_ptr<Subdomains> subdomains;
  const OuterType *subdomains_of = nullptr;  // the PC may have had another type
};

}  // namespace gpupc
