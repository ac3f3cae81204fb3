#pragma once
#include "linalg/sliced_matrix.hpp"
#include "precond/ilu/triangular_solver.hpp"

namespace gpupc {

// Approximate triangular solves made of sparse products. The approximate inverse is an ISAI, the inverse of the
// triangle's diagonal tiles, or the identity, which gives Jacobi steps.
class ProductSolver final : public TriangularSolver {
 public:
  explicit ProductSolver(Device device) : device_(std::move(device)) {}

  void set_up(const TriangularSystem &system, const Packing &packing) override;
  void solve(Part part, const Vector &x, const Vector &y) override;
  bool solve_and_add(const Vector &base, double scale, const Vector &x, const Vector &y) override;
  Cost cost() const override;

 private:
  struct Triangle {
    std::optional<SlicedMatrix> inverse;
    std::optional<SlicedMatrix> factor;  // only for steps
  };

  // `finish` says whether the last product also applies the inverse diagonal.
  void solve_with_inverse(const Triangle &triangle, const Vector &x, const Vector &y, Diagonal finish);
  void solve_by_jacobi_steps(const Triangle &triangle, const Vector &x, const Vector &y, Diagonal finish);
  void solve_triangle(const Triangle &triangle, const Vector &x, const Vector &y, Diagonal finish);

  Device device_;
  KernelConfig config_;
  int rows_ = 0;
  int steps_ = 0;
  bool only_diagonal_ = false;  // so the upper solve is left out
  Triangle lower_, upper_;
  WorkVector between_triangles_, within_triangle_;
};

}  // namespace gpupc
