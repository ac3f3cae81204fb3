#include "precond/probe.hpp"

#include <algorithm>
#include <cmath>

#include "base/phase.hpp"
#include "device/reduction.hpp"
#include "linalg/vector_operations.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/probe";

// Sinkhorn's iteration ends when no column's scale changes by more than this factor. A matrix with sensible units
// takes one or a few iterations, and wild scales take more.
constexpr double balance_tolerance = 1.25;
constexpr int most_balance_iterations = 500;

// Restarts cost iterations, so GMRES keeps as many vectors as hold so many entries, within these bounds. It takes at
// most half of the free memory.
constexpr std::size_t basis_entries = 20'000'000, least_restart = 30, most_restart = 100;

std::size_t restart_length(const Device &device, const Vector &model) {
  const std::size_t wanted = std::clamp(basis_entries / model.size(), least_restart, most_restart);
  return std::clamp<std::size_t>(device.bytes_free() / 2 / model.bytes(), 1, wanted);
}

// Makes `w` orthogonal to an orthonormal basis.
void orthogonalize(const Vector &w, const std::vector<Vector> &basis) {
  if (basis.empty()) return;
  const std::vector<Complex> components = dot_many(w, basis, Conjugate::yes);
  std::vector<Term> terms(basis.size());
  for (std::size_t k = 0; k < basis.size(); ++k) terms[k] = {-components[k], basis[k]};
  add_many(terms, w);
}

}  // namespace

Probe::Probe(Matrix a) : a_(std::move(a)), product_(new_vector()) {
  const PhaseScope phase(Phase::probe);
  Buffer<double> &rows = equilibration_.rows, &columns = equilibration_.columns;
  rows = a_.device().allocate<double>(product_.size());
  columns = a_.device().allocate<double>(product_.size());
  balance(Transpose::no, Buffer<double>(), rows, Iteration::first);
  Balance last = balance(Transpose::yes, rows, columns, Iteration::first);
  for (int done = 1; last.change > balance_tolerance && done < most_balance_iterations; ++done) {
    balance(Transpose::no, columns, rows, Iteration::later);
    last = balance(Transpose::yes, rows, columns, Iteration::later);
  }
  equilibration_.lopsidedness = last.lopsidedness;
}

const Pattern &Probe::pattern_as_read(Transpose transpose) const {
  if (a_.pattern->fingerprint().symmetric()) return *a_.pattern;
  if (a_.stored != Symmetry::general) return *a_.pattern->symmetrized_upper();
  return transpose == Transpose::yes ? *a_.pattern->transposed() : *a_.pattern;
}

Probe::Balance Probe::balance(Transpose transpose, const Buffer<double> &other, const Buffer<double> &own,
                              Iteration iteration) const {
  const int rows = a_.pattern->rows();
  constexpr std::size_t rounds = 2;
  Kernel &kernel = a_.device().kernel(kernel_file, a_.config(), "balance");
  Reduction reduction(a_.device());
  const Grid grid = reduction.prepare(kernel, rows, a_.values.field(), rounds);
  kernel.launch(grid, rows, pattern_as_read(transpose).on_device().arguments(), a_.arguments(transpose), other,
                iteration == Iteration::first, own, reduction.partial_results());
  reduction.fetch();
  const double below = reduction.sums(1)[0].real(), above = reduction.sums(1)[1].real();
  return {reduction.maxima(0)[0], below + above > 0 ? std::abs(below - above) / (below + above) : 0};
}

Vector Probe::new_vector() const { return {a_.device(), a_.values.field(), a_.shape().rows}; }

Vector Probe::signs() const {
  Vector x = new_vector();
  Kernel &kernel = a_.device().kernel(kernel_file, a_.config(), "fill_signs");
  kernel.launch(kernel.cover(x.size()), x.size(), x.values());
  return x;
}

void Probe::apply(Operator &preconditioner, const Vector &x, const Vector &y) const {
  const int rows = a_.pattern->rows();
  Kernel &multiply = a_.device().kernel(kernel_file, a_.config(), "multiply_scaled");
  multiply.launch(multiply.cover(rows), rows, pattern_as_read(Transpose::no).on_device().arguments(), a_.arguments(),
                  equilibration_.columns, x.values(), product_.values());
  preconditioner.apply(product_, y);
  Kernel &unscale = a_.device().kernel(kernel_file, a_.config(), "unscale");
  unscale.launch(unscale.cover(y.size()), y.size(), equilibration_.columns, y.values());
}

double Probe::one_step_error(Operator &preconditioner) const {
  const PhaseScope phase(Phase::probe);
  const Vector x = signs(), error = new_vector();
  apply(preconditioner, x, error);
  combine({Term{1, x}, Term{-1, error}}, error);
  return magnitudes(error).sum / std::max(x.size(), 1);
}

// This form of GMRES needs no solution and no small least-squares problem. Its basis is orthonormal and spans M A times
// the Krylov space, so the least error is what remains after projecting the basis out.
ProbeError Probe::iterate(Operator &preconditioner, const std::function<bool(const ProbeError &)> &done) const {
  const PhaseScope phase(Phase::probe);
  const Vector error = signs();
  if (error.size() == 0) return {0, 0, 0};
  const std::size_t longest_basis = restart_length(a_.device(), error);
  std::vector<Vector> basis, spare;
  ProbeError left;
  while (!done(left)) {
    if (basis.size() == longest_basis) spare = std::exchange(basis, {});
    const Vector next = spare.empty() ? new_vector() : spare.back();
    if (!spare.empty()) spare.pop_back();
    apply(preconditioner, basis.empty() ? error : basis.back(), next);
    orthogonalize(next, basis);
    const DotAndNorm with_next = dot_and_norm(error, next);
    const double length = std::sqrt(with_next.squared_norm_of_y);
    if (!std::isfinite(length)) return {left.iterations, HUGE_VAL, HUGE_VAL};
    if (length == 0) break;
    combine({Term{1 / length, next}}, next);
    basis.push_back(next);
    combine({Term{1, error}, Term{-with_next.dot / length, next}}, error);
    ++left.iterations;
    left.mean = std::sqrt(squared_norm(error) / error.size());
    left.peak = magnitudes(error).largest;
  }
  return left;
}

}  // namespace gpupc
