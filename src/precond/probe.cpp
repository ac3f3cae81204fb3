#include "precond/probe.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/phase.hpp"
#include "device/reduction.hpp"
#include "linalg/symmetry.hpp"
#include "linalg/update_queue.hpp"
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

// Makes `w` orthogonal to an orthonormal basis. Returns the squared length that it loses.
double orthogonalize(const Vector &w, const std::vector<Vector> &basis) {
  if (basis.empty()) return 0;
  const std::vector<Complex> components = dot_many(w, basis, Conjugate::yes);
  std::vector<Term> terms(basis.size());
  double lost = 0;
  for (std::size_t k = 0; k < basis.size(); ++k) {
    terms[k] = {-components[k], basis[k]};
    lost += std::norm(components[k]);
  }
  add_many(terms, w);
  return lost;
}

// This form of GMRES needs no solution and no small least-squares problem. Its basis is orthonormal and spans the
// operator times the Krylov space, so the least error is what remains after projecting the basis out.
ProbeError minimize(const Device &device, const Vector &error,
                    const std::function<void(const Vector &, const Vector &)> &apply, const Probe::Done &done) {
  if (error.size() == 0) return {0, 0, 0};
  const std::size_t longest_basis = restart_length(device, error);
  std::vector<Vector> basis, spare;
  ProbeError left;
  while (!done(left)) {
    if (basis.size() == longest_basis) spare = std::exchange(basis, {});
    const Vector next = spare.empty() ? Vector(device, error.field(), error.size()) : spare.back();
    if (!spare.empty()) spare.pop_back();
    apply(basis.empty() ? error : basis.back(), next);
    const double squared_input = basis.empty() ? left.mean * left.mean * error.size() : 1;
    const double squared_lost = orthogonalize(next, basis);
    const DotAndNorm with_next = dot_and_norm(error, next);
    const double length = std::sqrt(with_next.squared_norm_of_y);
    if (!std::isfinite(length)) return {left.iterations, HUGE_VAL, HUGE_VAL};
    if (length == 0) break;
    left.gain = std::max(left.gain, std::sqrt((squared_lost + length * length) / squared_input));
    combine({Term{1 / length, next}}, next);
    basis.push_back(next);
    combine({Term{1, error}, Term{-with_next.dot / length, next}}, error);
    ++left.iterations;
    left.mean = std::sqrt(squared_norm(error) / error.size());
    left.peak = magnitudes(error).largest;
  }
  return left;
}

// An empty scale is all ones.
Vector random_signs(const Device &device, Field field, int size, const Buffer<double> &scale = {}) {
  Vector x(device, field, size);
  Kernel &kernel = device.kernel(kernel_file, {field}, "fill_signs");
  kernel.launch(kernel.cover(size), size, scale, x.values());
  return x;
}

// y_i = x_i / scale_i
void unscale(const Buffer<double> &scale, const Vector &x, const Vector &y) {
  Kernel &kernel = y.queue().device().kernel(kernel_file, {y.field()}, "unscale");
  kernel.launch(kernel.cover(y.size()), y.size(), scale, x.values(), y.values());
}

}  // namespace

double PowerMethod::spectral_radius(Operator &m, Operator &a) const {
  constexpr int steps = 12;
  const PhaseScope phase(Phase::probe);
  const Vector x = random_signs(device, field, a.shape().rows, units), work(device, field, x.size());
  const auto step = [&] {
    a.apply(x, work);
    m.apply(work, x);
  };
  const auto length = [&] {
    if (units) unscale(units, x, work);
    return std::sqrt(squared_norm(units ? work : x));
  };
  for (int done = 1; done < steps; ++done) step();
  const double before = length();
  step();
  return before == 0 ? 0 : length() / before;
}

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

void Probe::find_symmetry() {
  const PhaseScope phase(Phase::probe);
  symmetry_ = symmetry_of(a_, equilibration_.rows, equilibration_.columns);
  if (symmetry_ == Symmetry::general) return;
  Kernel &kernel = a_.device().kernel(kernel_file, {a_.values.field()}, "take_geometric_mean");
  kernel.launch(kernel.cover(product_.size()), product_.size(), equilibration_.rows, equilibration_.columns);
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

Vector Probe::signs() const { return random_signs(a_.device(), a_.values.field(), a_.shape().rows); }

void Probe::multiply(const Buffer<double> &row_scale, const Buffer<double> &column_scale, const Vector &x,
                     const Vector &y) const {
  const int rows = a_.pattern->rows();
  Kernel &kernel = a_.device().kernel(kernel_file, a_.config(), "multiply_scaled");
  kernel.launch(kernel.cover(rows), rows, pattern_as_read(Transpose::no).on_device().arguments(), a_.arguments(),
                row_scale, column_scale, x.values(), y.values());
}

void Probe::apply(Operator &preconditioner, const Vector &x, const Vector &y) const {
  multiply({}, equilibration_.columns, x, product_);
  preconditioner.apply(product_, y);
  unscale(equilibration_.columns, y, y);
}

double Probe::one_step_error(Operator &preconditioner) const {
  const PhaseScope phase(Phase::probe);
  const Vector x = signs(), error = new_vector();
  apply(preconditioner, x, error);
  combine({Term{1, x}, Term{-1, error}}, error);
  return magnitudes(error).sum / std::max(x.size(), 1);
}

ProbeError Probe::iterate(Operator &preconditioner, const Done &done) const {
  const PhaseScope phase(Phase::probe);
  return minimize(
      a_.device(), signs(), [&](const Vector &x, const Vector &y) { apply(preconditioner, x, y); }, done);
}

ProbeError Probe::solve(Operator &preconditioner, const Done &done) const {
  const PhaseScope phase(Phase::probe);
  const Vector residual = new_vector();
  multiply(equilibration_.rows, equilibration_.columns, signs(), residual);
  const double squared_length = squared_norm(residual);
  if (squared_length == 0) return {0, 0, 0};
  combine({Term{std::sqrt(residual.size() / squared_length), residual}}, residual);
  const auto apply_on_the_right = [&](const Vector &x, const Vector &y) {
    unscale(equilibration_.rows, x, y);
    preconditioner.apply(y, product_);
    multiply(equilibration_.rows, {}, product_, y);
  };
  const auto attainable = [](ProbeError error) {
    error.mean = std::max(error.mean, error.gain * std::numeric_limits<double>::epsilon());
    return error;
  };
  return attainable(minimize(a_.device(), residual, apply_on_the_right,
                             [&](const ProbeError &now) { return done(attainable(now)); }));
}

}  // namespace gpupc
