// The set-up of the hierarchy. cycle.cpp applies and describes it.
#include "precond/amg/amg.hpp"

#include <cmath>

#include "device/driver_error.hpp"
#include "linalg/matrix_product.hpp"
#include "linalg/nonfinite.hpp"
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
// Factors that need more damping than this are unstable, and Jacobi smooths better.
constexpr double least_useful_damping = 0.5;

// With all its entries stored, on a symmetric pattern.
Matrix in_full(const Matrix &a) {
  if (a.stored != Symmetry::general) return copy_on(a.pattern->symmetrized_upper(), a);
  return a.pattern->fingerprint().symmetric() ? a : copy_on(a.pattern->with_twins(), a);
}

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
  if (!(parameters == parameters_) || !parameters.settings.reuse_aggregates) forget_choice();
  parameters_ = parameters;
}

void Amg::keep_levels(int count) {
  if (levels_built() > count) obstacle_.reset();
  while (levels_built() > count) levels_.pop_back();
  if (levels_built() == 1) levels_.front().matrix.reset();
}

JacobiParameters Amg::jacobi_parameters(Precision storage) const {
  return {storage, symmetry_ == Symmetry::general ? least_dominance : 0};
}

std::optional<Failure> Amg::set_up_finest_smoother(const Probe &probe, Care care) {
  Smoother &smoother = levels_.front().smoother;
  AutomaticIluParameters isai = parameters_.isai;
  isai.factorizer.cholesky |= symmetry_ != Symmetry::general;
  switch (parameters_.settings.smoother) {
    case SmootherKind::jacobi: return smoother.set_up_jacobi(probe.matrix(), {with_exact_solves(isai).storage});
    case SmootherKind::ilu: return smoother.set_up_ilu(probe.matrix(), with_exact_solves(isai));
    case SmootherKind::automatic:
    case SmootherKind::isai: break;
  }
  return smoother.set_up_gpuisai(probe, with_care(isai, care));
}

std::optional<Failure> Amg::set_up_coarse_smoother(Smoother &smoother, const OverlappedMatrix &a,
                                                   const Matrix &diagonal, SmootherKind kind, Care care) const {
  if (kind == SmootherKind::jacobi) return smoother.set_up_jacobi(a, jacobi_parameters(stored_precision()));
  AutomaticIluParameters isai;
  isai.factorizer.ordering = {Ordering::Kind::multicolour};
  isai.factorizer.cholesky = symmetry_ != Symmetry::general;
  isai.factorizer.shift = isai.factorizer.cholesky ? Shift::positive_definite : Shift::none;
  isai.storage = stored_precision();
  isai.open = {/*ordering=*/true, /*shift=*/true, parameters_.isai.open.precision, /*power=*/true, /*steps=*/true};
  if (kind == SmootherKind::ilu) return smoother.set_up_ilu(diagonal, with_exact_solves(isai));
  if (care != Care::fast) return smoother.set_up_gpuisai(Probe(diagonal), isai);
  isai.factorizer.relative_shift = coarse_shift;
  return smoother.set_up_ilu(diagonal, isai);
}

Amg::Obstacle Amg::prepare_smoothing(Level &level, const DistributedMatrix &parts,
                                     const PowerMethod &power_method) const {
  if (!level.matrix) level.matrix.emplace();
  pack_within_range(level.device, stored_precision(),
                    [&](const Packing &packing) { level.matrix->set_up(parts, packing); });
  return level.smoother.find_damping(*level.matrix, power_method) ? Obstacle() : "the smoother overflows";
}

// Replaces `a`, which is the finer level's matrix, by this level's. Only the finest has an equilibration.
Amg::Obstacle Amg::transfer_to_level(int index, OverlappedMatrix &a, const Equilibration &equilibration) {
  Level &fine = levels_[index - 1];
  Jacobi jacobi(fine.device);
  jacobi.set_parameters(jacobi_parameters(Precision::fp64));
  const auto jacobi_fails = [&] { return on_any_rank(a.ranks(), jacobi.set_up(a.square, a.own_nodes())).has_value(); };
  if (jacobi_fails()) return "a diagonal block is singular";
  const PowerMethod power_method{a, equilibration.columns};
  const bool nonsymmetric_scalars = a.square.block.rows == 1 && symmetry_ == Symmetry::general;
  const double radius = nonsymmetric_scalars ? nonsymmetric_radius : power_method.spectral_radius(jacobi, *fine.matrix);
  if (!std::isfinite(radius) || radius == 0) return "the diagonal cannot smooth the prolongator";

  std::optional<Equilibration> balance;
  if (index == 1 && units_ == Units::balanced) {
    balance = equilibration;
    if (symmetry_ != Symmetry::general) balance->rows = balance->columns = diagonal_scale(a);
    a.square = scaled(balance->rows, a.square, balance->columns);
    if (jacobi_fails()) return "the matrix cannot be balanced";
  }

  if (index == levels_built()) levels_.emplace_back(device_.with_sub_account());
  Level &level = levels_[index];
  // Changes that show only further down are left to the trial of the whole cycle.
  if (index == 1 && level.coarsening && !level.coarsening->suits(a)) return "the aggregates do not suit the values";
  if (!level.coarsening) {
    const Vector &modes = index == 1 ? parameters_.near_null_space : fine.coarsening->coarse_modes();
    CoarseningParameters parameters = parameters_.settings.coarsening;
    // So a level that is inverted lies on one rank.
    parameters.most_gathered_rows = std::max(parameters.most_gathered_rows, parameters_.settings.most_coarse_rows);
    auto found = Coarsening::find(a, symmetry_, modes, parameters, level.device);
    if (const auto *obstacle = std::get_if<std::string>(&found)) return *obstacle;
    level.coarsening = std::get<Coarsening>(std::move(found));
  }
  Transfer transfer = level.coarsening->transfer_for(a, {jacobi.inverse_diagonal(), radius});
  if (balance) {
    transfer.prolongator = scaled(balance->columns, transfer.prolongator, {});
    transfer.restriction = scaled({}, transfer.restriction, balance->rows);
  }
  const PackResult packed = pack_within_range(level.device, stored_precision(), [&](const Packing &packing) {
    level.prolongator.set_up(split(transfer.prolongator, transfer.halo, Ghosts::columns), packing);
    level.restriction.set_up(split(transfer.restriction, transfer.halo, Ghosts::rows), packing);
  });
  a = transfer.coarse;
  if (transfer.halo) level.of_transfer = transfer.halo->traffic(a.square.config().row_bytes());
  if (a.ranks().any(packed.nonfinite_block_row || find_nonfinite_row(a.square))) return "the next matrix overflows";
  return std::nullopt;
}

