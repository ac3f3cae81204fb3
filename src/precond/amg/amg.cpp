// The set-up of the hierarchy. cycle.cpp applies and describes it.
#include "precond/amg/amg.hpp"

#include <algorithm>
#include <cmath>

#include "device/driver_error.hpp"
#include "linalg/matrix_product.hpp"
#include "linalg/nonfinite.hpp"
#include "precond/amg/smoothed_aggregation.hpp"
#include "precond/amg/strength.hpp"

namespace gpupc {
namespace {

// A nonsymmetric matrix's coarse levels have a few rows with too small a diagonal. Unless that is raised, they set the
// damping of all.
constexpr double least_dominance = 0.8;
// Its eigenvalues then lie in discs that reach to about 2, and the power method says little of them. The prolongator is
// smoothed as if this were the radius, which took the fewest iterations on transport and reservoir problems.
constexpr double nonsymmetric_radius = 1.6;
// On a small floating body the factors are exact, and so singular, unless the diagonal is raised by some fraction.
constexpr double coarse_shift = 1e-3;
// Where coefficients are rough, clusters of rows nearly float, and approximate inverses magnify their tiny pivots.
constexpr double stabilizing_shift = 0.25;
// This nearly halves the iterations on wall layers and recirculating flow, and triples them where coefficients are
// rough.
constexpr double high_threshold = 0.5;

// gpuisai's factorization, as gpuilu would order and apply it.
IluParameters with_exact_solves(const AutomaticIluParameters &isai) {
  IluParameters ilu{isai.factorizer, ExactSolve(), isai.open.precision ? Precision::fp64 : isai.storage};
  if (isai.open.ordering) ilu.factorizer.ordering = {Ordering::Kind::natural};
  return ilu;
}

}  // namespace

void Amg::Level::note_size(const DistributedMatrix &a) {
  Ranks &ranks = *ranks_of(a.halo);
  rows = a.diagonal.shape().rows;
  block_size = a.diagonal.block.rows;
  const double blocks = a.diagonal.pattern->entries() + (a.halo ? a.off_diagonal.pattern->entries() : 0.0);
  total_rows = static_cast<GlobalIndex>(ranks.sum(rows));
  total_entries = static_cast<GlobalIndex>(ranks.sum(blocks)) * block_size * block_size;
  ranks_with_rows = static_cast<int>(ranks.sum(rows > 0));
  if (a.halo) of_product = a.halo->traffic(a.diagonal.config().row_bytes());
}

void Amg::set_parameters(const AmgParameters &parameters) {
  if (!(parameters == parameters_) || !parameters.settings.reuse_aggregates) forget_choices();
  parameters_ = parameters;
}

void Amg::keep_levels(int count) {
  if (levels_built() > count) obstacle_.reset();
  while (levels_built() > count) levels_.pop_back();
  if (levels_built() != 1) return;
  levels_.front().matrix.reset();
  levels_.front().smoother.forget_damping();
  cut_detector_.reset();
}

void Amg::start_choosing(const Input &input) {
  if (levels_.empty()) levels_.emplace_back(device_);
  keep_levels(1);
  levels_.front().smoother.forget_choices();
  symmetry_ = input.whole.symmetry();
}

Obstacle Amg::why_unsafe(const Input &input) const {
  // Levels for a general matrix also serve a symmetric one, and rounding may decide which it is.
  if (symmetry_ != Symmetry::general && input.whole.symmetry() != symmetry_) return "the matrix has lost its symmetry";
  if (!cut_detector_) return std::nullopt;
  const OverlappedMatrix &a = input.whole.overlapped();
  return cut_detector_->why_aggregates_fail({in_full(a.square), a.halo});
}

void Amg::drop_spare_transfers() {
  for (Level &level : levels_) level.transfer.reset();
}

std::vector<Change> Amg::open_changes() const {
  std::vector<Change> open;
  if (!parameters_.near_null_space) open.push_back(Recipe::balanced_units);
  if (!parameters_.settings.coarsening.threshold) open.push_back(Recipe::high_threshold);
  const bool is_unstable = levels_.front().smoother.damping() < least_useful_damping;
  const std::vector<Change> smoothers = smoother_changes();
  open.insert(is_unstable ? open.begin() : open.end(), smoothers.begin(), smoothers.end());
  return open;
}

JacobiParameters Amg::jacobi_parameters(Precision storage) const {
  return {storage, symmetry_ == Symmetry::general ? least_dominance : 0};
}

std::optional<Failure> Amg::set_up_finest_smoother(const Input &input, const Recipe &recipe) {
  const Probe &probe = input.diagonal;
  Smoother &smoother = levels_.front().smoother;
  if (recipe.has(Recipe::gpuisai_alone)) {
    return smoother.set_up_gpuisai(probe.matrix(), parameters_.gpuisai);
  }
  if (parameters_.auxiliary) {
    levels_.front().was_unstable = true;  // as it is where conductors are a few elements each
    const auto smooth_with = [&](SmootherKind kind) {
      return set_up_coarse_smoother(levels_.front(), input.whole.overlapped(), probe.matrix(), kind, recipe);
    };
    if (!may_choose()) return smooth_with(parameters_.settings.smoother);
    if (probe.matrix().block.rows == 1 && !smooth_with(SmootherKind::isai)) return std::nullopt;
    return smooth_with(SmootherKind::jacobi);
  }
  AutomaticIluParameters isai = for_smoother(parameters_.isai, recipe);
  isai.factorizer.cholesky |= symmetry_ != Symmetry::general;
  switch (parameters_.settings.smoother) {
    case SmootherKind::jacobi: return smoother.set_up_jacobi(probe.matrix(), {with_exact_solves(isai).storage});
    case SmootherKind::ilu: return smoother.set_up_ilu(probe.matrix(), with_exact_solves(isai));
    case SmootherKind::automatic:
    case SmootherKind::isai: break;
  }
  return smoother.set_up_isai(probe, isai);
}

std::optional<Failure> Amg::set_up_coarse_smoother(Level &level, const OverlappedMatrix &a, const Matrix &diagonal,
                                                   SmootherKind kind, const Recipe &recipe) const {
  Smoother &smoother = level.smoother;
  if (kind == SmootherKind::jacobi) return smoother.set_up_jacobi(a, jacobi_parameters(stored_precision()));
  AutomaticIluParameters isai;
  isai.factorizer.ordering = {Ordering::Kind::multicolour};
  isai.factorizer.cholesky = symmetry_ != Symmetry::general;
  // An auxiliary matrix's diagonal may have any signs, which no shift should turn.
  isai.factorizer.refuses_indefinite_pivots = isai.factorizer.cholesky && parameters_.auxiliary;
  if (isai.factorizer.cholesky && !parameters_.auxiliary) isai.factorizer.shift = Shift::positive_definite;
  isai.factorizer.floating_pivot = smoothers_floating_pivot;
  isai.storage = stored_precision();
  const bool may_need_double = parameters_.isai.open.precision && isai.storage == Precision::fp32;
  isai.open = {/*ordering=*/true, /*shift=*/true, may_need_double, /*power=*/true, /*steps=*/true};
  if (kind == SmootherKind::ilu) return smoother.set_up_ilu(diagonal, with_exact_solves(isai));
  if (recipe.has(Recipe::careful_smoothers)) return smoother.set_up_isai(Probe(diagonal), isai);
  isai.factorizer.relative_shift = level.was_unstable ? stabilizing_shift : coarse_shift;
  return smoother.set_up_ilu(diagonal, isai);
}

Obstacle Amg::prepare_smoothing(Level &level, const DistributedMatrix &parts, const PowerMethod &power_method) const {
  if (!level.matrix) level.matrix.emplace();
  pack_within_range(level.device, stored_precision(),
                    [&](const Packing &packing) { level.matrix->set_up(parts, packing); });
  // Beside the old mode, a few steps would not show a local one that a larger change has made.
  if (depth() > Depth::smoother) level.smoother.forget_damping();
  return level.smoother.find_damping(*level.matrix, power_method) ? Obstacle() : "the smoother overflows";
}

// The prolongator's smoothing divides by a multiplier's tiny diagonal. The cycle then inflates a few modes, beside
// which a preconditioned residual hides the error, and a trial does not always show that. Collective.
bool Amg::would_inflate_multipliers(const OverlappedMatrix &a) const {
  const bool is_at_risk = may_choose() && !parameters_.auxiliary && !parameters_.isai.usage.tests_true_residual() &&
                          symmetry_ != Symmetry::general && a.square.block.rows == 1;
  return is_at_risk && has_outweighed_diagonal(a);
}

// Finds the coarsening too, if there is none.
Obstacle Amg::renew_transfer(int index, LevelMatrix &matrix, const Equilibration &equilibration) {
  OverlappedMatrix &a = matrix.a;
  if (index == levels_built()) levels_.emplace_back(device_.with_sub_account());
  Level &fine = levels_[index - 1], &level = levels_[index];
  level.transfer.reset();
  Jacobi jacobi(fine.device);
  jacobi.set_parameters(jacobi_parameters(Precision::fp64));
  const auto jacobi_fails = [&] {
    return gravest_failure(a.ranks(), jacobi.set_up(a.square, a.own_nodes())).has_value();
  };
  if (jacobi_fails()) return "a diagonal block is singular";
  if (index == 1 && would_inflate_multipliers(a)) return "some diagonal entries are tiny beside their couplings";
  // The radius follows the stencil, and hardly the coefficients.
  if (!level.coarsening) {
    const bool nonsymmetric_scalars = a.square.block.rows == 1 && symmetry_ == Symmetry::general;
    Vector mode;
    level.jacobi_radius =
        nonsymmetric_scalars
            ? nonsymmetric_radius
            : PowerMethod{a, equilibration.columns}.spectral_radius(jacobi, *fine.matrix, mode).overall;
    if (!std::isnormal(level.jacobi_radius)) return "the diagonal cannot smooth the prolongator";
  }
  if (index == 1 && !cut_detector_) cut_detector_.emplace(a);

  std::optional<Equilibration> balance;
  if (index == 1 && aggregated_for_.has(Recipe::balanced_units)) {
    balance = equilibration;
    if (symmetry_ != Symmetry::general) balance->rows = balance->columns = diagonal_scale(a);
    a.square = scaled(balance->rows, a.square, balance->columns);
    if (jacobi_fails()) return "the matrix cannot be balanced";
  }

  if (!level.coarsening) {
    CoarseningParameters parameters = parameters_.settings.coarsening;
    if (aggregated_for_.has(Recipe::high_threshold)) parameters.threshold = high_threshold;
    // So a level that is inverted lies on one rank.
    parameters.most_gathered_rows = std::max(parameters.most_gathered_rows, parameters_.settings.most_coarse_rows);
    auto found = SmoothedAggregation::find(matrix, symmetry_, parameters, level.device);
    if (const auto *obstacle = std::get_if<std::string>(&found)) return *obstacle;
    level.coarsening = std::get<std::unique_ptr<Coarsening>>(std::move(found));
  }
  Transfer applied =
      level.transfer.emplace(level.coarsening->transfer_for(a, {jacobi.inverse_diagonal(), level.jacobi_radius}));
  if (balance) {
    applied.prolongator = scaled(balance->columns, applied.prolongator, {});
    applied.restriction = scaled({}, applied.restriction, balance->rows);
  }
  const PackResult packed = pack_within_range(level.device, stored_precision(), [&](const Packing &packing) {
    level.correction.prolongator.set_up(split(applied.prolongator, applied.halo, Ghosts::columns), packing);
    level.correction.restriction.set_up(split(applied.restriction, applied.halo, Ghosts::rows), packing);
  });
  if (applied.halo) level.of_transfer = applied.halo->traffic(a.square.config().row_bytes());
  return a.ranks().any(packed.nonfinite_block_row.has_value()) ? "the next matrix overflows" : Obstacle();
}

// Replaces the finer level's matrix by this level's. Only the finest has an equilibration.
Obstacle Amg::descend_to_level(int index, LevelMatrix &matrix, const Equilibration &equilibration) {
  if (depth() >= Depth::transfers) {
    if (Obstacle obstacle = renew_transfer(index, matrix, equilibration)) return obstacle;
  }
  Level &level = levels_[index];
  matrix = level.coarsening->coarse_matrix(matrix, *level.transfer, level.repairs.emplace(level.device));
  // One in balanced units fits only the matrix that was scaled for it.
  if (aggregated_for_.has(Recipe::balanced_units)) level.transfer.reset();
  return matrix.a.ranks().any(find_nonfinite_row(matrix.a.square).has_value()) ? "the next matrix overflows"
                                                                               : Obstacle();
}

Obstacle Amg::set_up_coarse_level(Level &level, const LevelMatrix &matrix, const Recipe &recipe) const {
  const OverlappedMatrix &a = matrix.a;
  const DistributedMatrix parts = a.parts();
  level.note_size(parts);
  if (level.total_rows <= parameters_.settings.most_coarse_rows) {
    if (!level.inverse) level.inverse.emplace();
    const Pivoting pivoting = parameters_.auxiliary ? Pivoting::diagonal : Pivoting::partial;
    const bool is_finite = level.inverse->set_up(parts.diagonal, matrix.energies, *level.repairs, pivoting);
    return a.ranks().any(!is_finite) ? "the next matrix has no finite inverse" : Obstacle();
  }
  const auto smooth_with = [&](SmootherKind kind) -> Obstacle {
    const std::optional<Failure> failure = set_up_coarse_smoother(level, a, parts.diagonal, kind, recipe);
    if (gravest_failure(a.ranks(), failure)) return "the next level's smoother fails";
    return prepare_smoothing(level, parts, {a});
  };
  const SmootherKind asked = parameters_.settings.coarse_smoother;
  if (asked != SmootherKind::automatic || recipe.has(Recipe::careful_smoothers)) {
    level.why_jacobi.reset();
    return smooth_with(asked);
  }

  // Factoring blocks over the many colours of a coarse level takes longer than the iterations that it saves.
  if (level.block_size > 1) level.why_jacobi = "blocks are slow to factor";
  if (parameters_.rough) level.why_jacobi = "a later stage corrects the cycle";
  while (!level.why_jacobi) {
    if (!smooth_with(SmootherKind::isai) && level.smoother.damping() >= least_useful_damping) return std::nullopt;
    if (std::exchange(level.was_unstable, true)) level.why_jacobi = "isai was unstable";
  }
  return smooth_with(SmootherKind::jacobi);
}

// Returns the number of levels. Those beyond the recipe's keep their aggregates, for a later candidate.
int Amg::build_coarse_levels(const Input &input, const Recipe &recipe) {
  const Equilibration &equilibration = input.whole.equilibration();
  const int most_levels = std::min(recipe.most_levels, parameters_.settings.most_levels);
  int count = 1;
  Obstacle obstacle;
  const auto add_levels = [&] {
    LevelMatrix matrix{input.whole.overlapped(), parameters_.near_null_space, parameters_.energies};
    matrix.a.square = in_full(matrix.a.square);
    obstacle = prepare_smoothing(levels_.front(), input.parts, {matrix.a, equilibration.columns});
    if (!obstacle && depth() == Depth::smoother) count = levels_built();
    while (!obstacle && count < most_levels && !levels_[count - 1].inverse) {
      obstacle = descend_to_level(count, matrix, count == 1 ? equilibration : Equilibration());
      if (!obstacle) obstacle = set_up_coarse_level(levels_[count], matrix, recipe);
      if (!obstacle) ++count;
    }
  };
  if (most_levels > 1 && !has_room_for([&] { input.ranks().together(add_levels); })) {
    obstacle = "the device has no room for another";
  }
  if (obstacle) keep_levels(count);
  // A recipe that stops short does not meet again the obstacle that it was made for.
  if (obstacle || count < recipe.most_levels) obstacle_ = obstacle;
  return count;
}

std::variant<int, Failure> Amg::build(const Input &input, const Recipe &recipe) {
  const auto differs_in = [&](Change change) { return recipe.has(change) != aggregated_for_.has(change); };
  const bool needs_other_aggregates =
      recipe.most_levels > 1 && (differs_in(Recipe::balanced_units) || differs_in(Recipe::high_threshold));
  if (needs_other_aggregates) keep_levels(1);
  if (levels_built() == 1) aggregated_for_ = recipe;
  Level &finest = levels_.front();
  finest.note_size(input.parts);
  if (auto failure = gravest_failure(input.ranks(), set_up_finest_smoother(input, recipe))) return *failure;
  const bool needs_double = finest.smoother.preconditioner().stored_precision() == Precision::fp64;
  const Precision precision = input.ranks().any(needs_double) ? Precision::fp64 : Precision::fp32;
  if (std::exchange(precision_, precision) != precision) deepen(Depth::transfers);
  const auto lacks_transfer = [](const Level &level) { return !level.transfer; };
  if (depth() == Depth::galerkin &&
      input.ranks().any(std::any_of(levels_.begin() + 1, levels_.end(), lacks_transfer))) {
    deepen(Depth::transfers);
  }
  return build_coarse_levels(input, recipe);
}

}  // namespace gpupc
