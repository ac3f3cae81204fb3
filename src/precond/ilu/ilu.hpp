#pragma once
#include "precond/diagonal_halves.hpp"
#include "precond/ilu/factorizer.hpp"
#include "precond/ilu/isai_choice.hpp"
#include "precond/ilu/tiles.hpp"
#include "precond/ilu/triangular_solver.hpp"

namespace gpupc {

// An incomplete factorization as a preconditioner: a factorizer, and a triangular solver for its factors.
class Ilu final : public Preconditioner {
 public:
  explicit Ilu(Device device) : device_(std::move(device)) {}

  // For the next set-up, which repeats only the pattern work that they change.
  void set_parameters(const IluParameters &parameters) { parameters_ = parameters; }
  std::optional<Failure> set_up(const Matrix &a) override;
  void describe(Report &report) const override;
  Shape shape() const override;
  Cost cost() const override { return solver_->cost(); }

  const Factors &factors() const { return factorizer().factors(); }
  // Computes the ISAI or the tiles' inverses again, in full precision, if there are any.
  std::optional<Triangles> inverses();

 private:
  // What a set-up that succeeded has decided.
  struct Outcome {
    IsaiChoice isai;
    std::int64_t inverse_entries = 0;
    Precision storage = Precision::fp64;
  };

  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;
  void do_apply_half(Half half, const Vector &x, const Vector &y) override;

  const Factorizer &factorizer() const { return uses_retry_ ? retry_factorizer_ : factorizer_; }
  std::optional<Failure> factor(const Matrix &a);
  std::optional<Failure> prepare_solves();
  void set_up_solver(std::unique_ptr<TriangularSolver> &solver, const TriangularSystem &system, const Packing &packing,
                     const IsaiChoice &isai) const;
  TriangularSystem system_with(std::optional<Triangles> inverses, const IsaiChoice &isai) const;
  TriangularSolver &transposed_solver();

  Device device_;
  IluParameters parameters_;
  Factorizer factorizer_, retry_factorizer_;
  bool uses_retry_ = false;
  Isai isai_;
  Tiles tiles_;
  std::optional<Outcome> outcome_;
  std::unique_ptr<TriangularSolver> solver_;

  // These get their values on first use after a set-up.
  std::unique_ptr<TriangularSolver> transposed_solver_;
  bool transposed_solver_is_current_ = false;
  std::optional<DiagonalHalves> halves_;
  WorkVector scaled_input_;
};

}  // namespace gpupc
