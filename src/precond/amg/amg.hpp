#pragma once
#include <deque>

#include "precond/amg/coarsening.hpp"
#include "precond/amg/cuts.hpp"
#include "precond/amg/dense_inverse.hpp"
#include "precond/amg/smoother.hpp"
#include "precond/correction.hpp"
#include "precond/multilevel.hpp"

namespace gpupc {

// One V-cycle of smoothed-aggregation multigrid.
class Amg final : public Multilevel {
 public:
  explicit Amg(Device device) : device_(std::move(device)) {}

  // For the next set-up.
  void set_parameters(const AmgParameters &parameters);

  Shape shape() const override { return levels_.empty() ? Shape() : Shape{levels_.front().rows, levels_.front().rows}; }
  Cost cost() const override;
  Precision stored_precision() const override { return precision_; }
  void drop_spare_transfers() override;

 private:
  struct Level {
    explicit Level(Device own_device) : device(std::move(own_device)), correction(device) {}

    // Collective.
    void note_size(const DistributedMatrix &a);
    // Of a coarse level, on this rank.
    int repaired_pivots() const;

    Device device;  // with the level's own account, except on the finest
    int rows = 0;   // on this rank
    int block_size = 1;
    // Over all ranks.
    GlobalIndex total_rows = 0, total_entries = 0;  // of scalars
    int ranks_with_rows = 1;
    std::optional<Traffic> of_product, of_transfer;  // none on a single rank

    // A level has a dense inverse, or else a smoother. The finest has a smoother, and its matrix only for a cycle.
    std::optional<DenseInverse> inverse;
    Smoother smoother;
    bool was_unstable = false;              // the fast smoother, which is therefore shifted more
    std::optional<std::string> why_jacobi;  // if that was chosen for the user
    std::optional<DistributedOperator> matrix;

    // Between the finer level and this one.
    std::unique_ptr<Coarsening> coarsening;
    double jacobi_radius = 0;          // of the finer level, when the coarsening was found
    std::optional<Transfer> transfer;  // in full precision, if there is room
    Correction correction;
    std::optional<DeviceStatus> repairs;  // counts the null vectors that were found here

    WorkVector residual;
  };

  std::variant<int, Failure> build(const Input &input, const Recipe &recipe) override;
  int levels_built() const { return static_cast<int>(levels_.size()); }
  void keep_levels(int count) override;
  void start_choosing(const Input &input) override;
  Obstacle why_unsafe(const Input &input) const override;
  const AutomaticIluParameters &isai_parameters() const override { return parameters_.isai; }
  std::vector<Change> open_changes() const override;
  bool may_choose() const override { return parameters_.settings.smoother == SmootherKind::automatic; }
  bool holds_trials() const override { return !parameters_.auxiliary; }
  void describe_levels(Report &report) const override;
  void describe_traffic(Report &report) const;

  JacobiParameters jacobi_parameters(Precision storage) const;
  std::optional<Failure> set_up_finest_smoother(const Input &input, const Recipe &recipe);
  std::optional<Failure> set_up_coarse_smoother(Level &level, const OverlappedMatrix &a, const Matrix &diagonal,
                                                SmootherKind kind, const Recipe &recipe) const;
  Obstacle prepare_smoothing(Level &level, const DistributedMatrix &parts, const PowerMethod &power_method) const;
  bool would_inflate_multipliers(const OverlappedMatrix &a) const;
  Obstacle renew_transfer(int index, LevelMatrix &matrix, const Equilibration &equilibration);
  Obstacle descend_to_level(int index, LevelMatrix &matrix, const Equilibration &equilibration);
  Obstacle set_up_coarse_level(Level &level, const LevelMatrix &matrix, const Recipe &recipe) const;
  int build_coarse_levels(const Input &input, const Recipe &recipe);

  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;
  // For a level that has coarser ones.
  double correction_weight(const Level &coarse) const;
  void cycle(int index, const Vector &b, const Vector &x, Transpose transpose);

  Device device_;
  AmgParameters parameters_;
  Symmetry symmetry_ = Symmetry::general;
  Recipe aggregated_for_;
  Precision precision_ = Precision::fp64;  // of all levels: the highest that the finest smoother has on any rank
  std::deque<Level> levels_;
  std::optional<CutDetector> cut_detector_;  // if there are coarse levels
  Obstacle obstacle_;
};

}  // namespace gpupc
