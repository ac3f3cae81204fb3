#include "precond/ilu/ilu.hpp"

#include <iomanip>

#include "precond/ilu/level_solver.hpp"
#include "precond/ilu/product_solver.hpp"

namespace gpupc {
namespace {

template <class Solver>
void ensure_type(std::unique_ptr<TriangularSolver> &solver, const Device &device) {
  if (!dynamic_cast<Solver *>(solver.get())) solver = std::make_unique<Solver>(device);
}

}  // namespace

std::optional<Failure> Ilu::factor(const Matrix &a) {
  uses_retry_ = false;
  const std::optional<Failure> failure = factorizer_.factor(a, parameters_.factorizer);
  // Saddle-point matrices are often numbered so that their zero diagonal entries fill in before they are reached.
  uses_retry_ = parameters_.retry_in_natural_order && failure && failure->kind == Failure::Kind::zero_pivot;
  if (!uses_retry_) {
    retry_factorizer_ = {};
    return failure;
  }
  FactorizerParameters in_natural_order = parameters_.factorizer;
  in_natural_order.ordering = {Ordering::Kind::natural};
  return retry_factorizer_.factor(a, in_natural_order);
}

std::optional<Triangles> Ilu::inverses() {
  if (std::holds_alternative<IsaiSolve>(parameters_.solve))
    return isai_.invert(factors().triangles, outcome_->isai.power);
  const auto *jacobi = std::get_if<JacobiSolve>(&parameters_.solve);
  if (jacobi && jacobi->tile > 0) return tiles_.invert(factors(), jacobi->tile);
  return std::nullopt;
}

TriangularSystem Ilu::system_with(std::optional<Triangles> inverses, const IsaiChoice &isai) const {
  const auto *jacobi = std::get_if<JacobiSolve>(&parameters_.solve);
  return {factors().order,
          factors().triangles,
          {factors().inverse_diagonal},
          std::move(inverses),
          jacobi ? jacobi->steps : isai.steps};
}

void Ilu::set_up_solver(std::unique_ptr<TriangularSolver> &solver, const TriangularSystem &system,
                        const Packing &packing, const IsaiChoice &isai) const {
  if (std::holds_alternative<ExactSolve>(parameters_.solve) || isai.exact_solves) {
    ensure_type<LevelSolver>(solver, device_);
  } else {
    ensure_type<ProductSolver>(solver, device_);
  }
  solver->set_up(system, packing);
}

std::optional<Failure> Ilu::prepare_solves() {
  Outcome outcome;
  std::optional<Triangles> approximate_inverses;
  if (const auto *isai = std::get_if<IsaiSolve>(&parameters_.solve)) {
    std::tie(outcome.isai, approximate_inverses) = choose_isai(isai_, factors(), *isai);
  } else {
    approximate_inverses = inverses();
  }
  if (approximate_inverses) outcome.inverse_entries = approximate_inverses->patterns().entries();

  const TriangularSystem system = system_with(std::move(approximate_inverses), outcome.isai);
  const Precision wanted = factorizer().has_tiny_pivots() ? Precision::fp64 : parameters_.storage;
  const PackResult packed = pack_within_range(
      device_, wanted, [&](const Packing &packing) { set_up_solver(solver_, system, packing, outcome.isai); });
  if (packed.nonfinite_block_row) {
    const int block_row = factors().order->numbering->order[*packed.nonfinite_block_row];
    return Failure{Failure::Kind::overflow, block_row * factors().block_size()};
  }
  outcome.storage = packed.precision;
  outcome_ = outcome;
  return std::nullopt;
}

std::optional<Failure> Ilu::set_up(const Matrix &a) {
  outcome_.reset();
  transposed_solver_is_current_ = false;
  halves_.reset();
  if (std::optional<Failure> failure = factor(a)) return failure;
  return prepare_solves();
}

TriangularSolver &Ilu::transposed_solver() {
  if (factors().triangles.symmetric()) return *solver_;
  if (!transposed_solver_is_current_) {
    set_up_solver(transposed_solver_, system_with(inverses(), outcome_->isai).transposed(), {outcome_->storage},
                  outcome_->isai);
    transposed_solver_is_current_ = true;
  }
  return *transposed_solver_;
}

void Ilu::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  (transpose == Transpose::yes ? transposed_solver() : *solver_).solve(Part::whole, x, y);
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

Shape Ilu::shape() const { return outcome_ ? factors().triangles.lower.shape() : Shape(); }

void Ilu::describe(Report &report) const {
  factorizer().describe(report);
  if (uses_retry_) report.add_line("natural order, as the multicolor one met a zero pivot");
  if (!outcome_) return;
  if (const auto *asked = std::get_if<IsaiSolve>(&parameters_.solve)) {
    const IsaiChoice &isai = outcome_->isai;
    report.add_line("inverses: power ", isai.power, ", ", isai.steps, " relaxations, ", outcome_->inverse_entries,
                    " entries", asked->power ? "" : concat(", error ", std::setprecision(2), isai.error),
                    isai.exact_solves ? "; that is too large, so exact triangular solves are used" : "");
    report.add_figure("power", isai.power);
    report.add_figure("relaxations", isai.steps);
  }
  describe_storage(parameters_.storage, outcome_->storage, report);
  solver_->describe(report);
  // Its launches are planned apart, so it may give way alone.
  if (transposed_solver_is_current_) {
    Report transposed;
    transposed_solver_->describe(transposed);
    for (const std::string &line : transposed.lines) report.add_line("transposed ", line);
  }
}

}  // namespace gpupc
