#include "precond/ams/ams.hpp"

#include <iomanip>

#include "linalg/matrix_product.hpp"

namespace gpupc {
namespace {

// The gradients make the incomplete factors of a curl-curl matrix nearly singular, unless its diagonal is raised by a
// good fraction. The first of these took the fewest iterations; the others are for factors that are still unstable.
constexpr std::array smoother_shifts{0.25, 1.0, 4.0};
// Nodal fields that are nearly gradients have no energy, and a node beside a wall has a singular block. Anything from
// 1e-6 to 1e-2 mends both, for the same iterations.
constexpr double nodal_laplacian_fraction = 1e-4;
// Of the preconditioned matrix. It is about 1 where the method works.
constexpr double largest_harmless_radius = 10;

void require_edges(const Matrix &a, const EdgeMesh *mesh) {
  if (!mesh) throw Error(Cause::unsupported, "gpuams needs a discrete gradient, which only PETSc's interface takes");
  if (a.block.rows > 1) {
    throw Error(Cause::unsupported, concat("gpuams takes one unknown for each edge, but the matrix stores blocks of ",
                                           a.block.rows, ". Convert it to AIJ with MatConvert()"));
  }
}

}  // namespace

void AmsParameters::describe(Report &report) const {
  for (const auto &[title, multigrid] : {std::pair{"gradients:", &gradient}, {"nodal vectors:", &nodal}}) {
    Report part;
    multigrid->describe(part);
    report.add_part(title, part);
  }
}

void Ams::set_parameters(const AmsParameters &parameters) {
  const auto stays = [](const AmgParameters &now, const AmgParameters &before) {
    return now == before && now.settings.reuse_aggregates;
  };
  if (parameters.mesh != parameters_.mesh || !(parameters.isai == parameters_.isai) ||
      !stays(parameters.gradient, parameters_.gradient) || !stays(parameters.nodal, parameters_.nodal)) {
    forget_choices();
  }
  parameters_ = parameters;
}

void Ams::keep_levels(int count) {
  if (count > 1) return;
  matrix_.reset();
  auxiliary_.reset();
}

void Ams::start_choosing(const Input &) {
  auxiliary_.reset();
  obstacle_.reset();
  smoother_.forget_choices();
}

// Returns whether there is one that converges.
bool Ams::set_up_smoother(const Input &input) {
  if (!matrix_) matrix_.emplace();
  matrix_->set_up(input.parts);
  IluParameters ilu = parameters_.isai;
  ilu.factorizer.cholesky |= symmetry_ != Symmetry::general;
  // PETSc's shift to definite pivots is the same in all rows, and would leave nothing of the small ones.
  if (parameters_.isai.open.shift) ilu.factorizer.shift = Shift::none;
  ilu.factorizer.refuses_indefinite_pivots = ilu.factorizer.cholesky;
  double damping = 0;
  for (const double shift : smoother_shifts) {
    ilu.factorizer.relative_shift = shift;
    damping = 0;
    if (gravest_failure(input.ranks(), smoother_.set_up_ilu(input.diagonal.matrix(), ilu))) continue;
    smoother_.forget_damping();
    smoother_.find_damping(*matrix_, {input.whole.overlapped(), input.whole.equilibration().columns});
    damping = smoother_.damping();
    if (damping >= least_useful_damping) break;
  }
  return damping > 0;
}

// Returns whether multigrid takes the space's matrix.
bool Ams::set_up_space(Space &space, const OverlappedMatrix &a, const Matrix &to_edges, AmgParameters parameters,
                       double laplacian_fraction) {
  AuxiliarySpaces &plan = auxiliary_->plan;
  const Transfer transfer = plan.transfer_for(a, to_edges);
  space.correction.prolongator.set_up(split(transfer.prolongator, transfer.halo, Ghosts::columns));
  space.correction.restriction.set_up(split(transfer.restriction, transfer.halo, Ghosts::rows));
  LevelMatrix matrix = plan.matrix_for(a, transfer);
  matrix.a = plan.regularized(matrix, symmetry_, laplacian_fraction);

  parameters.energies = matrix.energies;
  Amg &multigrid = space.multigrid;
  multigrid.set_parameters(parameters);
  if (multigrid.refresh(matrix.a.parts(), Depth::transfers)) return false;
  multigrid.drop_spare_transfers();
  deepen(*multigrid.renewed());
  // Without coarse levels it is a smoother that nothing has damped.
  const bool is_cycle = multigrid.levels_in_use() > 1;
  space.correction.weight = is_cycle ? 1 : damping_for(Probe(matrix.a).spectral_radius(multigrid));
  return true;
}

Obstacle Ams::set_up_auxiliary_spaces(const Input &input) {
  if (!set_up_smoother(input)) return "the edges have no smoother";
  const EdgeMesh &mesh = *parameters_.mesh;
  const OverlappedMatrix a{in_full(input.whole.matrix()), input.whole.overlapped().halo};
  if (!auxiliary_) {
    std::optional<AuxiliarySpaces> plan = AuxiliarySpaces::find(a, mesh);
    if (!plan) return "their matrices would be too dense";
    auxiliary_.emplace(device_, std::move(*plan));
  }
  const bool are_sound =
      set_up_space(auxiliary_->gradient, a, mesh.gradient, parameters_.gradient, /*laplacian_fraction=*/0) &&
      set_up_space(auxiliary_->nodal, a, mesh.interpolation, parameters_.nodal, nodal_laplacian_fraction);
  if (!are_sound) return "their matrices cannot be factored";
  // Only with symmetry is a correction sure to reduce the error. Rows that were scaled alone may make it grow.
  const bool is_stable =
      symmetry_ != Symmetry::general || input.whole.spectral_radius(*this).overall <= largest_harmless_radius;
  return is_stable ? Obstacle() : "their corrections make the error grow";
}

std::variant<int, Failure> Ams::build(const Input &input, const Recipe &recipe) {
  require_edges(input.parts.diagonal, parameters_.mesh.get());
  // A change of the conductivity hardly shows in the matrix, but it is all that the gradients' matrix has.
  deepen(Depth::transfers);
  symmetry_ = input.whole.symmetry();
  if (recipe.most_levels > 1) {
    obstacle_ = set_up_auxiliary_spaces(input);
    if (!obstacle_) return 2;
  }
  const std::optional<Failure> own = smoother_.set_up_gpuisai(input.diagonal.matrix(), parameters_.gpuisai);
  if (const std::optional<Failure> failure = gravest_failure(input.ranks(), own)) return *failure;
  return 1;
}

// The steps read the same backwards, so the transpose has those of the transposed parts.
void Ams::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  if (levels_in_use() == 1) return smoother_.preconditioner().apply(x, y, transpose);
  if (symmetry_ == Symmetry::upper_symmetric) transpose = Transpose::no;
  Auxiliary &auxiliary = *auxiliary_;
  const auto residual = [&] {
    Vector r = residual_.like(device_, x);
    matrix_->apply_add(x, -1, y, r, transpose);
    return r;
  };
  const auto correct_in = [&](Space &space) {
    const auto cycle = [&](const Vector &b, const Vector &z, Transpose same) { space.multigrid.apply(b, z, same); };
    space.correction.apply(residual(), cycle, y, transpose);
  };
  smoother_.step(Vector(), x, y, transpose);
  correct_in(auxiliary.gradient);
  correct_in(auxiliary.nodal);
  correct_in(auxiliary.gradient);
  smoother_.step(y, residual(), y, transpose);
}

