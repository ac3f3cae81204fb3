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
// most half of the memory that there is to spare.
constexpr std::size_t basis_entries = 20'000'000, least_restart = 30, most_restart = 100;

std::size_t restart_length(const OverlappedMatrix &a) {
  const std::size_t size = std::max(a.own_size(), 1), bytes = size * scalar_bytes(a.square.values.field());
  const std::size_t wanted = std::clamp(basis_entries / size, least_restart, most_restart);
  const std::size_t own = std::clamp<std::size_t>(a.square.device().bytes_to_spare() / 2 / bytes, 1, wanted);
  return static_cast<std::size_t>(a.ranks().min(static_cast<double>(own)));
}

// Makes `w` orthogonal to an orthonormal basis. Returns the squared length that it loses.
double orthogonalize(const Vector &w, const std::vector<Vector> &basis, Ranks &ranks) {
  if (basis.empty()) return 0;
  const std::vector<Complex> components = ranks.sum(dot_many(w, basis, Conjugate::yes));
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
ProbeError minimize(const OverlappedMatrix &a, const Vector &error,
                    const std::function<void(const Vector &, const Vector &)> &apply, const Probe::Done &done) {
  const auto size = static_cast<double>(a.total_size());
  if (size == 0) return {0, 0, 0};
  Ranks &ranks = a.ranks();
  const std::size_t longest_basis = restart_length(a);
  std::vector<Vector> basis, spare;
  ProbeError left;
  while (!done(left)) {
    if (basis.size() == longest_basis) spare = std::exchange(basis, {});
    const Vector next = spare.empty() ? Vector(a.square.device(), error.field(), error.size()) : spare.back();
    if (!spare.empty()) spare.pop_back();
    apply(basis.empty() ? error : basis.back(), next);
    const double squared_input = basis.empty() ? left.mean * left.mean * size : 1;
    const double squared_lost = orthogonalize(next, basis, ranks);
    const DotAndNorm own = dot_and_norm(error, next);
    const std::vector<Complex> sums = ranks.sum({own.dot, own.squared_norm_of_y});
    const Complex dot_with_next = sums[0];
    const double length = std::sqrt(sums[1].real());
    if (!std::isfinite(length)) return {left.iterations, HUGE_VAL, HUGE_VAL};
    if (length == 0) break;
    left.gain = std::max(left.gain, std::sqrt((squared_lost + length * length) / squared_input));
    combine({Term{1 / length, next}}, next);
    basis.push_back(next);
    combine({Term{1, error}, Term{-dot_with_next / length, next}}, error);
    ++left.iterations;
    left.mean = std::sqrt(ranks.sum(squared_norm(error)) / size);
    left.peak = ranks.max(magnitudes(error).largest);
  }
  return left;
}

// An empty scale is all ones.
Vector random_signs(const OverlappedMatrix &a, const Buffer<double> &scale = {}) {
  Vector x(a.square.device(), a.square.values.field(), a.own_size());
  Kernel &kernel = a.square.device().kernel(kernel_file, {x.field()}, "fill_signs");
  kernel.launch(kernel.cover(x.size()), x.size(), cl_long{a.first_row()}, scale, x.values());
  return x;
}

// Of the operator that `step` applies in place, to a vector whose length is measured by `length`.
double power_iteration(const std::function<void()> &step, const std::function<double()> &length) {
  constexpr int steps = 12;
  const PhaseScope phase(Phase::probe);
  for (int done = 1; done < steps; ++done) step();
  const double before = length();
  step();
  return before == 0 ? 0 : length() / before;
}

// y_i = x_i / scale_i
void unscale(const Buffer<double> &scale, const Vector &x, const Vector &y) {
  Kernel &kernel = y.queue().device().kernel(kernel_file, {y.field()}, "unscale");
  kernel.launch(kernel.cover(y.size()), y.size(), scale, x.values(), y.values());
}

}  // namespace

double ProbeError::iterations_to(double goal) const {
  if (mean <= goal) return iterations;
  return mean < 1 ? iterations * std::log(goal) / std::log(mean) : HUGE_VAL;
}

double PowerMethod::spectral_radius(Operator &m, Operator &a) const {
  const Vector x = random_signs(matrix, units), work(matrix.square.device(), x.field(), x.size());
  const auto step = [&] {
    a.apply(x, work);
    m.apply(work, x);
  };
  const auto length = [&] {
    if (units) unscale(units, x, work);
    return std::sqrt(matrix.ranks().sum(squared_norm(units ? work : x)));
  };
  return power_iteration(step, length);
}

