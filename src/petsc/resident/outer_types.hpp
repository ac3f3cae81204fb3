// PETSc's PCs that hold other solvers, and inside which a solve can stay on the device.
#pragma once
#include <array>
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

// All that differs between the outer types. The functions need a PC that is set up.
struct OuterType {
  enum Trait {
    subdomains = 1,            // Subdomains stands in for its application
    levels = 2,                // it is multigrid, and its first part is the coarsest level's solver
    parts_differ_by_rank = 4,  // each has a communicator of its own
    passes_on_reuse = 8,       // its parts are not set up again for as long as it is not itself
    makes_vectors = 16         // in its application, which must then be on the device
  };

  const char *name;
  unsigned traits;  // a sum of those
  std::vector<Solver> (*parts)(PC);
  // What its application multiplies by.
  std::vector<Mat> (*matrices)(PC, Transpose);
  // Why it must run on the host, if it must.
  std::optional<std::string> (*obstacle)(PC);
  // The rows of a subdomain. Null if the only one is this rank's own rows.
  IS (*indices)(PC, std::size_t part) = nullptr;
};

extern const std::array<OuterType, 7> outer_types;
inline const char *type_name(const OuterType &type) { return type.name; }

// Null unless the PC is of one.
const OuterType *outer_type_of(PC pc);
inline bool is_outer(PC pc) { return outer_type_of(pc) != nullptr; }
bool has_trait(PC pc, OuterType::Trait trait);

// How a fieldsplit combines its parts. All other subdomains are additive.
PCCompositeType combination_of(PC pc);
// Of multigrid: what its cycle works in, and whether PETSc's own code takes all its residuals.
std::vector<Vec> level_vectors(PC multigrid);
bool has_stock_residuals(PC multigrid);

}  // namespace gpupc
