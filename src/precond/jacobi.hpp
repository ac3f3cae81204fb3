#pragma once
#include "precond/diagonal_halves.hpp"

namespace gpupc {

struct JacobiParameters {
  Precision storage = Precision::fp64;
  // For scalars on a symmetric pattern: the diagonal is raised to this fraction of the other magnitudes' sum.
  double least_dominance = 0;

  void describe(Report &report) const;
};

// Point-block Jacobi: the inverses of the matrix's diagonal blocks.
class Jacobi final : public Preconditioner {
 public:
  explicit Jacobi(const Device &device) : device_(device), applied_(device) {}

  // For the next set-up.
  void set_parameters(const JacobiParameters &parameters) { parameters_ = parameters; }
  std::optional<Failure> set_up(const Matrix &a) override { return set_up(a, a.pattern->rows()); }
  // For the first so many block rows.
  std::optional<Failure> set_up(const Matrix &a, int rows);
  void describe(Report &report) const override;
  Shape shape() const override { return applied_.shape(); }
  Cost cost() const override { return applied_.cost(); }
  Precision stored_precision() const override { return *stored_; }
  const Scalars &inverse_diagonal() const { return inverse_diagonal_; }

 private:
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override { applied_.apply(x, y, transpose); }
  void do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) override {
    applied_.apply_add(base, scale, x, y, transpose);
  }
  void do_apply_half(Half half, const Vector &x, const Vector &y) override;

  Device device_;
  JacobiParameters parameters_;
  int block_size_ = 1;
  Scalars inverse_diagonal_;
  std::optional<Precision> stored_;  // empty after a failure
  BlockDiagonal applied_;
  std::optional<DiagonalHalves> halves_;  // made on first use
};

}  // namespace gpupc
