#pragma once
#include <optional>

#include "precond/triangles.hpp"

namespace gpupc {

// A numerical failure. It is an outcome, not an error: the next matrix may be good.
struct Failure {
  enum class Kind { zero_pivot, nonfinite_entry, overflow };
  Kind kind;
  int row;  // of scalars, in the caller's numbering

  std::string message(std::int64_t first_row = 0) const;
};

struct FactorReport {
  std::optional<Failure> failure;
  double shift = 0;  // added to the whole diagonal
  bool repaired_pivots = false;
  bool warm = false;  // the sweeps started from the last factors
  double sweep_residual = 0;
  bool sweeps_diverged = false;  // so the factors are exact
};

// Computes incomplete factors on the device, exactly or by Chow-Patel sweeps.
class Factorization {
 public:
  explicit Factorization(const Analysis &analysis) : analysis_(analysis) {}

  FactorReport compute(const CsrMatrix &matrix, const Settings &settings);
  const Factors &factors() const { return factors_; }

 private:
  struct Pivoting {
    double shift = 0;
    double sign = 0;  // that pivots must have, unless 0
    double relative = 0;
    double absolute = 0;
    double repair = 0;
  };
  struct Outcome {
    int zero_pivot, overflow, indefinite;  // the first unknown, and the first block rows
    bool clean() const { return std::min({zero_pivot, overflow, indefinite}) == FirstRows::none; }
  };
  struct Attempt;

  Factors allocate(bool symmetric) const;
  int form_for(const CsrMatrix &matrix, const Settings &settings) const;
  void sweep(const Attempt &attempt, const Factors *from, const Factors &to) const;
  double residual(const Factors &now, const Factors &next, const Buffer &weights, double *size = nullptr) const;
  bool iterate(const CsrMatrix &matrix, const Pivoting &pivoting, int sweeps, FactorReport &report);
  Outcome eliminate(const CsrMatrix &matrix, const Pivoting &pivoting, double *missed = nullptr) const;
  Outcome shift_to_nonzero(const CsrMatrix &matrix, Pivoting &pivoting, double amount) const;
  Outcome shift_to_definite(const CsrMatrix &matrix, Pivoting &pivoting, bool refine) const;
  Pivoting definite_pivoting(const CsrMatrix &matrix, Pivoting pivoting, double *enough = nullptr) const;
  std::optional<Failure> failure_of(const Outcome &outcome) const;
  void scale_columns(const Buffer &diagonal) const;

  const Analysis &analysis_;
  Factors factors_;
  bool valid_ = false;
};

}  // namespace gpupc
