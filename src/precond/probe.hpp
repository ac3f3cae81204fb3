#pragma once
#include <functional>

#include "linalg/operator.hpp"
#include "linalg/parallel/overlap.hpp"

namespace gpupc {

// Scales under which each row and each column of |A| sums to about 1, from Sinkhorn's iteration. Scaling A's rows
// changes only `rows`. Scaling its columns changes only `columns`, to within the iteration's tolerance. Both
// include the ghosts.
struct Equilibration {
  Buffer<double> rows;
  Buffer<double> columns;
  // How much more of the scaled matrix lies in one triangle than in the other: 0 if it is symmetric, 1 if triangular.
  // It means nothing on several ranks.
  double lopsidedness = 0;
};

// What is left of the probe after some iterations. Each of its entries starts at 1 or -1.
struct ProbeError {
  int iterations = 0;
  double mean = 1;  // the root of the mean square
  double peak = 1;  // the largest magnitude
  double gain = 0;  // the most that the operator has lengthened a vector

  // Those that the mean took to reach the goal; if it has not, at the rate that it had.
  double iterations_to(double goal) const;
};

// Estimates the spectral radius of M A, from below, in a few steps from the probe's vector. Collective.
struct PowerMethod {
  const OverlappedMatrix &matrix;  // A, or any matrix with its rows
  Buffer<double> units = {};       // of the unknowns, such as an equilibration's columns; if empty, all 1

  double spectral_radius(Operator &m, Operator &a) const;
};

// Measures a preconditioner M against its matrix A, on a fixed vector of random signs in the equilibrated unknowns. The
// vector is an error and not a residual, so M cannot hide any part of it. Results repeat bit for bit. All that it
// computes is collective, and the same on all ranks.
class Probe {
 public:
  using Done = std::function<bool(const ProbeError &)>;

  // Keeps the matrix's values for as long as it lives.
  explicit Probe(OverlappedMatrix a);

  // Finds whether the matrix is symmetric or Hermitian, and if so makes the scales of its rows and columns the same.
  void find_symmetry();

  Symmetry symmetry() const { return symmetry_; }  // general until it has been sought
  const OverlappedMatrix &overlapped() const { return a_; }
  const Matrix &matrix() const { return a_.square; }
  const Equilibration &equilibration() const { return equilibration_; }

  // The mean magnitude of (I - M A) x.
  double one_step_error(Operator &preconditioner) const;
  // Of M A, as PowerMethod estimates it.
  double spectral_radius(Operator &preconditioner) const;
  // Reduces the error by restarted GMRES on M A, until `done` says so or there is no way on. An error that is not
  // finite is infinite.
  ProbeError iterate(Operator &preconditioner, const Done &done) const;
  // The same on A M, for the residual of A y = A x in the equilibrated equations, which starts with a mean of 1. Unlike
  // the error, that can vanish if A is singular. The mean is never less than rounding would leave of a true residual.
  ProbeError solve(Operator &preconditioner, const Done &done) const;

 private:
  enum class Iteration { first, later };
  struct Balance {
    double change;  // the largest factor by which a scale rose or fell
    double lopsidedness;
  };

  const Pattern &pattern_as_read(Transpose transpose) const;
  Balance balance(Transpose transpose, const Buffer<double> &other, const Buffer<double> &own,
                  Iteration iteration) const;
  Vector new_vector() const;
  Vector with_ghosts(const Vector &x) const;
  // y = diag(row_scale) A diag(column_scale) x. Either scale may be empty.
  void multiply(const Buffer<double> &row_scale, const Buffer<double> &column_scale, const Vector &x,
                const Vector &y) const;
  // y = M A x, in the equilibrated unknowns.
  void apply(Operator &preconditioner, const Vector &x, const Vector &y) const;

  OverlappedMatrix a_;
  Equilibration equilibration_;
  Symmetry symmetry_ = Symmetry::general;
  Vector product_;
  Vector with_ghosts_;  // empty on a single rank
};

}  // namespace gpupc
