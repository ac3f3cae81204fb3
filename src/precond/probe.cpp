#include "precond/probe.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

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
constexpr int few_balance_iterations = 10, most_balance_iterations = 500;

// Steps of the power method from random signs, and from the mode of like values. That gets so much of the signs, so
// that it lacks no mode that has grown since.
constexpr int cold_steps = 12, warm_steps = 3;
constexpr double warm_noise = 0.25;

// An empty scale is all ones.
Vector random_signs(const OverlappedMatrix &a, const Buffer<double> &scale = {}) {
  Vector x(a.square.device(), a.square.values.field(), a.own_size());
  Kernel &kernel = a.square.device().kernel(kernel_file, {x.field()}, "fill_signs");
  kernel.launch(kernel.cover(x.size()), x.size(), cl_long{a.first_row()}, scale, x.values());
  return x;
}

// Of the operator that `step` applies in place. `in_units` gives the vector as it is to be measured.
SpectralRadius power_iteration(Ranks &ranks, int steps, const std::function<void()> &step,
                               const std::function<Vector()> &in_units) {
  const PhaseScope phase(Phase::probe);
  const auto sizes = [&] {
    const Vector x = in_units();
    return std::pair{std::sqrt(ranks.sum(squared_norm(x))), ranks.max(magnitudes(x).largest)};
  };
  for (int done = 1; done < steps; ++done) step();
  const auto [old_length, old_peak] = sizes();
  step();
  const auto [length, peak] = sizes();
  return old_length == 0 ? SpectralRadius{0, 0} : SpectralRadius{length / old_length, peak / old_peak};
}

// y_i = x_i / scale_i
void unscale(const Buffer<double> &scale, const Vector &x, const Vector &y) {
  Kernel &kernel = y.queue().device().kernel(kernel_file, {y.field()}, "unscale");
  kernel.launch(kernel.cover(y.size()), y.size(), scale, x.values(), y.values());
}

}  // namespace

SpectralRadius PowerMethod::spectral_radius(Operator &m, Operator &a, Vector &mode) const {
  const Vector signs = random_signs(matrix, units), work(matrix.square.device(), signs.field(), signs.size());
  const bool is_warm = static_cast<bool>(mode);  // on all ranks or on none
  if (!is_warm) mode = signs;
  const Vector &x = mode;
  const auto step = [&] {
    a.apply(x, work);
    m.apply(work, x);
  };
  const auto in_units = [&] {
    if (units) unscale(units, x, work);
    return units ? work : x;
  };
  if (is_warm) {
    const double length = std::sqrt(matrix.ranks().sum(squared_norm(in_units())));
    const double root_of_size = std::sqrt(static_cast<double>(matrix.total_size()));
    combine({Term{std::isnormal(length) ? root_of_size / length : 0, x}, Term{warm_noise, signs}}, x);
  }
  return power_iteration(matrix.ranks(), is_warm ? warm_steps : cold_steps, step, in_units);
}

Probe::Probe(OverlappedMatrix a, const std::optional<ColumnUnits> &known) : a_(std::move(a)), product_(new_vector()) {
  const PhaseScope phase(Phase::probe);
  Buffer<double> &rows = units_.rows, &columns = units_.columns;
  const int size = matrix().shape().rows;
  if (a_.halo) with_ghosts_ = Vector(matrix().device(), product_.field(), size);
  rows = matrix().device().allocate<double>(size);
  if (known) {
    columns = known->scales;
    has_wild_units_ = known->are_wild;
    units_.lopsidedness = balance(Transpose::no, columns, rows, Iteration::first).lopsidedness;
    equilibration_ = units_;
    return;
  }
  columns = matrix().device().allocate<double>(size);
  balance(Transpose::no, Buffer<double>(), rows, Iteration::first);
  Balance last = balance(Transpose::yes, rows, columns, Iteration::first);
  int done = 1;
  for (; last.change > balance_tolerance && done < most_balance_iterations; ++done) {
    balance(Transpose::no, columns, rows, Iteration::later);
    last = balance(Transpose::yes, rows, columns, Iteration::later);
  }
  units_.lopsidedness = last.lopsidedness;
  equilibration_ = units_;
  has_wild_units_ = done > few_balance_iterations;
}

