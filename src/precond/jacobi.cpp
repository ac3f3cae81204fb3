#include "precond/jacobi.hpp"

#include "base/phase.hpp"
#include "linalg/nonfinite.hpp"
#include "precond/pivots.hpp"

namespace gpupc {
namespace {

PivotStatus invert_diagonal(const Matrix &a, int rows, double least_dominance, const Scalars &inverse_diagonal) {
  const PhaseScope phase(Phase::factor);
  const DeviceStatus status(a.device(), PIVOT_STATUS_SLOTS);
  Kernel &kernel = a.device().kernel("precond/jacobi", a.config(), "invert_diagonal");
  kernel.launch(kernel.cover(rows), rows, a.arguments(), least_dominance, pivot_rule(), inverse_diagonal,
                status.slots());
  return PivotStatus::read(status);
}

}  // namespace

void JacobiParameters::describe(Report &report) const {
  report.add_line("inverses of the diagonal blocks, in ", name_of(storage), " precision");
}

std::optional<Failure> Jacobi::set_up(const Matrix &a, int rows) {
  block_size_ = a.block.rows;
  stored_.reset();
  halves_.reset();
  if (const std::optional<int> row = find_nonfinite_row(a)) return Failure{Failure::Kind::nonfinite_entry, *row};
  device_.reserve_blocks(inverse_diagonal_, a.config(), rows);
  const PivotStatus pivots = invert_diagonal(a, rows, parameters_.least_dominance, inverse_diagonal_);
  if (auto failure = pivots.failure(block_size_)) return failure;
  const auto pack = [&](const Packing &packing) { applied_.set_up(inverse_diagonal_, block_size_, {}, packing); };
  stored_ = pack_within_range(device_, parameters_.storage, pack).precision;
  return std::nullopt;
}

void Jacobi::do_apply_half(Half half, const Vector &x, const Vector &y) {
  if (!halves_) halves_.emplace(device_, inverse_diagonal_, block_size_, DiagonalSplit::square_roots);
  halves_->apply(half, x, y);
}

void Jacobi::describe(Report &report) const {
  if (!stored_) return;
  report.add_line("diagonal: ", shape().rows / block_size_, " rows of block size ", block_size_);
  report.add_figure("block_size", block_size_);
  describe_storage(parameters_.storage, *stored_, report);
}

}  // namespace gpupc
