#include "precond/amg/smoothed_aggregation.hpp"

#include "base/phase.hpp"
#include "linalg/matrix_product.hpp"
#include "linalg/row_team.hpp"
#include "precond/amg/aggregation.hpp"

namespace gpupc {
namespace {

// Coarsening has stalled if it keeps more of the unknowns than this.
constexpr double most_kept_unknowns = 0.8;

// The own rows.
Matrix damped_jacobi_matrix(const OverlappedMatrix &a, Transpose transpose, const EntryMask &kept,
                            const JacobiIteration &jacobi) {
  const double damping = 4 / (3 * jacobi.radius);
  Matrix s = Matrix::allocate(a.own_rows().pattern, a.square.block, a.square.values.field());
  Kernel &kernel = s.device().kernel("precond/amg/smoothed_aggregation", s.config(), "damped_jacobi_matrix");
  launch_on_row_teams(kernel, *s.pattern, a.square.arguments(transpose), kept, jacobi.inverse_diagonal, damping,
                      s.values);
  return s;
}

// Lumping keeps the constants and no other modes. Symmetric blocks are those of elasticity, which converges better
// whole.
WeakEdges weak_edges_for(const Matrix &a, Symmetry symmetry, const Vector &modes) {
  return modes || (a.block.rows > 1 && symmetry != Symmetry::general) ? WeakEdges::kept : WeakEdges::lumped;
}

}  // namespace

FoundCoarsening SmoothedAggregation::find(const LevelMatrix &fine, Symmetry symmetry,
                                          const CoarseningParameters &parameters, const Device &coarse_device) {
  auto made = std::make_unique<SmoothedAggregation>();
  made->symmetry_ = symmetry;
  made->parameters_ = parameters;
  made->find_tentative(fine);
  const GlobalIndex rows = made->agglomeration_->numbering().distribution().total() * made->tentative_.block.columns;
  if (rows == 0) return "no rows are strongly coupled";
  const double kept_unknowns = static_cast<double>(rows) / static_cast<double>(fine.a.total_size());
  if (kept_unknowns > most_kept_unknowns) return concat("coarsening stalls at ", rows, " rows");
  // In a graph where every row is near every other, only a prolongator that is not smoothed keeps the products sparse.
  for (int steps = parameters.prolongator_steps; steps >= 0; --steps) {
    if (made->find_patterns(fine.a, steps, coarse_device)) return made;
  }
  return "the next matrix would be too dense";
}

std::optional<std::string> SmoothedAggregation::remark() const {
  if (static_cast<int>(smoothing_.size()) == parameters_.prolongator_steps) return std::nullopt;
  return "a less smoothed prolongator keeps it sparse";
}

void SmoothedAggregation::find_tentative(const LevelMatrix &fine) {
  const PhaseScope phase(Phase::aggregate);
  const OverlappedMatrix &a = fine.a;
  const Device &device = a.square.device();
  const StrengthGraph graph =
      strength_graph(a, parameters_.threshold_in_force(), weak_edges_for(a.square, symmetry_, fine.modes));
  edges_ = graph.edges;
  const SharedPattern aggregates = aggregate(graph);
  const int block_size = fine.modes ? fine.modes.right_hand_sides() : a.square.block.rows;
  agglomeration_.emplace(device, ranks_of(a.halo), aggregates->columns(), parameters_.most_gathered_rows / block_size);
  const int coarse_nodes = agglomeration_->numbering().size();
  const Tentative tentative =
      tentative_prolongator(a.square, std::make_shared<const Pattern>(device, coarse_nodes, aggregates->on_device()),
                            graph.coupled, fine.modes);
  tentative_ = tentative.matrix;
  if (fine.modes) coarse_modes_ = agglomeration_->to_owners(tentative.coarse_modes, block_size);
}

bool SmoothedAggregation::find_patterns(const OverlappedMatrix &a, int prolongator_steps, const Device &coarse_device) {
  const PhaseScope phase(Phase::analysis);
  const std::int64_t most_entries = entries_for_growth(a, most_product_growth, tentative_.block);
  Numbering coarse_nodes = agglomeration_->numbering();
  SharedPattern prolongator = tentative_.pattern;
  smoothing_.clear();
  for (int step = 0; step < prolongator_steps; ++step) {
    auto product = DistributedProduct::find(a, *prolongator, coarse_nodes, most_entries, edges_);
    if (!product) return false;
    prolongator = smoothing_.emplace_back(std::move(*product)).pattern();
  }
  transfer_halo_ = Halo::of(coarse_device, coarse_nodes);
  galerkin_ = GalerkinProduct::find(a, *prolongator, tentative_.block, std::move(coarse_nodes), coarse_device);
  return galerkin_.has_value();
}

Matrix SmoothedAggregation::smooth(Matrix prolongator, const OverlappedMatrix &a, Transpose transpose,
                                   const JacobiIteration &jacobi) const {
  if (smoothing_.empty()) return prolongator;
  const Matrix step = damped_jacobi_matrix(a, transpose, edges_, jacobi);
  for (const DistributedProduct &product : smoothing_) prolongator = product.of(step, prolongator);
  return prolongator;
}

// Without symmetry the restriction is smoothed by the transposed matrix, so that it leans downwind as the prolongator
// leans upwind.
Matrix SmoothedAggregation::restriction_for(const Matrix &prolongator, const OverlappedMatrix &a,
                                            const JacobiIteration &jacobi) const {
  if (symmetry_ == Symmetry::upper_symmetric) return transposed(prolongator);
  if (symmetry_ == Symmetry::upper_hermitian) return transposed(prolongator, Conjugate::yes);
  Matrix t = tentative_;
  if (t.values.field() == Field::complex) t = copy_on(t.pattern, t, Transpose::no, Conjugate::yes);
  return transposed(smooth(t, a, Transpose::yes, jacobi));
}

Transfer SmoothedAggregation::transfer_for(const OverlappedMatrix &fine, const JacobiIteration &jacobi) const {
  const PhaseScope phase(Phase::prolongator);
  const Matrix prolongator = smooth(tentative_, fine, Transpose::no, jacobi);
  return {prolongator, restriction_for(prolongator, fine, jacobi), transfer_halo_};
}

LevelMatrix SmoothedAggregation::coarse_matrix(const LevelMatrix &fine, const Transfer &transfer,
                                               const DeviceStatus &repairs) const {
  const PhaseScope phase(Phase::galerkin);
  const OverlappedMatrix coarse = galerkin_->of(transfer.restriction, fine.a, transfer.prolongator);
  const Vector by_aggregate = measure_columns(tentative_, fine.a.square, fine.energies);
  const Vector measures = agglomeration_->to_owners(by_aggregate, 2 * tentative_.block.columns);
  return {coarse, coarse_modes_, mend_diagonal(tentative_, measures, coarse, repairs)};
}

}  // namespace gpupc
