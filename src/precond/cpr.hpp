#pragma once
#include "precond/amg/amg.hpp"
#include "precond/ilu/policy.hpp"

namespace gpupc {

// How a cell's equations are combined into one for its pressure.
enum class Weighting { quasi_impes, sum };

struct CprSettings {
  std::optional<int> pressure_index;  // without it, it is found from the matrix
  Weighting weighting = Weighting::quasi_impes;
};

struct CprParameters {
  CprSettings settings;
  AutomaticIluParameters isai;  // for the whole system
  AmgParameters pressure;
  Vector weights = {};  // the user's, one for each equation, in the place of the weighting

  void describe(Report &report) const;
};

// The constrained pressure residual method: a multigrid cycle on the pressure, and then one step of gpuisai on the
// whole system. The pressure system counts as its second level.
class Cpr final : public Multilevel {
 public:
  explicit Cpr(const Device &device) : device_(device), whole_(device) {}

  // For the next set-up.
  void set_parameters(const CprParameters &parameters);

  Shape shape() const override { return whole_.shape(); }
  Cost cost() const override;
  Precision stored_precision() const override { return whole_.stored_precision(); }

 private:
  struct PressureStage {
    explicit PressureStage(const Device &device) : multigrid(device) {}

    std::optional<int> index;
    SharedPattern identity;
    Amg multigrid;
    MatrixOperator weights;       // from the equations to the pressure's
    MatrixOperator unit;          // from the pressure to the unknowns
    DistributedOperator columns;  // the matrix times that
    WorkVector right_side, solution, residual;
  };

  std::optional<Failure> build(const Input &input, const Recipe &recipe) override;
  int levels_built() const override { return pressure_ ? 2 : 1; }
  void keep_levels(int count) override;
  void forget_coarsening() override { pressure_.reset(); }
  void describe_levels(Report &report) const override;

  // Returns why there can be none.
  std::optional<std::string> set_up_pressure_stage(DistributedMatrix a);
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;

  Device device_;
  CprParameters parameters_;
  int block_size_ = 1;
  AutomaticIlu whole_;
  double damping_ = 1;  // of its step
  std::optional<PressureStage> pressure_;
  std::optional<std::string> obstacle_;
};

}  // namespace gpupc
