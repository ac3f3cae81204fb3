#pragma once
#include "precond/amg/amg.hpp"

namespace gpupc {

// How a cell's equations are combined into one for its pressure.
enum class Weighting { quasi_impes, sum, true_impes };

struct CprSettings {
  // What is empty is chosen.
  std::optional<int> pressure_index;
  std::optional<Weighting> weighting;
};

struct CprParameters {
  CprSettings settings;
  AutomaticIluParameters isai;  // for the whole system
  Configure gpuisai;            // for where no pressure stage helps
  AmgParameters pressure;
  Vector weights = {};  // the user's, one for each equation, in the place of the weighting

  void describe(Report &report) const;
};

// The constrained pressure residual method: a multigrid cycle on the pressure, and then one step of gpuisai on the
// whole system. The pressure system counts as its second level.
class Cpr final : public Multilevel {
 public:
  explicit Cpr(Device device) : device_(std::move(device)) {}

  // For the next set-up.
  void set_parameters(const CprParameters &parameters);

  Shape shape() const override { return whole_.shape(); }
  Cost cost() const override;
  Precision stored_precision() const override { return whole_.preconditioner().stored_precision(); }
  bool would_search_further(const Usage &usage) const override;
  void drop_spare_transfers() override;

 private:
  struct PressureStage {
    explicit PressureStage(const Device &device) : multigrid(device), correction(device) {}

    std::optional<int> index;
    std::optional<Weighting> weighting;
    bool has_other_weights = false, has_second_pressure = false;  // as its recipe has
    SharedPattern identity;
    Matrix weights;
    Amg multigrid;
    Correction correction;        // by the weights from the equations, and by a unit vector to the unknowns
    DistributedOperator columns;  // the matrix times that prolongator
    WorkVector residual;
  };

  std::variant<int, Failure> build(const Input &input, const Recipe &recipe) override;
  void keep_levels(int count) override;
  void start_choosing(const Input &input) override;
  const AutomaticIluParameters &isai_parameters() const override { return parameters_.isai; }
  std::vector<Change> open_changes() const override;
  void describe_levels(Report &report) const override;

  // Each returns why there can be none.
  Obstacle renew_weights(const Input &input, const DistributedMatrix &a);
  Obstacle set_up_pressure_stage(const Input &input, const Recipe &recipe);
  // The blocks whose inverses give the weights. It chooses the weighting if need be.
  Matrix blocks_for_weights(const Input &input);
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;

  Device device_;
  CprParameters parameters_;
  std::vector<int> likely_pressures_;
  Smoother whole_;
  double damping_ = 1;  // of its step
  std::optional<PressureStage> pressure_;
  Obstacle obstacle_;
};

}  // namespace gpupc
