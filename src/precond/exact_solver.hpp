#pragma once
#include "precond/solver.hpp"

namespace gpupc {

// Exact triangular solves by level. Where launches would take most of the time and the device allows it, one
// launch does all levels and rows wait for those that they need.
class ExactSolver : public Solver {
 public:
  ExactSolver(const Analysis &analysis, const Operands &operands);

  bool suits(const Operands &operands) const override { return operands.exact; }
  void load(const Operands &operands, bool single, const Buffer &report) override;
  void apply(Part part, const Buffer &x, const Buffer &y, int columns) override;
  double flops() const override;
  std::size_t bytes_moved() const override;

 private:
  struct Half {
    std::shared_ptr<const SharedPattern> pattern;
    int step;  // through the levels
    Buffer values;
    Buffer chunks;  // for the solve in one launch
    int chunk_count = 0;
  };
  // Of one solve: u = D b - T u. b is in the caller's numbering if `b_order` is given, and so is y, a copy of u.
  struct Vectors {
    Buffer diagonal, b_order, b, u, y;
  };

  int lanes_for(double length) const;
  void plan_chunks(Half &half) const;
  void solve(const Half &half, const Vectors &vectors, int columns);

  const Analysis &analysis_;
  Variant variant_;
  Half lower_, upper_;
  Buffer diagonal_;
  int lanes_ = 1;
  std::vector<Stage> stages_;
  Scratch scratch_;

  // For the solve in one launch.
  std::size_t chunk_items_ = 0;
  Buffer gave_up_;  // empty if launches go by level
  unsigned solves_ = 0;
};

}  // namespace gpupc
