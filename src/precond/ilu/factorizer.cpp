#include "precond/ilu/factorizer.hpp"

#include <iomanip>

#include "base/phase.hpp"
#include "linalg/nonfinite.hpp"
#include "linalg/symmetry.hpp"
#include "precond/ilu/defect.hpp"

namespace gpupc {
namespace {

bool give_same_pattern(const FactorizerParameters &a, const FactorizerParameters &b) {
  return a.cholesky == b.cholesky && a.ordering == b.ordering && a.fill_level == b.fill_level &&
         a.threshold_fill == b.threshold_fill;
}

}  // namespace

bool Factorizer::has_pattern_for(const Matrix &a, const FactorizerParameters &parameters) const {
  return factors_ && a.pattern == matrix_pattern_ && a.config().key() == factors_->config().key() &&
         give_same_pattern(parameters, parameters_);
}

void Factorizer::drop_factors() {
  has_values_ = false;
  factors_.reset();
  search_.reset();
}

void Factorizer::prepare_factors(const Matrix &a, const FactorizerParameters &parameters) {
  const bool same_pattern = has_pattern_for(a, parameters);
  parameters_ = parameters;
  if (same_pattern && factors_->triangles.symmetric() == (a.stored == Symmetry::upper_symmetric)) return;

  std::optional<FactorPattern> pattern;
  if (same_pattern) pattern = {factors_->order, factors_->triangles.patterns()};
  drop_factors();
  matrix_pattern_ = a.pattern;
  factors_ = allocate_factors(pattern ? *pattern : analyse(a, parameters), a);
}

// Only threshold factors have an equilibration.
std::optional<Failure> Factorizer::compute_values(const Matrix &a, const Equilibration &equilibration) {
  const PhaseScope phase(Phase::factor);
  const Elimination elimination(a, parameters_.updated);
  const bool had_values = std::exchange(has_values_, false);
  // Complete factors are the matrix's own, whatever their pivots.
  const bool shifts_itself = parameters_.shift_as_needed && search_ && search_->limit != FillLimit::none;
  sweeps_.reset();
  shifts_ = {};
  if (const std::optional<ChowPatel> &chow_patel = parameters_.chow_patel) {
    PivotRule rule = parameters_.rule();
    if (parameters_.shift == Shift::positive_definite) rule.sign = definite_sign(a, *factors_);
    if (shifts_itself) rule.sign = sign_for_cg(a, *factors_);
    const SweepStart start = had_values && chow_patel->warm_start ? SweepStart::from_factors : SweepStart::from_matrix;
    sweeps_ = sweep_factors(elimination, rule, chow_patel->sweeps, start, *factors_);
    if (shifts_itself && !sweeps_->diverged) sweeps_->diverged = !has_harmless_defect(a, equilibration, *factors_);
  }
  if (!sweeps_ || sweeps_->diverged) {
    shifts_ = shifts_itself ? eliminate_with_least_defect(elimination, equilibration, parameters_.rule(), *factors_)
                            : eliminate_with_shifts(elimination, parameters_, *factors_);
    if (auto failure = shifts_.pivots.failure(a.block.rows, factors_->order->numbering)) return failure;
  }
  divide_by_diagonal(*factors_);
  has_values_ = true;
  return std::nullopt;
}

// Dropping by size would lose the symmetry of a matrix that stores both triangles, so that is sought here.
std::optional<Failure> Factorizer::factor_with_threshold(Matrix a, const FactorizerParameters &parameters) {
  Probe probe(a);
  probe.find_symmetry();
  a.stored = probe.symmetry();
  const Equilibration &equilibration = probe.equilibration();
  const bool same_pattern = has_pattern_for(a, parameters) && search_->symmetry == a.stored;
  parameters_ = parameters;
  if (same_pattern && !compute_values(a, equilibration)) {
    search_->is_of_earlier_values = true;
    return std::nullopt;
  }

  drop_factors();
  matrix_pattern_ = a.pattern;
  const ThresholdPattern found = find_threshold_pattern(a, equilibration, parameters);
  search_ = {found.limit, found.rounds, a.stored, pattern_as_read(a)->entries()};
  factors_ = allocate_factors(found.pattern, a);
  return compute_values(a, equilibration);
}

void Factorizer::forget_threshold_pattern() {
  if (search_) drop_factors();
}

std::optional<Depth> Factorizer::renewed() const {
  if (!search_) return std::nullopt;
  return search_->is_of_earlier_values ? Depth::transfers : Depth::all;
}

std::optional<Failure> Factorizer::factor(const Matrix &a, const FactorizerParameters &parameters) {
  sweeps_.reset();
  shifts_ = {};
  const bool dilu = parameters.updated == UpdatedEntries::diagonal;
  if (dilu && (parameters.fill_level > 0 || parameters.threshold_fill)) {
    throw Error(Cause::argument, "DILU keeps the matrix's pattern, so its level of fill must be 0, with no threshold");
  }
  const std::optional<int> without_diagonal = a.pattern->fingerprint().first_row_without_diagonal;
  if (without_diagonal && !parameters.allow_missing_diagonal) {
    return Failure{Failure::Kind::missing_diagonal, *without_diagonal * a.block.rows};
  }
  if (const std::optional<int> row = find_nonfinite_row(a)) return Failure{Failure::Kind::nonfinite_entry, *row};

  const Matrix as_read = parameters.cholesky ? from_upper_triangle(a) : a;
  if (parameters.threshold_fill) return factor_with_threshold(as_read, parameters);
  prepare_factors(as_read, parameters);
  return compute_values(as_read);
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
  if (search_) {
    constexpr std::array limits{"nothing was dropped", "the smallest entries were dropped",
                                "the device has room for no more"};
    const double fill = static_cast<double>(entries) / std::max(search_->matrix_entries, 1);
    report.add_line(search_->symmetry == Symmetry::general ? "" : "symmetric ",
                    "threshold pattern: ", std::setprecision(3), fill, " times the matrix's entries, from ",
                    search_->rounds, " rounds; ", limits.at(static_cast<std::size_t>(search_->limit)));
    report.add_figure("fill", fill);
  }
  const double relative_shift = parameters_.relative_shift + shifts_.relative_shift;
  report.add_figure("shift", shifts_.shift + relative_shift);
  if (relative_shift != 0) report.add_line("diagonal shifted by ", relative_shift, " of itself");
  if (shifts_.shift != 0) report.add_line("diagonal shifted by ", shifts_.shift);
  if (shifts_.repaired_pivots) report.add_line("zero pivots shifted by ", parameters_.shift_amount);
  report.add_figure("repaired_pivots", pivots().grounded);
  if (pivots().first_grounded) {
    report.add_line("zero pivots that end a floating part, and were repaired: ", pivots().grounded,
                    ", the first in row ", *pivots().first_grounded * factors_->block_size());
  }
  if (!sweeps_) return;
  report.add_figure("sweep_residual", sweeps_->residual);
  report.add_line("sweep residual: ", sweeps_->residual,
                  sweeps_->start == SweepStart::from_factors ? ", from the last factors" : "",
                  sweeps_->diverged ? "; the sweeps diverged, so exact factors are used" : "");
}

}  // namespace gpupc