Cost Ams::cost() const {
  const Cost of_smoother = smoother_.preconditioner().cost();
  if (levels_in_use() == 1) return of_smoother;
  return 2 * of_smoother + 4 * matrix_->cost() + 2 * auxiliary_->gradient.cost() + auxiliary_->nodal.cost();
}

void Ams::describe_levels(Report &report) const {
  double repairs = 0;
  const auto add_part = [&](const std::string &title, const Preconditioner &part) {
    Report own = report_of(part);
    report.add_part(title, own);
    report.add_figure("repaired_pivots", repairs += own.figures["repaired_pivots"]);
  };
  if (auxiliary_) {
    add_part("gpuamg on the gradients:", auxiliary_->gradient.multigrid);
    report.add_figure("gradient_levels", auxiliary_->gradient.multigrid.levels_in_use());
    add_part("gpuamg on the nodal vectors:", auxiliary_->nodal.multigrid);
  } else {
    report.add_line("no auxiliary spaces", obstacle_ ? ", as " + *obstacle_ : "");
    report.add_figure("multigrid_levels", 0);
  }
  const std::string damping = concat(", damped by ", std::setprecision(2), smoother_.damping());
  add_part(concat("gpuisai on the edges", smoother_.damping() < 1 ? damping : "", ":"), smoother_.preconditioner());
}

}  // namespace gpupc