Probe::Probe(OverlappedMatrix a) : a_(std::move(a)), product_(new_vector()) {
  const PhaseScope phase(Phase::probe);
  Buffer<double> &rows = equilibration_.rows, &columns = equilibration_.columns;
  const int size = matrix().shape().rows;
  if (a_.halo) with_ghosts_ = Vector(matrix().device(), product_.field(), size);
  rows = matrix().device().allocate<double>(size);
  columns = matrix().device().allocate<double>(size);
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
  symmetry_ = symmetry_of(matrix(), equilibration_.rows, equilibration_.columns, a_.ranks());
  if (symmetry_ == Symmetry::general) return;
  Kernel &kernel = matrix().device().kernel(kernel_file, {matrix().values.field()}, "take_geometric_mean");
  const int size = matrix().shape().rows;
  kernel.launch(kernel.cover(size), size, equilibration_.rows, equilibration_.columns);
}

const Pattern &Probe::pattern_as_read(Transpose transpose) const {
  if (matrix().pattern->fingerprint().symmetric()) return *matrix().pattern;
  if (matrix().stored != Symmetry::general) return *matrix().pattern->symmetrized_upper();
  return transpose == Transpose::yes ? *matrix().pattern->transposed() : *matrix().pattern;
}

Probe::Balance Probe::balance(Transpose transpose, const Buffer<double> &other, const Buffer<double> &own,
                              Iteration iteration) const {
  const int rows = a_.own_nodes();
  constexpr std::size_t rounds = 2;
  Kernel &kernel = matrix().device().kernel(kernel_file, matrix().config(), "balance");
  Reduction reduction(matrix().device());
  const Grid grid = reduction.prepare(kernel, rows, matrix().values.field(), rounds);
  kernel.launch(grid, rows, pattern_as_read(transpose).on_device().arguments(), matrix().arguments(transpose), other,
                iteration == Iteration::first, own, reduction.partial_results());
  reduction.fetch();
  a_.fill_ghosts(own, matrix().block.rows * sizeof(double));
  const double below = reduction.sums(1)[0].real(), above = reduction.sums(1)[1].real();
  return {a_.ranks().max(reduction.maxima(0)[0]), below + above > 0 ? std::abs(below - above) / (below + above) : 0};
}

Vector Probe::new_vector() const { return {matrix().device(), matrix().values.field(), a_.own_size()}; }

Vector Probe::with_ghosts(const Vector &x) const {
  if (!a_.halo) return x;
  copy(x, Vector(matrix().device(), with_ghosts_.values(), x.size()));
  a_.fill_ghosts(with_ghosts_.values(), matrix().block.rows * scalar_bytes(x.field()));
  return with_ghosts_;
}

void Probe::multiply(const Buffer<double> &row_scale, const Buffer<double> &column_scale, const Vector &x,
                     const Vector &y) const {
  const int rows = a_.own_nodes();
  Kernel &kernel = matrix().device().kernel(kernel_file, matrix().config(), "multiply_scaled");
  kernel.launch(kernel.cover(rows), rows, pattern_as_read(Transpose::no).on_device().arguments(), matrix().arguments(),
                row_scale, column_scale, with_ghosts(x).values(), y.values());
}

void Probe::apply(Operator &preconditioner, const Vector &x, const Vector &y) const {
  multiply({}, equilibration_.columns, x, product_);
  preconditioner.apply(product_, y);
  unscale(equilibration_.columns, y, y);
}

double Probe::one_step_error(Operator &preconditioner) const {
  const PhaseScope phase(Phase::probe);
  const Vector x = random_signs(a_), error = new_vector();
  apply(preconditioner, x, error);
  combine({Term{1, x}, Term{-1, error}}, error);
  return a_.ranks().sum(magnitudes(error).sum) / static_cast<double>(std::max<GlobalIndex>(a_.total_size(), 1));
}

double Probe::spectral_radius(Operator &preconditioner) const {
  const Vector x = random_signs(a_);
  return power_iteration([&] { apply(preconditioner, x, x); },
                         [&] { return std::sqrt(a_.ranks().sum(squared_norm(x))); });
}

ProbeError Probe::iterate(Operator &preconditioner, const Done &done) const {
  const PhaseScope phase(Phase::probe);
  return minimize(
      a_, random_signs(a_), [&](const Vector &x, const Vector &y) { apply(preconditioner, x, y); }, done);
}

ProbeError Probe::solve(Operator &preconditioner, const Done &done) const {
  const PhaseScope phase(Phase::probe);
  const Vector residual = new_vector();
  multiply(equilibration_.rows, equilibration_.columns, random_signs(a_), residual);
  const double squared_length = a_.ranks().sum(squared_norm(residual));
  if (squared_length == 0) return {0, 0, 0};
  combine({Term{std::sqrt(static_cast<double>(a_.total_size()) / squared_length), residual}}, residual);
  const auto apply_on_the_right = [&](const Vector &x, const Vector &y) {
    unscale(equilibration_.rows, x, y);
    preconditioner.apply(y, product_);
    multiply(equilibration_.rows, {}, product_, y);
  };
  const auto attainable = [](ProbeError error) {
    error.mean = std::max(error.mean, error.gain * std::numeric_limits<double>::epsilon());
    return error;
  };
  return attainable(
      minimize(a_, residual, apply_on_the_right, [&](const ProbeError &now) { return done(attainable(now)); }));
}

}  // namespace gpupc
