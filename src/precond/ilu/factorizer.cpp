#include "precond/ilu/factorizer.hpp"

#include "base/phase.hpp"
#include "linalg/nonfinite.hpp"
#include "linalg/symmetry.hpp"

namespace gpupc {
namespace {

bool give_same_pattern(const FactorizerParameters &a, const FactorizerParameters &b) {
  return a.cholesky == b.cholesky && a.ordering == b.ordering && a.fill_level == b.fill_level;
}

Factors allocate_factors(const FactorPattern &pattern, const Matrix &a) {
  const auto allocate = [&](const SharedPattern &triangle) {
    return Matrix::allocate(triangle, a.block, a.values.field());
  };
  Factors factors{pattern.order, {allocate(pattern.triangles.lower), std::nullopt}, {}, {}};
  if (a.stored != Symmetry::upper_symmetric) {
    factors.triangles.distinct_upper_transposed = allocate(pattern.triangles.upper_transposed);
  }
  factors.allocate_diagonals();
  return factors;
}

}  // namespace

void Factorizer::prepare_factors(const Matrix &a, const FactorizerParameters &parameters) {
  const bool same_pattern = factors_ && a.pattern == matrix_pattern_ && a.config().key() == factors_->config().key() &&
                            give_same_pattern(parameters, parameters_);
  parameters_ = parameters;
  if (same_pattern && factors_->triangles.symmetric() == (a.stored == Symmetry::upper_symmetric)) return;

  std::optional<FactorPattern> pattern;
  if (same_pattern) pattern = {factors_->order, factors_->triangles.patterns()};
  has_values_ = false;
  factors_.reset();
  matrix_pattern_ = a.pattern;
  factors_ = allocate_factors(pattern ? *pattern : analyse(a, parameters), a);
}

std::optional<Failure> Factorizer::compute_values(const Matrix &a, SweepStart start) {
  const PhaseScope phase(Phase::factor);
  const Elimination elimination(a, parameters_.updated);
  if (parameters_.chow_patel) {
    PivotRule rule = parameters_.rule();
    if (parameters_.shift == Shift::positive_definite) rule.sign = definite_sign(a, *factors_);
    sweeps_ = sweep_factors(elimination, rule, parameters_.chow_patel->sweeps, start, *factors_);
  }
  if (!sweeps_ || sweeps_->diverged) {
    shifts_ = eliminate_with_shifts(elimination, parameters_, *factors_);
    if (auto failure = shifts_.pivots.failure(a.block.rows, factors_->order->numbering)) return failure;
  }
  divide_by_diagonal(*factors_);
  return std::nullopt;
}

std::optional<Failure> Factorizer::factor(const Matrix &a, const FactorizerParameters &parameters) {
  if (parameters.updated == UpdatedEntries::diagonal && parameters.fill_level > 0) {
    throw Error(Cause::argument, "DILU keeps the matrix's pattern, so its level of fill must be 0");
  }
  sweeps_.reset();
  shifts_ = {};
  const std::optional<int> without_diagonal = a.pattern->fingerprint().first_row_without_diagonal;
  if (without_diagonal && !parameters.allow_missing_diagonal) {
    return Failure{Failure::Kind::missing_diagonal, *without_diagonal * a.block.rows};
  }
  if (const std::optional<int> row = find_nonfinite_row(a)) return Failure{Failure::Kind::nonfinite_entry, *row};

  const Matrix as_read = parameters.cholesky ? from_upper_triangle(a) : a;
  prepare_factors(as_read, parameters);
  const bool warm = has_values_ && parameters.chow_patel && parameters.chow_patel->warm_start;
  has_values_ = false;
  const std::optional<Failure> failure =
      compute_values(as_read, warm ? SweepStart::from_factors : SweepStart::from_matrix);
  has_values_ = !failure;
  return failure;
}

bool Factorizer::has_tiny_pivots() const {
  return shifts_.repaired_pivots || (parameters_.shift == Shift::nonzero && shifts_.shift != 0);
}

void Factorizer::describe(Report &report) const {
  if (!factors_) return;
  const LevelOrder &order = *factors_->order;
  const std::int64_t entries = factors_->triangles.patterns().entries() + order.rows();
  report.add_line("pattern: ", order.rows(), " rows of block size ", factors_->block_size(), ", ", entries,
                  " entries in the factors, ", order.level_count(),
                  order.levels_are_colours() ? " colours" : " levels");
  report.add_figure("block_size", factors_->block_size());
  report.add_figure("factor_entries", entries);
  report.add_figure("levels", order.level_count());
  report.add_figure("shift", shifts_.shift + parameters_.relative_shift);
  if (parameters_.relative_shift != 0)
    report.add_line("diagonal shifted by ", parameters_.relative_shift, " of itself");
  if (shifts_.shift != 0) report.add_line("diagonal shifted by ", shifts_.shift);
  if (shifts_.repaired_pivots) report.add_line("zero pivots shifted by ", parameters_.shift_amount);
  if (!sweeps_) return;
  report.add_figure("sweep_residual", sweeps_->residual);
  report.add_line("sweep residual: ", sweeps_->residual,
                  sweeps_->start == SweepStart::from_factors ? ", from the last factors" : "",
                  sweeps_->diverged ? "; the sweeps diverged, so exact factors are used" : "");
}

}  // namespace gpupc