void Probe::find_symmetry() {
  const PhaseScope phase(Phase::probe);
  symmetry_ = symmetry_of(matrix(), units_.rows, units_.columns, a_.ranks());
  if (symmetry_ == Symmetry::general) return;
  Kernel &kernel = matrix().device().kernel(kernel_file, {matrix().values.field()}, "take_geometric_mean");
  const int size = matrix().shape().rows;
  equilibration_.rows = equilibration_.columns = matrix().device().allocate<double>(size);
  kernel.launch(kernel.cover(size), size, units_.rows, units_.columns, equilibration_.rows);
  // The scales that undo wild units drift across the mesh, and the rows' and the columns' drifts cancel.
  if (has_wild_units_) units_ = equilibration_;
}

Probe::Balance Probe::balance(Transpose transpose, const Buffer<double> &other, const Buffer<double> &own,
                              Iteration iteration) const {
  const int rows = a_.own_nodes();
  constexpr std::size_t rounds = 2;
  Kernel &kernel = matrix().device().kernel(kernel_file, matrix().config(), "balance");
  Reduction reduction(matrix().device());
  const Grid grid = reduction.prepare(kernel, rows, matrix().values.field(), rounds);
  kernel.launch(grid, rows, matrix().pattern_as_read(transpose).on_device().arguments(), matrix().arguments(transpose),
                other, iteration == Iteration::first, own, reduction.partial_results());
  reduction.fetch();
  a_.fill_ghosts(own, matrix().block.rows * sizeof(double));
  const double below = reduction.sums(1)[0].real(), above = reduction.sums(1)[1].real();
  return {a_.ranks().max(reduction.maxima(0)[0]), below + above > 0 ? std::abs(below - above) / (below + above) : 0};
}

Vector Probe::new_vector() const { return {matrix().device(), matrix().values.field(), a_.own_size()}; }

Vector Probe::signs() const { return random_signs(a_); }

Vector Probe::with_ghosts(const Vector &x) const {
  if (!a_.halo) return x;
  copy(x, Vector(matrix().device(), with_ghosts_.values(), x.size()));
  a_.fill_ghosts(with_ghosts_.values(), matrix().block.rows * scalar_bytes(x.field()));
  return with_ghosts_;
}

void Probe::multiply(const Vector &x, const Vector &y) const { multiply(units_.rows, x, y); }

void Probe::multiply(const Buffer<double> &row_scale, const Vector &x, const Vector &y) const {
  const int rows = a_.own_nodes();
  Kernel &kernel = matrix().device().kernel(kernel_file, matrix().config(), "multiply_scaled");
  kernel.launch(kernel.cover(a_.own_size()), rows, matrix().pattern_as_read().on_device().arguments(),
                matrix().arguments(), row_scale, units_.columns, with_ghosts(x).values(), y.values());
}

void Probe::precondition(Operator &preconditioner, const Vector &x, const Vector &y) const {
  unscale(units_.rows, x, product_);
  preconditioner.apply(product_, y);
  unscale(units_.columns, y, y);
}

void Probe::apply(Operator &preconditioner, const Vector &x, const Vector &y) const {
  multiply({}, x, product_);
  preconditioner.apply(product_, y);
  unscale(units_.columns, y, y);
}

double Probe::one_step_error(Operator &preconditioner) const {
  const PhaseScope phase(Phase::probe);
  const Vector x = random_signs(a_), error = new_vector();
  apply(preconditioner, x, error);
  combine({Term{1, x}, Term{-1, error}}, error);
  return a_.ranks().sum(magnitudes(error).sum) / static_cast<double>(std::max<GlobalIndex>(a_.total_size(), 1));
}

SpectralRadius Probe::spectral_radius(Operator &preconditioner) const {
  const Vector x = random_signs(a_);
  return power_iteration(
      a_.ranks(), cold_steps, [&] { apply(preconditioner, x, x); }, [&]() -> const Vector & { return x; });
}

}  // namespace gpupc
