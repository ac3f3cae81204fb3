#include "precond/ilu/ilu.hpp"

#include "linalg/symmetry.hpp"
#include "precond/ilu/level_solver.hpp"
#include "precond/ilu/product_solver.hpp"
#include "precond/probe.hpp"

namespace gpupc {
namespace {

template <class Solver>
void ensure_type(std::unique_ptr<TriangularSolver> &solver, const Device &device) {
  if (!dynamic_cast<Solver *>(solver.get())) solver = std::make_unique<Solver>(device);
}

}  // namespace

std::optional<Failure> Ilu::set_up(const Matrix &a) {
  const FactorizerParameters &factorizer = parameters_.factorizer;
  probe_error_ = 0;
  if (std::optional<Failure> failure = factor(a, factorizer)) return failure;
  if (std::optional<Failure> failure = prepare_solves(parameters_.solve, parameters_.storage)) return failure;
  if (!factorizer.threshold_fill) return std::nullopt;
  probe_error_ = Probe(factorizer.cholesky ? from_upper_triangle(a) : a).one_step_error(*this);
  return std::nullopt;
}

void Ilu::forget_choices() {
  stored_.reset();
  factorizer_.forget_threshold_pattern();
}

std::optional<Failure> Ilu::factor(const Matrix &a, const FactorizerParameters &parameters) {
  parameters_.factorizer = parameters;
  stored_.reset();
  halves_.reset();
  return factorizer_.factor(a, parameters);
}

std::optional<Failure> Ilu::prepare_solves(const SolveParameters &solve, Precision storage,
                                           std::optional<Triangles> known_inverses) {
  parameters_.solve = solve;
  parameters_.storage = storage;
  stored_.reset();
  transposed_solver_is_current_ = false;
  const TriangularSystem system = system_with(known_inverses ? std::move(known_inverses) : inverses());
  const Precision wanted = factorizer_.has_tiny_pivots() ? Precision::fp64 : storage;
  const PackResult packed =
      pack_within_range(device_, wanted, [&](const Packing &packing) { set_up_solver(solver_, system, packing); });
  if (packed.nonfinite_block_row) {
    const int block_row = factors().order->numbering->order()[*packed.nonfinite_block_row];
    return Failure{Failure::Kind::overflow, block_row * factors().block_size()};
  }
  stored_ = packed.precision;
  return std::nullopt;
}

std::optional<Triangles> Ilu::inverses() {
  if (const auto *isai = std::get_if<IsaiSolve>(&parameters_.solve)) return isai_.invert(factors(), isai->power);
  const auto *jacobi = std::get_if<JacobiSolve>(&parameters_.solve);
  if (jacobi && jacobi->tile > 0) return tiles_.invert(factors(), jacobi->tile);
  return std::nullopt;
}

TriangularSystem Ilu::system_with(std::optional<Triangles> approximate_inverses) const {
  TriangularSystem system{
      factors().order, factors().triangles, {factors().inverse_diagonal}, std::move(approximate_inverses)};
  if (const auto *isai = std::get_if<IsaiSolve>(&parameters_.solve)) system.steps = isai->steps;
  if (const auto *jacobi = std::get_if<JacobiSolve>(&parameters_.solve)) system.steps = jacobi->steps;
  return system;
}

void Ilu::set_up_solver(std::unique_ptr<TriangularSolver> &solver, const TriangularSystem &system,
                        const Packing &packing) const {
  if (std::holds_alternative<ExactSolve>(parameters_.solve)) {
    ensure_type<LevelSolver>(solver, device_);
  } else {
    ensure_type<ProductSolver>(solver, device_);
  }
  solver->set_up(system, packing);
}

TriangularSolver &Ilu::transposed_solver() {
  if (factors().triangles.symmetric()) return *solver_;
  if (!transposed_solver_is_current_) {
    set_up_solver(transposed_solver_, system_with(inverses()).transposed(), {*stored_});
    transposed_solver_is_current_ = true;
  }
  return *transposed_solver_;
}

void Ilu::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  (transpose == Transpose::yes ? transposed_solver() : *solver_).solve(Part::whole, x, y);
}

void Ilu::do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) {
  TriangularSolver &solver = transpose == Transpose::yes ? transposed_solver() : *solver_;
  if (!solver.solve_and_add(base, scale, x, y)) Operator::do_apply_add(base, scale, x, y, transpose);
}

void Ilu::do_apply_half(Half half, const Vector &x, const Vector &y) {
  if (!halves_) {
    const DiagonalSplit split =
        parameters_.factorizer.cholesky ? DiagonalSplit::square_roots : DiagonalSplit::all_right;
    halves_.emplace(device_, factors().inverse_diagonal, factors().block_size(), split, factors().order->numbering);
  }
  if (half == Half::left) {
    solver_->solve(Part::lower, x, y);
    halves_->apply(half, y, y);
  } else {
    const Vector scaled = scaled_input_.like(device_, x);
    halves_->apply(half, x, scaled);
    solver_->solve(Part::upper, scaled, y);
  }
}

Shape Ilu::shape() const { return stored_ ? factors().triangles.lower.shape() : Shape(); }

void Ilu::describe(Report &report) const {
  factorizer_.describe(report);
  if (!stored_) return;
  describe_storage(parameters_.storage, *stored_, report);
  solver_->describe(report);
  // Its launches are planned apart, so it may give way alone.
  if (transposed_solver_is_current_) {
    Report transposed;
    transposed_solver_->describe(transposed);
    for (const std::string &line : transposed.lines) report.add_line("transposed ", line);
  }
}

}  // namespace gpupc
