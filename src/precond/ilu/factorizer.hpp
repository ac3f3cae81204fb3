#pragma once
#include "precond/depth.hpp"
#include "precond/ilu/chow_patel.hpp"
#include "precond/ilu/shifts.hpp"
#include "precond/ilu/threshold.hpp"

namespace gpupc {

// Makes incomplete factors of a matrix. It keeps their pattern while the matrix's pattern, and the parameters that
// decide it, stay the same; that of threshold factors until it is told to forget it, or a pivot fails on it.
class Factorizer {
 public:
  std::optional<Failure> factor(const Matrix &a, const FactorizerParameters &parameters);

  void forget_threshold_pattern();
  // As Preconditioner::renewed.
  std::optional<Depth> renewed() const;
  // After a success.
  const Factors &factors() const { return *factors_; }
  // Whether some pivots are barely clear of zero. Their huge inverses cancel only in double precision.
  bool has_tiny_pivots() const;
  const PivotStatus &pivots() const { return sweeps_ && !sweeps_->diverged ? sweeps_->pivots : shifts_.pivots; }
  void describe(Report &report) const;

 private:
  // How the pattern of threshold factors came about.
  struct PatternSearch {
    FillLimit limit;
    int rounds;
    Symmetry symmetry;
    int matrix_entries;
    bool is_of_earlier_values = false;
  };

  bool has_pattern_for(const Matrix &a, const FactorizerParameters &parameters) const;
  void drop_factors();
  void prepare_factors(const Matrix &a, const FactorizerParameters &parameters);
  std::optional<Failure> factor_with_threshold(Matrix a, const FactorizerParameters &parameters);
  std::optional<Failure> compute_values(const Matrix &a, const Equilibration &equilibration = {});

  FactorizerParameters parameters_;
  SharedPattern matrix_pattern_;
  std::optional<Factors> factors_;
  bool has_values_ = false;  // those of a factorization that succeeded
  std::optional<PatternSearch> search_;
  std::optional<SweepResult> sweeps_;
  ShiftResult shifts_;
};

}  // namespace gpupc
