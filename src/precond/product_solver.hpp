#pragma once
#include <optional>

#include "precond/solver.hpp"

namespace gpupc {

// Approximate triangular solves made of sparse products: y = M x, then y += M (x - T y) for each step. M is an ISAI,
// the inverse of T's diagonal tiles, or the identity, which gives Jacobi steps.
class ProductSolver : public Solver {
 public:
  ProductSolver(const Analysis &analysis, const Operands &operands);

  bool suits(const Operands &operands) const override;
  void load(const Operands &operands, bool single, const Buffer &report) override;
  void apply(Part part, const Buffer &x, const Buffer &y, int columns) override;
  double flops() const override;
  std::size_t bytes_moved() const override;

 private:
  struct Half {
    std::optional<SlicedMatrix> inverse, factor;
  };
  bool upper_is_identity() const { return analysis_.factors.entries() == 0; }
  void solve(const Half &half, const Buffer &x, const Buffer &y, bool then_diagonal, int columns);

  const Analysis &analysis_;
  TrianglePattern inverse_pattern_;
  int steps_;
  Half lower_, upper_;
  Scratch scratch_;
};

}  // namespace gpupc
