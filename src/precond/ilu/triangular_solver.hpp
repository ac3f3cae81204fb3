#pragma once
#include "linalg/operator.hpp"
#include "linalg/packing.hpp"
#include "precond/ilu/factors.hpp"
#include "precond/report.hpp"

namespace gpupc {

// What a solver applies the inverses of: I + L, D and I + U.
struct TriangularSystem {
  std::shared_ptr<const LevelOrder> order;
  Triangles factors;
  DiagonalBlocks inverse_diagonal;
  // For approximate solves: y = (I + M) x, and then so many steps y += (I + M) (x - (I + T) y), for each triangle T.
  std::optional<Triangles> inverses = {};  // M; without it, 0
  int steps = 0;

  TriangularSystem transposed() const {
    TriangularSystem other{order, factors.transposed(), {inverse_diagonal.blocks, Transpose::yes}, {}, steps};
    if (inverses) other.inverses = inverses->transposed();
    return other;
  }
};

enum class Part {
  whole,
  lower,  // without the diagonal
  upper   // likewise
};

// One way to apply factors to vectors in the caller's numbering. It keeps its own copy of what it applies.
class TriangularSolver {
 public:
  TriangularSolver() = default;
  TriangularSolver(const TriangularSolver &) = delete;
  TriangularSolver &operator=(const TriangularSolver &) = delete;
  virtual ~TriangularSolver() = default;

  // Repeats pattern work only if a pattern's pointer is new.
  virtual void set_up(const TriangularSystem &system, const Packing &packing) = 0;
  // x must not be y.
  virtual void solve(Part part, const Vector &x, const Vector &y) = 0;
  // y = base + scale times the whole solve, if that takes no more passes over memory. Returns whether it was done.
  virtual bool solve_and_add(const Vector & /*base*/, double /*scale*/, const Vector & /*x*/, const Vector & /*y*/) {
    return false;
  }
  // Of the whole.
  virtual Cost cost() const = 0;
  virtual void describe(Report &) const {}
};

}  // namespace gpupc