Amg::Obstacle Amg::set_up_coarse_level(Level &level, const OverlappedMatrix &a, Care care) const {
  const DistributedMatrix parts = a.parts();
  level.note_size(parts);
  if (level.total_rows <= parameters_.settings.most_coarse_rows) {
    if (!level.inverse) level.inverse.emplace();
    return a.ranks().any(!level.inverse->set_up(parts.diagonal)) ? "the next matrix has no finite inverse" : Obstacle();
  }
  const auto smooth_with = [&](SmootherKind kind) -> Obstacle {
    const std::optional<Failure> failure = set_up_coarse_smoother(level.smoother, a, parts.diagonal, kind, care);
    if (on_any_rank(a.ranks(), failure)) return "the next level's smoother fails";
    return prepare_smoothing(level, parts, {a});
  };
  const SmootherKind asked = parameters_.settings.coarse_smoother;
  if (asked != SmootherKind::automatic || care != Care::fast) {
    level.why_jacobi.reset();
    return smooth_with(asked);
  }

  // Factoring blocks over the many colours of a coarse level takes longer than the iterations that it saves.
  if (level.block_size > 1) level.why_jacobi = "blocks are slow to factor";
  if (parameters_.rough) level.why_jacobi = "a later stage corrects the cycle";
  if (!level.why_jacobi) {
    const bool stable = !smooth_with(SmootherKind::isai) && level.smoother.damping() >= least_useful_damping;
    if (stable) return std::nullopt;
    level.why_jacobi = "isai was unstable";
  }
  return smooth_with(SmootherKind::jacobi);
}

void Amg::build_coarse_levels(const Input &input, const Recipe &recipe) {
  const Equilibration &equilibration = input.whole.equilibration();
  const int most_levels = std::min(recipe.most_levels, parameters_.settings.most_levels);
  int count = 1;
  Obstacle obstacle;
  const auto add_levels = [&] {
    OverlappedMatrix a = input.whole.overlapped();
    a.square = in_full(a.square);
    obstacle = prepare_smoothing(levels_.front(), input.parts, {a, equilibration.columns});
    while (!obstacle && count < most_levels && !levels_[count - 1].inverse) {
      obstacle = transfer_to_level(count, a, count == 1 ? equilibration : Equilibration());
      if (!obstacle) obstacle = set_up_coarse_level(levels_[count], a, recipe.care);
      if (!obstacle) ++count;
    }
  };
  if (most_levels > 1 && !has_room_for([&] { input.ranks().together(add_levels); })) {
    obstacle = "the device has no room for another";
  }
  keep_levels(count);
  // A recipe that stops short does not meet again the obstacle that it was made for.
  if (obstacle || count < recipe.most_levels) obstacle_ = obstacle;
}

std::optional<Failure> Amg::build(const Input &input, const Recipe &recipe) {
  if (input.whole.symmetry() != symmetry_ || recipe.units != units_) forget_coarsening();
  symmetry_ = input.whole.symmetry();
  units_ = recipe.units;
  if (levels_.empty()) levels_.emplace_back(device_);
  Level &finest = levels_.front();
  finest.note_size(input.parts);
  if (auto failure = on_any_rank(input.ranks(), set_up_finest_smoother(input.diagonal, recipe.care))) return failure;
  const bool needs_double = finest.smoother.preconditioner().stored_precision() == Precision::fp64;
  precision_ = input.ranks().any(needs_double) ? Precision::fp64 : Precision::fp32;
  build_coarse_levels(input, recipe);
  return std::nullopt;
}

}  // namespace gpupc
