// PETSc's PCs that hold other solvers, and inside which a solve can stay on the device.
#pragma once
#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "linalg/matrix.hpp"
#include "petsc/objects.hpp"

namespace gpupc {

struct Solver {
  KSP ksp;  // null for the parts of a composite
  PC pc;
};
Solver solver_of(KSP ksp);
std::vector<Solver> solvers_of(const KSP *solvers, PetscInt count);

class Subdomains;

// All that differs between the outer types. The functions need a PC that is set up.
struct OuterType {
  enum Trait {
    levels = 1,                // it is multigrid, and its first part is the coarsest level's solver
    parts_differ_by_rank = 2,  // each has a communicator of its own
    makes_vectors = 4          // in its application, which must then be on the device
  };

  const char *name;
  unsigned traits;  // a sum of those
  std::vector<Solver> (*parts)(PC);
  // Why it must run on the host, if it must. The rest is only for one that need not.
  std::optional<std::string> (*obstacle)(PC, Transpose);
  // What its application multiplies by.
  std::vector<Mat> (*matrices)(PC, Transpose);
  // What PETSc's code for it works in. Some may be null.
  std::vector<Vec> (*vectors)(PC);
  // What takes the place of that code, if anything does.
  std::shared_ptr<Subdomains> (*stand_in)() = nullptr;
  // Whether PETSc's code tells the parts to be reused when the PC itself is.
  bool (*passes_on_reuse)(PC) = [](PC) { return false; };
};

extern const std::array<OuterType, 9> outer_types;
inline const char *type_name(const OuterType &type) { return type.name; }

// Null unless the PC is of one.
const OuterType *outer_type_of(PC pc);
inline bool is_outer(PC pc) { return outer_type_of(pc) != nullptr; }
bool has_trait(PC pc, OuterType::Trait trait);
// Does so, if the outer PC's type would.
void pass_on_reuse(PC outer, PC part);

// Whether PETSc's own code takes all of them.
bool has_stock_residuals(PC multigrid);

}  // namespace gpupc
