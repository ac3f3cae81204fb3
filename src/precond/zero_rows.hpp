#pragma once
#include "linalg/host_matrix.hpp"
#include "precond/report.hpp"

namespace gpupc {

// Gives each row of zeros, such as an inactive cell's, a small diagonal entry. A preconditioner for that matrix passes
// the row's residual on, magnified. So the unknown stays as it is if the row's right side is zero, and a system that
// has no solution does not converge.
class ZeroRows {
 public:
  // The matrix itself if it has no such row. `beside`, which may be null, has what lies in other ranks' columns.
  Matrix filled(const Matrix &a, const HostMatrix *beside = nullptr);
  void describe(Report &report) const;

 private:
  const SharedPattern &with_diagonal(const SharedPattern &pattern);

  Indices rows_;
  SharedPattern lacking_, completed_;  // the last pattern without a whole diagonal, and the same with one
};

}  // namespace gpupc
