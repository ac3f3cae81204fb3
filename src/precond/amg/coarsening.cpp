#include "precond/amg/coarsening.hpp"

#include "base/phase.hpp"
#include "linalg/matrix_product.hpp"
#include "linalg/row_team.hpp"
#include "precond/amg/aggregation.hpp"

namespace gpupc {
namespace {

// Coarsening has stalled if it keeps more of the unknowns than this.
constexpr double most_kept_unknowns = 0.8;
// A product is too dense if it has more values than so many times the matrix, and than this few.
constexpr double most_product_growth = 6, most_coarse_growth = 2, few_values = 3e5;
// Aggregates suit new values unless more of the strong edges have changed.
constexpr double most_changed_edges = 0.25;

// The own rows.
Matrix damped_jacobi_matrix(const OverlappedMatrix &a, Transpose transpose, const EntryMask &kept,
                            const JacobiIteration &jacobi) {
  const double damping = 4 / (3 * jacobi.radius);
  Matrix s = Matrix::allocate(a.own_rows().pattern, a.square.block, a.square.values.field());
  Kernel &kernel = s.device().kernel("precond/amg/coarsening", s.config(), "damped_jacobi_matrix");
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

std::variant<Coarsening, std::string> Coarsening::find(const OverlappedMatrix &a, Symmetry symmetry,
                                                       const Vector &modes, const CoarseningParameters &parameters,
                                                       const Device &coarse_device) {
  Coarsening made;
  made.symmetry_ = symmetry;
  made.threshold_ = parameters.threshold;
  made.find_tentative(a, modes, parameters);
  const GlobalIndex rows = made.agglomeration_->numbering().distribution().total() * made.tentative_.block.columns;
  if (rows == 0) return "no rows are strongly coupled";
  const double kept_unknowns = static_cast<double>(rows) / static_cast<double>(a.total_size());
  if (kept_unknowns > most_kept_unknowns) return concat("coarsening stalls at ", rows, " rows");
  // In a graph where every row is near every other, only a prolongator that is not smoothed keeps the products sparse.
  for (int steps = parameters.prolongator_steps; steps >= 0; --steps) {
    if (made.find_patterns(a, steps, coarse_device)) return made;
  }
  return "the next matrix would be too dense";
}

bool Coarsening::suits(const OverlappedMatrix &a) const {
  const PhaseScope phase(Phase::probe);
  return changed_fraction(a, threshold_, edges_) <= most_changed_edges;
}

void Coarsening::find_tentative(const OverlappedMatrix &a, const Vector &modes,
                                const CoarseningParameters &parameters) {
  const PhaseScope phase(Phase::aggregate);
  const Device &device = a.square.device();
  const StrengthGraph graph = strength_graph(a, parameters.threshold, weak_edges_for(a.square, symmetry_, modes));
  edges_ = graph.edges;
  const SharedPattern aggregates = aggregate(graph);
  const int block_size = modes ? modes.right_hand_sides() : a.square.block.rows;
  agglomeration_.emplace(device, ranks_of(a.halo), aggregates->columns(), parameters.most_gathered_rows / block_size);
  const int coarse_nodes = agglomeration_->numbering().size();
  const Tentative tentative = tentative_prolongator(
      a.square, std::make_shared<const Pattern>(device, coarse_nodes, aggregates->on_device()), graph.coupled, modes);
  tentative_ = tentative.matrix;
  if (modes) coarse_modes_ = agglomeration_->to_owners(tentative.coarse_modes, block_size);
}

bool Coarsening::find_patterns(const OverlappedMatrix &a, int prolongator_steps, const Device &coarse_device) {
  const PhaseScope phase(Phase::analysis);
  const double values = static_cast<double>(a.square.block.scalars()) * a.square.pattern->entries();
  const auto most_entries = [&](BlockShape block, double most_growth = most_product_growth) {
    return static_cast<std::int64_t>(std::max(most_growth * values, few_values) / static_cast<double>(block.scalars()));
  };
  const BlockShape block = tentative_.block;
  Numbering coarse_nodes = agglomeration_->numbering();
  SharedPattern prolongator = tentative_.pattern;
  smoothing_.clear();
  for (int step = 0; step < prolongator_steps; ++step) {
    auto product = DistributedProduct::find(a, *prolongator, coarse_nodes, most_entries(block), edges_);
    if (!product) return false;
    prolongator = smoothing_.emplace_back(std::move(*product)).pattern();
  }
  transfer_halo_ = Halo::of(coarse_device, coarse_nodes);
  a_times_prolongator_ = DistributedProduct::find(a, *prolongator, coarse_nodes, most_entries(block));
  if (!a_times_prolongator_) return false;
  contribution_ = product_pattern(coarse_device, *prolongator->transposed(), *a_times_prolongator_->pattern(),
                                  most_entries(BlockShape::square(block.columns), most_coarse_growth));
  if (a.ranks().any(!contribution_)) return false;
  coarse_.emplace(coarse_device, *contribution_, coarse_nodes);
  return true;
}

Matrix Coarsening::smooth(Matrix prolongator, const OverlappedMatrix &a, Transpose transpose,
                          const JacobiIteration &jacobi) const {
  if (smoothing_.empty()) return prolongator;
  const Matrix step = damped_jacobi_matrix(a, transpose, edges_, jacobi);
  for (const DistributedProduct &product : smoothing_) prolongator = product.of(step, prolongator);
  return prolongator;
}

// Without symmetry the restriction is smoothed by the transposed matrix, so that it leans downwind as the prolongator
// leans upwind.
Matrix Coarsening::restriction_for(const Matrix &prolongator, const OverlappedMatrix &a,
                                   const JacobiIteration &jacobi) const {
  if (symmetry_ == Symmetry::upper_symmetric) return transposed(prolongator);
  if (symmetry_ == Symmetry::upper_hermitian) return transposed(prolongator, Conjugate::yes);
  Matrix t = tentative_;
  if (t.values.field() == Field::complex) t = copy_on(t.pattern, t, Transpose::no, Conjugate::yes);
  return transposed(smooth(t, a, Transpose::yes, jacobi));
}

Transfer Coarsening::transfer_for(const OverlappedMatrix &a, const JacobiIteration &jacobi) const {
  Transfer transfer;
  transfer.halo = transfer_halo_;
  {
    const PhaseScope phase(Phase::prolongator);
    transfer.prolongator = smooth(tentative_, a, Transpose::no, jacobi);
    transfer.restriction = restriction_for(transfer.prolongator, a, jacobi);
  }
  const PhaseScope phase(Phase::galerkin);
  const Matrix right = a_times_prolongator_->of(a.own_rows(), transfer.prolongator);
  transfer.coarse = coarse_->assemble(product_on(contribution_, transfer.restriction, right));
  const Vector measures = measure_columns(tentative_, a.square);
  mend_diagonal(tentative_, agglomeration_->to_owners(measures, 2 * tentative_.block.columns), transfer.coarse);
  return transfer;
}

}  // namespace gpupc
