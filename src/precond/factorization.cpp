#include "precond/factorization.hpp"

#include <cmath>

#include "opencl/error.hpp"
#include "opencl/phase.hpp"
#include "sparse/reduction.hpp"

namespace gpupc {

std::string Failure::message(std::int64_t first_row) const {
  switch (kind) {
    case Kind::zero_pivot:
      return text("Zero pivot in row ", first_row + row,
                  ". Set -pc_factor_shift_type nonzero, or use another ordering");
    case Kind::nonfinite_entry: return text("The matrix has NaN or Inf in row ", first_row + row);
    case Kind::overflow: break;
  }
  return text("The factors overflow in row ", first_row + row,
              ". Set -pc_factor_shift_type positive_definite, or use another ordering");
}

// One run of the `factor` kernel over all rows, and what it found.
struct Factorization::Attempt {
  Attempt(const Analysis &own_analysis, const CsrMatrix &own_matrix, const Pivoting &own_pivoting, bool keep_missed)
      : analysis(own_analysis), matrix(own_matrix), pivoting(own_pivoting), status(analysis.device, 3) {
    if (keep_missed) missed = analysis.device.allocate(sizeof(double) * analysis.rows());
  }

  // Enough for the off-diagonal entries of the mean pivot in these rows.
  int lanes(int first, int end, bool symmetric) const {
    if (!analysis.device.traits().gpu || first == end) return 1;
    const auto entries = [&](const TrianglePattern &pattern) {
      return pattern.columns->outline().start[end] - pattern.columns->outline().start[first];
    };
    const double total = 0.0 + entries(analysis.factors.lower) + (symmetric ? 0 : entries(analysis.factors.upper));
    const auto limit = std::min<std::size_t>(32, analysis.setup_kernel("factor").group_size());
    return ceil_power_of_two(total / (end - first), static_cast<int>(limit));
  }

  void launch(Grid grid, const Buffer &level_start, const Stage &stage, int pivot_lanes, const Factors *from,
              const Factors &to) const {
    const Triangles &old = (from ? *from : to).triangles;
    analysis.setup_kernel("factor")(
        grid, level_start, stage.first_level, stage.end_level, pivot_lanes, matrix.arguments(), analysis.order,
        analysis.factors.lower.columns->device.arguments(), analysis.factors.upper.columns->device.arguments(),
        old.lower.matrix().arguments(), old.upper.matrix().arguments(), from ? from->inverse_diagonal : Buffer(),
        to.triangles.lower.values, to.triangles.symmetric() ? Buffer() : to.triangles.upper.values, to.diagonal,
        to.inverse_diagonal, pivoting.shift, pivoting.sign, pivoting.relative, pivoting.absolute, pivoting.repair,
        status.buffer(), missed);
  }

  Outcome outcome() const {
    const std::vector<int> rows = status.read();
    return {rows[0], rows[1], rows[2]};
  }

