#pragma once
#include <set>

#include "petsc/resident/device_mat.hpp"
#include "petsc/resident/subdomains.hpp"

namespace gpupc {

// How a PC of a resident solve is applied.
struct PcPlan {
  // True if PETSc's code for it works only in vectors of its own, which it hides, and calls none of the user's.
  bool takes_new_vectors = false;
  std::shared_ptr<Subdomains> subdomains;  // if they replace its application
};

// All that takes part in one resident solve.
struct Plan {
  std::vector<std::shared_ptr<VectorPool>> pools;
  DeviceMats matrices;
  std::set<KSP> inner_solvers;
  std::map<PC, PcPlan> preconditioners;
  std::vector<Vec> level_vectors;
  bool pc_may_call_the_user = false;
};

// What the solves of one PC keep for the next.
struct KeptForSolves {
  std::shared_ptr<DeviceMat> ksp_operator;
  std::vector<std::shared_ptr<DeviceMat>> matrices;  // that the PC itself multiplies by
  std::shared_ptr<Subdomains> subdomains;
};

}  // namespace gpupc
