#include "precond/preconditioner.hpp"

#include "opencl/error.hpp"
#include "opencl/phase.hpp"
#include "precond/exact_solver.hpp"
#include "precond/product_solver.hpp"

namespace gpupc {
namespace {

Analysis analyse(const Device &device, const HostMatrix &matrix, const MatrixCopy &copy, int block_size,
                 const Settings &settings, Indices order, std::int64_t first_row) {
  if (block_size > largest_block_size) {
    throw Error(Cause::unsupported, text("The block size is ", block_size, ", but the limit is ", largest_block_size,
                                         ". Convert the matrix to AIJ"));
  }
  Survey facts = copy.survey();
  DevicePattern on_device = copy.matrix().pattern;
  Pattern blocks;
  PatternView pattern = matrix.pattern;
  if (block_size != matrix.variant.block_size) {
    blocks = blocked(pattern, block_size);
    pattern = blocks.view();
    on_device = {};
    facts = survey(pattern);
  }
  if (facts.missing_diagonal >= 0 && !settings.allow_missing_diagonal) {
    throw Error(
        Cause::missing_diagonal,
        text("Matrix is missing diagonal entry in row ", first_row + std::int64_t{facts.missing_diagonal} * block_size,
             ". Store it, as a zero if need be, or set -pc_factor_shift_type nonzero"));
  }
  return {device,          {block_size, matrix.variant.complex}, pattern, on_device, facts.symmetric(), settings,
          std::move(order)};
}

auto pattern_key(const Settings &settings) {
  return std::tie(settings.cholesky, settings.order, settings.fill, settings.allow_missing_diagonal, settings.isai,
                  settings.solve_sweeps, settings.tile, settings.power);
}

}  // namespace

Preconditioner::Preconditioner(const Device &device, const HostMatrix &matrix, const MatrixCopy &copy, int block_size,
                               const Settings &settings, Indices order, std::int64_t first_row)
    : settings_(settings),
      analysis_(analyse(device, matrix, copy, block_size, settings, std::move(order), first_row)),
      factorization_(analysis_),
      isai_(analysis_),
      scratch_(analysis_) {
  if (!settings.isai && settings.solve_sweeps > 0 && settings.tile > 0) tiles_.emplace(analysis_, settings.tile);
}

bool Preconditioner::suits(const Settings &settings) const { return pattern_key(settings) == pattern_key(settings_); }

Triangles Preconditioner::inverses() {
  if (settings_.isai) return isai_.invert(factors().triangles, report_.isai.power);
  return tiles_ ? tiles_->invert(factors().triangles) : Triangles();
}

std::vector<int> Preconditioner::load(bool transposed, const Triangles &inverses) {
  const Triangles &triangles = factors().triangles;
  const Operands operands{transposed ? triangles.transposed() : triangles,
                          transposed ? inverses.transposed() : inverses,
                          {factors().inverse_diagonal, transposed},
                          settings_.isai ? report_.isai.relaxations : settings_.solve_sweeps,
                          settings_.isai ? report_.isai.exact_solves : settings_.solve_sweeps == 0};
  std::unique_ptr<Solver> &solver = solvers_[transposed];
  if (!solver || !solver->suits(operands)) {
    solver.reset();
    if (!operands.exact) {
      solver = std::make_unique<ProductSolver>(analysis_, operands);
    } else {
      solver = std::make_unique<ExactSolver>(analysis_, operands);
    }
  }
  const PhaseScope phase(Phase::pack);
  const FirstRows faults(analysis_.device, pack_report_slots);
  solver->load(operands, report_.single, faults.buffer());
  return faults.read();
}

const SetupReport &Preconditioner::factor(const HostMatrix &matrix, const MatrixCopy &copy, const Settings &settings) {
  settings_ = settings;
  report_ = {};
  transposed_is_current_ = false;
  left_diagonal_ = right_diagonal_ = {};
  if (const std::optional<int> row = copy.find_nonfinite(matrix)) {
    report_.failure = {Failure::Kind::nonfinite_entry, *row};
    return report_;
  }
  CsrMatrix source = copy.matrix();
  if (analysis_.variant.block_size != matrix.variant.block_size) source.form |= form::entrywise;
  static_cast<FactorReport &>(report_) = factorization_.compute(source, settings);
  if (report_.failure) return report_;

  Triangles approximate;
  if (settings.isai) {
    report_.isai = isai_.choose(factors(), settings, approximate);
  } else {
    approximate = inverses();
  }
  if (approximate.lower.values) {
    report_.inverse_entries = TrianglePatterns{approximate.lower.pattern, approximate.upper.pattern}.entries();
  }
  // The huge inverses of pivots that were barely repaired cancel only in double precision.
  const bool tiny_pivots = report_.repaired_pivots || (settings.shift == Shift::nonzero && report_.shift != 0);
  report_.single = settings.single && !tiny_pivots;
  const std::vector<int> faults = load(false, approximate);
  if (faults[nonfinite_row] != FirstRows::none) {
    const int row = analysis_.levels.order[faults[nonfinite_row]];
    report_.failure = {Failure::Kind::overflow, row * analysis_.variant.block_size};
  } else if (faults[beyond_single] != FirstRows::none) {
    report_.single = false;
    load(false, approximate);
  }
  return report_;
}

Solver &Preconditioner::transposed_solver() {
  if (factors().triangles.symmetric()) return *solvers_[0];
  if (!transposed_is_current_) load(true, inverses());
  transposed_is_current_ = true;
  return *solvers_[1];
}

void Preconditioner::multiply_diagonal(Application side, const Buffer &x, const Buffer &y) {
  const int rows = analysis_.rows();
  if (!right_diagonal_) {
    const Buffer left = analysis_.device.allocate(factors().diagonal.bytes());
    const Buffer right = analysis_.device.allocate(left.bytes());
    analysis_.setup_kernel("split_diagonal")(rows, rows, factors().inverse_diagonal, settings_.cholesky, left, right);
    left_diagonal_ = left, right_diagonal_ = right;
  }
  analysis_.setup_kernel("multiply_diagonal")(rows, rows, analysis_.order,
                                              side == Application::left ? left_diagonal_ : right_diagonal_, x, y);
}

void Preconditioner::apply(Application application, const Buffer &x, const Buffer &y, int columns) {
  switch (application) {
    case Application::whole: return solvers_[0]->apply(Part::whole, x, y, columns);
    case Application::transposed: return transposed_solver().apply(Part::whole, x, y, columns);
    case Application::left: solvers_[0]->apply(Part::lower, x, y, 1); return multiply_diagonal(application, y, y);
    case Application::right:
      multiply_diagonal(application, x, scratch_(0, 1));
      return solvers_[0]->apply(Part::upper, scratch_(0, 1), y, 1);
  }
}

}  // namespace gpupc