  const Analysis &analysis;
  const CsrMatrix &matrix;
  Pivoting pivoting;
  FirstRows status;
  Buffer missed;
};

Factors Factorization::allocate(bool symmetric) const {
  const std::size_t diagonal_bytes = analysis_.variant.block_bytes() * analysis_.rows();
  return {Triangles::allocate(analysis_, analysis_.factors, symmetric), analysis_.device.allocate(diagonal_bytes),
          analysis_.device.allocate(diagonal_bytes)};
}

// A complex matrix that stores both triangles is taken for Hermitian if it is nearer to that than to symmetric.
int Factorization::form_for(const CsrMatrix &matrix, const Settings &settings) const {
  if (!settings.cholesky || (matrix.form & form::mirrored)) return matrix.form;
  if (!analysis_.variant.complex) return matrix.form | form::mirrored;
  const auto [symmetric, hermitian] =
      Reduction(analysis_.device, true)
          .run(analysis_.setup_kernel("measure_symmetry"), analysis_.rows(), analysis_.rows(),
               analysis_.factors.lower.rows->device.arguments(), analysis_.order, matrix.arguments());
  return matrix.form | form::mirrored | (hermitian.real() < symmetric.real() ? form::hermitian : 0);
}

Factorization::Outcome Factorization::eliminate(const CsrMatrix &matrix, const Pivoting &pivoting,
                                                double *missed) const {
  const Attempt attempt(analysis_, matrix, pivoting, missed != nullptr);
  const bool symmetric = factors_.triangles.symmetric();
  const std::vector<int> &start = analysis_.levels.start;
  for (const Stage &stage : analysis_.stages(attempt.lanes(0, analysis_.rows(), symmetric))) {
    const int first = start[stage.first_level], end = start[stage.end_level];
    int lanes = attempt.lanes(first, end, symmetric);
    // A level that leaves the device idle can spare lanes for its longest rows.
    const DeviceTraits &traits = analysis_.device.traits();
    if (traits.gpu && !stage.narrow) {
      lanes = std::max(lanes, floor_power_of_two(std::min(traits.compute_units * std::size_t{512} / (end - first),
                                                          analysis_.setup_kernel("factor").group_size())));
    }
    attempt.launch(analysis_.grid(analysis_.setup_kernel("factor"), stage, lanes), analysis_.level_start, stage, lanes,
                   &factors_, factors_);
  }
  const Outcome outcome = attempt.outcome();
  if (missed && outcome.zero_pivot != FirstRows::none) {
    const std::size_t row = outcome.zero_pivot / analysis_.variant.block_size;
    analysis_.device.read(attempt.missed, missed, sizeof(double), row * sizeof(double));
  }
  return outcome;
}

void Factorization::sweep(const Attempt &attempt, const Factors *from, const Factors &to) const {
  const int rows = analysis_.rows(), lanes = attempt.lanes(0, rows, to.triangles.symmetric());
  attempt.launch(analysis_.setup_kernel("factor").cover(static_cast<std::size_t>(rows) * lanes),
                 analysis_.device.upload(std::vector<int>{0, rows}), {0, 1, false}, lanes, from, to);
}

// The scaled Frobenius norm of A - LDU on the pattern, for the factors `now`, given the sweep that follows them.
double Factorization::residual(const Factors &now, const Factors &next, const Buffer &weights, double *size) const {
  Reduction reduction(analysis_.device, analysis_.variant.complex);
  double change = 0, total = 0;
  const auto add = [&](const DevicePattern &pattern, const Buffer &before, const Buffer &after) {
    const SumPair sums = reduction.run(analysis_.setup_kernel("measure_change"), analysis_.rows(), analysis_.rows(),
                                       pattern.arguments(), before, after, weights);
    change += sums[0].real();
    total += sums[1].real();
  };
  add({}, now.diagonal, next.diagonal);
  for (const auto side : {&Triangles::lower, &Triangles::upper}) {
    add((now.triangles.*side).pattern.rows->device, (now.triangles.*side).values, (next.triangles.*side).values);
  }
  if (size) *size = std::sqrt(total);
  return std::sqrt(change);
}

// Returns whether the sweeps gave usable factors.
bool Factorization::iterate(const CsrMatrix &matrix, const Pivoting &pivoting, int sweeps, FactorReport &report) {
  Factors other = allocate(factors_.triangles.symmetric());
  const Attempt unchecked(analysis_, matrix, pivoting, false), last(analysis_, matrix, pivoting, false);
  sweep(unchecked, nullptr, other);
  const Buffer weights = diagonal_weights(analysis_, other.diagonal);
  double matrix_norm = 0, first_residual = 0;
  residual(other, other, weights, &matrix_norm);
  if (report.warm) {
    scale_columns(factors_.diagonal);
  } else {
    std::swap(factors_, other);
  }
  for (int done = 0; done < sweeps; ++done) {
    sweep(done + 1 == sweeps ? last : unchecked, &factors_, other);
    if (done == 0) first_residual = residual(factors_, other, weights);
    std::swap(factors_, other);
  }
  sweep(unchecked, &factors_, other);
  const double last_residual = residual(factors_, other, weights);
  report.sweep_residual = matrix_norm > 0 ? last_residual / matrix_norm : last_residual;
  // Zero factors would leave a relative residual of 1. At rounding level it may rise without harm.
  const bool fell = last_residual <= first_residual || report.sweep_residual < 1e-10;
  return last.outcome().clean() && fell && report.sweep_residual < 1;
}

// PETSc's doubling of the shift, which here skips the amounts that are too small for the pivot that failed.
Factorization::Outcome Factorization::shift_to_nonzero(const CsrMatrix &matrix, Pivoting &pivoting,
                                                       double amount) const {
  constexpr int most_tries = 128;
  for (int tries = 0;; ++tries) {
    double missed = 0;
    const Outcome outcome = eliminate(matrix, pivoting, &missed);
    if (outcome.zero_pivot == FirstRows::none || amount == 0 || tries == most_tries) return outcome;
    pivoting.shift = tries == 0 ? amount : 2 * pivoting.shift;
    while (std::abs(pivoting.shift) < missed / 4) pivoting.shift *= 2;
  }
}

// The sign that pivots must have, and in `enough` a shift that makes the matrix diagonally dominant.
Factorization::Pivoting Factorization::definite_pivoting(const CsrMatrix &matrix, Pivoting pivoting,
                                                         double *enough) const {
  Kernel &kernel = analysis_.setup_kernel("measure_dominance");
  const Grid grid = Reduction(analysis_.device, false).grid(kernel, analysis_.rows());
  const std::size_t items = grid.groups * grid.group_size;
  const Buffer largest = analysis_.device.allocate(items * sizeof(cl_double4));
  kernel(grid, analysis_.rows(), analysis_.factors.lower.rows->device.arguments(),
         analysis_.factors.upper.columns->device.arguments(), analysis_.order, matrix.arguments(), largest);
  std::array<double, 4> most{};
  for (const auto &own : analysis_.device.download<std::array<double, 4>>(largest, items)) {
    for (std::size_t k = 0; k < most.size(); ++k) most[k] = std::max(most[k], own[k]);
  }
  const auto [to_positive, to_negative, not_positive, not_negative] = most;
  pivoting.sign = not_negative == 0 ? -1 : 1;
  // PCICC does not shift blocks, and with indefinite diagonal blocks no small shift would help.
  if (analysis_.variant.block_size > 1 && not_positive != 0 && not_negative != 0) pivoting.sign = 0;
  if (enough) *enough = 1.1 * std::max(rounding_level, pivoting.sign < 0 ? to_negative : to_positive);
  return pivoting;
}

// Manteuffel's shift, bisected as in PETSc: upwards until it works, and with `refine` (ILU) then downwards.
Factorization::Outcome Factorization::shift_to_definite(const CsrMatrix &matrix, Pivoting &pivoting,
                                                        bool refine) const {
  pivoting.sign = 1;
  Outcome outcome = eliminate(matrix, pivoting);
  if (outcome.clean()) return outcome;
  double enough = 0;
  pivoting = definite_pivoting(matrix, pivoting, &enough);
  if (pivoting.sign != 1) outcome = eliminate(matrix, pivoting);
  if (pivoting.sign == 0) return outcome;

  constexpr int bisections = 5, doublings = 64;
  double low = 0, high = 1, fraction = 0;
  for (int tries = 0; tries < bisections + doublings; ++tries) {
    if (outcome.clean() && (!refine || fraction == 0 || tries >= bisections)) break;
    (outcome.clean() ? high : low) = fraction;
    if (tries > bisections) high *= 2;
    fraction = tries < bisections ? (low + high) / 2 : high;
    pivoting.shift = pivoting.sign * fraction * enough;
    outcome = eliminate(matrix, pivoting);
  }
  return outcome;
}

std::optional<Failure> Factorization::failure_of(const Outcome &outcome) const {
  if (outcome.clean()) return std::nullopt;
  const int size = analysis_.variant.block_size, other = std::min(outcome.overflow, outcome.indefinite);
  const Indices &order = analysis_.levels.order;
  if (outcome.zero_pivot != FirstRows::none && outcome.zero_pivot / size <= other) {
    return Failure{Failure::Kind::zero_pivot, order[outcome.zero_pivot / size] * size + outcome.zero_pivot % size};
  }
  return Failure{other == outcome.overflow ? Failure::Kind::overflow : Failure::Kind::zero_pivot, order[other] * size};
}

void Factorization::scale_columns(const Buffer &diagonal) const {
  for (const auto side : factors_.triangles.sides()) {
    const Triangle &triangle = factors_.triangles.*side;
    const int entries = triangle.pattern.outline().entries();
    analysis_.setup_kernel("scale_columns")(entries, entries, triangle.pattern.rows->device.column, diagonal,
                                            side == &Triangles::upper, triangle.values);
  }
}

FactorReport Factorization::compute(const CsrMatrix &stored, const Settings &settings) {
  const PhaseScope phase(Phase::factor);
  const CsrMatrix matrix{stored.pattern, stored.values, form_for(stored, settings)};
  const bool symmetric = settings.cholesky && !(matrix.form & form::hermitian);
  const bool reusable = factors_.diagonal && factors_.triangles.symmetric() == symmetric;
  FactorReport report;
  report.warm = std::exchange(valid_, false) && reusable && settings.warm_start && settings.sweeps > 0;
  if (!reusable) factors_ = allocate(symmetric);

  Pivoting pivoting;
  pivoting.absolute = settings.zero_pivot.value_or(0);
  pivoting.relative = std::min(rounding_level, settings.zero_pivot.value_or(rounding_level));
  if (settings.sweeps > 0) {
    const bool definite = settings.shift == Shift::positive_definite;
    report.sweeps_diverged =
        !iterate(matrix, definite ? definite_pivoting(matrix, pivoting) : pivoting, settings.sweeps, report);
  }
  if (settings.sweeps == 0 || report.sweeps_diverged) {
    // As in PCILU, blocks are repaired where they fail.
    const bool in_blocks = settings.shift == Shift::nonzero && analysis_.variant.block_size > 1;
    const Shift shift = in_blocks ? Shift::in_blocks : settings.shift;
    if (shift == Shift::in_blocks) pivoting.repair = settings.shift_amount;
    Outcome outcome = shift == Shift::nonzero             ? shift_to_nonzero(matrix, pivoting, settings.shift_amount)
                      : shift == Shift::positive_definite ? shift_to_definite(matrix, pivoting, !settings.cholesky)
                                                          : eliminate(matrix, pivoting);
    if (pivoting.repair != 0)
      report.repaired_pivots = std::exchange(outcome.zero_pivot, FirstRows::none) != FirstRows::none;
    report.shift = pivoting.shift;
    report.failure = failure_of(outcome);
  }
  if (report.failure) return report;
  scale_columns(factors_.inverse_diagonal);
  valid_ = true;
  return report;
}

}  // namespace gpupc
