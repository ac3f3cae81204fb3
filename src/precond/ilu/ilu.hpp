#pragma once
#include "precond/diagonal_halves.hpp"
#include "precond/ilu/factorizer.hpp"
#include "precond/ilu/isai.hpp"
#include "precond/ilu/tiles.hpp"
#include "precond/ilu/triangular_solver.hpp"

namespace gpupc {

// An incomplete factorization as a preconditioner: a factorizer, and a triangular solver for its factors. It does as
// its parameters say, and chooses nothing.
class Ilu final : public Preconditioner {
 public:
  explicit Ilu(Device device) : device_(std::move(device)) {}

  // For the next set-up, which repeats only the pattern work that they change.
  void set_parameters(const IluParameters &parameters) { parameters_ = parameters; }
  std::optional<Failure> set_up(const Matrix &a) override;
  void forget_choices() override;
  std::optional<Depth> renewed() const override { return factorizer_.renewed(); }
  // Measured only for threshold factors, as the others are to act as PETSc's do.
  bool magnifies_errors() const override { return probe_error_ > 1; }
  // The two steps of a set-up, for a caller that looks at the factors between them. It may have the inverses by then.
  std::optional<Failure> factor(const Matrix &a, const FactorizerParameters &parameters);
  std::optional<Failure> prepare_solves(const SolveParameters &solve, Precision storage,
                                        std::optional<Triangles> known_inverses = std::nullopt);

  void describe(Report &report) const override;
  Shape shape() const override;
  Cost cost() const override { return solver_->cost(); }
  Precision stored_precision() const override { return *stored_; }
  const Factors &factors() const { return factorizer_.factors(); }
  // Computes the ISAI or the tiles' inverses again, in full precision, if there are any.
  std::optional<Triangles> inverses();
  const IluParameters &parameters() const { return parameters_; }
  int grounded_pivots() const { return factorizer_.pivots().grounded; }
  Isai &isai() { return isai_; }

 private:
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;
  void do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) override;
  void do_apply_half(Half half, const Vector &x, const Vector &y) override;

  TriangularSystem system_with(std::optional<Triangles> approximate_inverses) const;
  void set_up_solver(std::unique_ptr<TriangularSolver> &solver, const TriangularSystem &system,
                     const Packing &packing) const;
  TriangularSolver &transposed_solver();

  Device device_;
  IluParameters parameters_;
  Factorizer factorizer_;
  Isai isai_;
  Tiles tiles_;
  std::unique_ptr<TriangularSolver> solver_;
  std::optional<Precision> stored_;  // empty unless the last set-up succeeded
  double probe_error_ = 0;

  // These get their values on first use after a set-up.
  std::unique_ptr<TriangularSolver> transposed_solver_;
  bool transposed_solver_is_current_ = false;
  std::optional<DiagonalHalves> halves_;
  WorkVector scaled_input_;
};

}  // namespace gpupc
