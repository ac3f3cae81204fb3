#pragma once
#include "precond/amg/amg.hpp"
#include "precond/ams/auxiliary_spaces.hpp"

namespace gpupc {

struct AmsParameters {
  AutomaticIluParameters isai;  // for the edges
  Configure gpuisai;            // for where there can be no auxiliary spaces
  AmgParameters gradient, nodal;
  std::shared_ptr<const EdgeMesh> mesh;

  void describe(Report &report) const;
};

// Hiptmair and Xu's auxiliary-space method for Maxwell's equations on lowest-order edge elements. It smooths on the
// edges, and corrects in the gradients and in the nodal vector fields, each by one multigrid cycle. Those two spaces
// count as its second level.
class Ams final : public Multilevel {
 public:
  explicit Ams(Device device) : device_(std::move(device)) {}

  // For the next set-up.
  void set_parameters(const AmsParameters &parameters);

  Shape shape() const override { return smoother_.shape(); }
  Cost cost() const override;
  Precision stored_precision() const override { return smoother_.preconditioner().stored_precision(); }

 private:
  struct Space {
    explicit Space(const Device &device) : multigrid(device), correction(device) {}

    Cost cost() const { return multigrid.cost() + correction.cost(); }

    Amg multigrid;
    Correction correction;
  };
  struct Auxiliary {
    Auxiliary(const Device &device, AuxiliarySpaces found) : plan(std::move(found)), gradient(device), nodal(device) {}

    AuxiliarySpaces plan;
    Space gradient, nodal;
  };

  std::variant<int, Failure> build(const Input &input, const Recipe &recipe) override;
  void keep_levels(int count) override;
  void start_choosing(const Input &input) override;
  const AutomaticIluParameters &isai_parameters() const override { return parameters_.isai; }
  bool holds_trials() const override { return false; }
  void describe_levels(Report &report) const override;

  bool set_up_smoother(const Input &input);
  bool set_up_space(Space &space, const OverlappedMatrix &a, const Matrix &to_edges, AmgParameters parameters,
                    double laplacian_fraction);
  Obstacle set_up_auxiliary_spaces(const Input &input);
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;

  Device device_;
  AmsParameters parameters_;
  Symmetry symmetry_ = Symmetry::general;
  Smoother smoother_;
  std::optional<DistributedOperator> matrix_;  // in double precision, as rounding would drown a weak mass term
  WorkVector residual_;
  std::optional<Auxiliary> auxiliary_;
  Obstacle obstacle_;
};

}  // namespace gpupc
