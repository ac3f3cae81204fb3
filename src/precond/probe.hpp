#pragma once
#include <optional>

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

// Two estimates of a spectral radius: by how much the last step of the power method lengthened the vector, and its
// largest entry. A mode on a few rows of a large matrix shows only in the second.
struct SpectralRadius {
  double overall;
  double local;
};

// Estimates the spectral radius of M A, from below, in a few steps from the probe's vector. Collective.
struct PowerMethod {
  const OverlappedMatrix &matrix;  // A, or any matrix with its rows
  Buffer<double> units = {};       // of the unknowns, such as an equilibration's columns; if empty, all 1

  // It leaves its last vector in `mode`. Given that for a like M A, it starts there and takes fewer steps.
  SpectralRadius spectral_radius(Operator &m, Operator &a, Vector &mode) const;
};

// What a probe has found of the units of the unknowns. New values of the same system have the same.
struct ColumnUnits {
  Buffer<double> scales;
  bool are_wild = false;
};

// A matrix A in balanced units, in which preconditioners M are measured on a fixed vector of random signs. The vector
// is an error and not a residual, so M cannot hide any part of it. Results repeat bit for bit. All that it computes is
// collective, and the same on all ranks.
class Probe {
 public:
  // Keeps the matrix's values for as long as it lives. With `known` units it balances only the rows.
  explicit Probe(OverlappedMatrix a, const std::optional<ColumnUnits> &known = std::nullopt);

  // Finds whether the matrix is symmetric or Hermitian, and if so makes the scales of its rows and columns the same.
  void find_symmetry();

  Symmetry symmetry() const { return symmetry_; }  // general until it has been sought
  const OverlappedMatrix &overlapped() const { return a_; }
  const Matrix &matrix() const { return a_.square; }
  const Equilibration &equilibration() const { return equilibration_; }
  ColumnUnits column_units() const { return {units_.columns, has_wild_units_}; }

  // The mean magnitude of (I - M A) x.
  double one_step_error(Operator &preconditioner) const;
  // Of M A, as PowerMethod estimates it.
  SpectralRadius spectral_radius(Operator &preconditioner) const;

  // For a Trial. These stay near the caller's units wherever its columns are in balance, even if the matrix is
  // symmetric.
  Vector new_vector() const;
  Vector signs() const;
  // y = A x
  void multiply(const Vector &x, const Vector &y) const;
  // y = M x, and y = M A x. In these x may be y.
  void precondition(Operator &preconditioner, const Vector &x, const Vector &y) const;
  void apply(Operator &preconditioner, const Vector &x, const Vector &y) const;

 private:
  enum class Iteration { first, later };
  struct Balance {
    double change;  // the largest factor by which a scale rose or fell
    double lopsidedness;
  };

  Balance balance(Transpose transpose, const Buffer<double> &other, const Buffer<double> &own,
                  Iteration iteration) const;
  Vector with_ghosts(const Vector &x) const;
  // y = diag(row_scale) A x, where x is in the balanced units. The scale may be empty.
  void multiply(const Buffer<double> &row_scale, const Vector &x, const Vector &y) const;

  OverlappedMatrix a_;
  Equilibration units_, equilibration_;  // the same, unless the matrix is symmetric
  bool has_wild_units_ = false;
  Symmetry symmetry_ = Symmetry::general;
  Vector product_;
  Vector with_ghosts_;  // empty on a single rank
};

}  // namespace gpupc
