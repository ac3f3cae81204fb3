#include "precond/amg/coarsening.hpp"

#include "base/phase.hpp"
#include "linalg/matrix_product.hpp"
#include "precond/amg/aggregation.hpp"

namespace gpupc {
namespace {

// Coarsening has stalled if it keeps more of the unknowns than this.
constexpr double most_kept_unknowns = 0.8;
// A product is too dense if it has more values than so many times the matrix, and than this few.
constexpr double most_product_growth = 6, most_coarse_growth = 2, few_values = 3e5;
// Aggregates suit new values unless more of the strong edges have changed.
constexpr double most_changed_edges = 0.25;

Matrix damped_jacobi_matrix(const Matrix &a, Transpose transpose, const EntryMask &kept,
                            const JacobiIteration &jacobi) {
  const double damping = 4 / (3 * jacobi.radius);
  const int rows = a.pattern->rows();
  Matrix s = Matrix::allocate(a.pattern, a.block, a.values.field());
  Kernel &kernel = a.device().kernel("precond/amg/coarsening", a.config(), "damped_jacobi_matrix");
  kernel.launch(kernel.cover(rows), rows, a.arguments(transpose), kept, jacobi.inverse_diagonal, damping, s.values);
  return s;
}

// Lumping keeps the constants and no other modes. Symmetric blocks are those of elasticity, which converges better
// whole.
WeakEdges weak_edges_for(const Matrix &a, Symmetry symmetry, const Vector &modes) {
  return modes || (a.block.rows > 1 && symmetry != Symmetry::general) ? WeakEdges::kept : WeakEdges::lumped;
}

}  // namespace

std::variant<Coarsening, std::string> Coarsening::find(const Matrix &a, Symmetry symmetry, const Vector &modes,
                                                       const CoarseningParameters &parameters,
                                                       const Device &coarse_device) {
  Coarsening made;
  made.symmetry_ = symmetry;
  made.threshold_ = parameters.threshold;
  {
    const PhaseScope phase(Phase::aggregate);
    const StrengthGraph graph = strength_graph(a, parameters.threshold, weak_edges_for(a, symmetry, modes));
    made.tentative_ = tentative_prolongator(a, aggregate(graph), graph.coupled, modes);
    made.edges_ = graph.edges;
  }
  const Shape shape = made.tentative_.matrix.shape();
  if (shape.columns == 0) return "no rows are strongly coupled";
  if (shape.columns > most_kept_unknowns * shape.rows) return concat("coarsening stalls at ", shape.columns, " rows");
  // In a graph where every row is near every other, only a prolongator that is not smoothed keeps the products sparse.
  for (int steps = parameters.prolongator_steps; steps >= 0; --steps) {
    if (made.find_patterns(a, steps, coarse_device)) return made;
  }
  return "the next matrix would be too dense";
}

bool Coarsening::suits(const Matrix &a) const {
  const PhaseScope phase(Phase::probe);
  return changed_fraction(a, threshold_, edges_) <= most_changed_edges;
}

bool Coarsening::find_patterns(const Matrix &a, int prolongator_steps, const Device &coarse_device) {
  const PhaseScope phase(Phase::analysis);
  const double values = static_cast<double>(a.block.scalars()) * a.pattern->entries();
  const auto most_entries = [&](BlockShape block, double most_growth = most_product_growth) {
    return static_cast<std::int64_t>(std::max(most_growth * values, few_values) / static_cast<double>(block.scalars()));
  };
  const BlockShape block = tentative_.matrix.block;
  SharedPattern prolongator = tentative_.matrix.pattern;
  smoothed_.clear();
  for (int step = 0; step < prolongator_steps; ++step) {
    prolongator = product_pattern(a.device(), *a.pattern, *prolongator, most_entries(block), edges_);
    if (!prolongator) return false;
    smoothed_.push_back(prolongator);
  }
  a_times_prolongator_ = product_pattern(a.device(), *a.pattern, *prolongator, most_entries(block));
  if (!a_times_prolongator_) return false;
  coarse_ = product_pattern(coarse_device, *prolongator->transposed(), *a_times_prolongator_,
                            most_entries(BlockShape::square(block.columns), most_coarse_growth));
  return coarse_ != nullptr;
}

Matrix Coarsening::smooth(Matrix prolongator, const Matrix &a, Transpose transpose,
                          const JacobiIteration &jacobi) const {
  if (smoothed_.empty()) return prolongator;
  const Matrix step = damped_jacobi_matrix(a, transpose, edges_, jacobi);
  for (const SharedPattern &pattern : smoothed_) prolongator = product_on(pattern, step, prolongator);
  return prolongator;
}

// Without symmetry the restriction is smoothed by the transposed matrix, so that it leans downwind as the prolongator
// leans upwind.
Matrix Coarsening::restriction_for(const Matrix &prolongator, const Matrix &a, const JacobiIteration &jacobi) const {
  if (symmetry_ == Symmetry::upper_symmetric) return transposed(prolongator);
  if (symmetry_ == Symmetry::upper_hermitian) return transposed(prolongator, Conjugate::yes);
  Matrix t = tentative_.matrix;
  if (t.values.field() == Field::complex) t = copy_on(t.pattern, t, Transpose::no, Conjugate::yes);
  return transposed(smooth(t, a, Transpose::yes, jacobi));
}

Transfer Coarsening::transfer_for(const Matrix &a, const JacobiIteration &jacobi) const {
  Transfer transfer;
  {
    const PhaseScope phase(Phase::prolongator);
    transfer.prolongator = smooth(tentative_.matrix, a, Transpose::no, jacobi);
    transfer.restriction = restriction_for(transfer.prolongator, a, jacobi);
  }
  const PhaseScope phase(Phase::galerkin);
  const Matrix right = product_on(a_times_prolongator_, a, transfer.prolongator);
  transfer.coarse = product_on(coarse_, transfer.restriction, right);
  mend_diagonal(tentative_.matrix, a, transfer.coarse);
  return transfer;
}

}  // namespace gpupc
