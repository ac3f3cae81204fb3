// How a hierarchy gets from one level to the next.
#pragma once
#include <memory>
#include <variant>

#include "device/status.hpp"
#include "linalg/parallel/overlap.hpp"
#include "linalg/vector.hpp"

namespace gpupc {

// A level's matrix, which stores all its entries on a symmetric pattern, with what the levels above have found of it.
struct LevelMatrix {
  OverlappedMatrix a;
  Vector modes = {};     // of the near null space, a right-hand side each; empty for the constants
  Vector energies = {};  // see kernels/precond/amg/null_mode.clh; empty for the user's matrix
};

// A rank has the prolongator's rows, and the restriction's columns, for its own
// fine nodes. The other dimension of both has the own nodes and the ghosts of the halo, which is null on a single rank.
struct Transfer {
  Matrix prolongator;
  Matrix restriction;
  std::shared_ptr<Halo> halo;
};

// The inverse of the matrix's block diagonal D, and the spectral radius of inverse(D) A.
struct JacobiIteration {
  Scalars inverse_diagonal;
  double radius;
};

// It holds all that follows from the first values, so that new ones on the same pattern need only numeric kernels. All
// but remark() is collective.
class Coarsening {
 public:
  Coarsening() = default;
  Coarsening(const Coarsening &) = delete;
  Coarsening &operator=(const Coarsening &) = delete;
  virtual ~Coarsening() = default;

  virtual Transfer transfer_for(const OverlappedMatrix &fine, const JacobiIteration &jacobi) const = 0;
  // restriction A prolongator, for a transfer that it has made for any values. `repairs` counts the coarse unknowns
  // that had no equation.
  virtual LevelMatrix coarse_matrix(const LevelMatrix &fine, const Transfer &transfer,
                                    const DeviceStatus &repairs) const = 0;
  // For the view, if it is not as asked for.
  virtual std::optional<std::string> remark() const = 0;
};

// Or why there is none.
using FoundCoarsening = std::variant<std::unique_ptr<Coarsening>, std::string>;

}  // namespace gpupc
