// Which solvers of a nested solve can run on the device.
#pragma once
#include <optional>

#include "linalg/matrix.hpp"
#include "petsc/pc/solver_tree.hpp"

namespace gpupc {

struct Residency {
  Solver solver;
  std::optional<std::string> obstacle;  // why it runs on the host; the same on all its ranks
  std::vector<Residency> parts;         // of an outer type that runs on the device
  PC first_of_ours = nullptr;           // that runs on the device, itself or inside it
};

// Collective. It sets up the inner solvers that may take part. The KSP's PC must hold one of our types.
Residency analyse_residency(KSP ksp, Vec b, Vec x);

constexpr const char *resident_path = "resident on the device";
// Collective. How the solve will run, for the view.
std::string describe_path(const Residency &residency);

// True if PETSc applies it with operations that the device has.
bool is_pointwise(PC pc);

}  // namespace gpupc
