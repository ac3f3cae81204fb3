#include "precond/cpr.hpp"

#include <array>
#include <iomanip>

#include "base/phase.hpp"
#include "linalg/matrix_product.hpp"
#include "precond/decoupling.hpp"
#include "precond/jacobi.hpp"

namespace gpupc {
namespace {

void require_cells(const Matrix &a, const CprParameters &parameters) {
  const int block_size = a.block.rows;
  if (block_size < 2) {
    throw Error(
        Cause::unsupported,
        "gpucpr needs a block of 2 or more unknowns for each cell, but the block size is 1. Give the matrix its "
        "block size, or use gpuamg");
  }
  if (parameters.settings.pressure_index.value_or(0) >= block_size) {
    throw Error(Cause::argument, concat("The pressure index is ", *parameters.settings.pressure_index,
                                        ", but a block's unknowns count from 0 to ", block_size - 1));
  }
  if (parameters.weights && parameters.weights.size() != a.shape().rows) {
    throw Error(Cause::argument,
                concat("There are ", parameters.weights.size(), " weights for ", a.shape().rows, " rows"));
  }
}

}  // namespace

void CprParameters::describe(Report &report) const {
  report.add_line("pressure index: ",
                  settings.pressure_index ? concat(*settings.pressure_index) : "found from the matrix");
  pressure.describe(report);
}

// New weights come with new values, and keep the choice as those do.
void Cpr::set_parameters(const CprParameters &parameters) {
  const CprSettings &now = parameters.settings, &before = parameters_.settings;
  const bool has_other_source = now.weighting != before.weighting || !parameters.weights != !parameters_.weights;
  if (now.pressure_index != before.pressure_index || has_other_source || !(parameters.isai == parameters_.isai) ||
      !(parameters.pressure == parameters_.pressure) || !parameters.pressure.settings.reuse_aggregates) {
    forget_choices();
  }
  parameters_ = parameters;
}

void Cpr::keep_levels(int count) {
  if (count == 1) pressure_.reset();
}

void Cpr::start_choosing(const Input &) {
  pressure_.reset();
  whole_.forget_choices();
}

void Cpr::drop_spare_transfers() {
  if (pressure_) pressure_->multigrid.drop_spare_transfers();
}

std::vector<Change> Cpr::open_changes() const {
  std::vector<Change> open = smoother_changes();
  if (!parameters_.settings.weighting && !parameters_.weights) open.insert(open.begin(), Recipe::other_weights);
  if (!parameters_.settings.pressure_index && likely_pressures_.size() > 1) open.push_back(Recipe::second_pressure);
  return open;
}

bool Cpr::would_search_further(const Usage &usage) const {
  return Multilevel::would_search_further(usage) || (pressure_ && pressure_->multigrid.would_search_further(usage));
}

Matrix Cpr::blocks_for_weights(const Input &input) {
  PressureStage &stage = *pressure_;
  if (stage.weighting == Weighting::quasi_impes) return input.parts.diagonal;
  const StorageTerms storage = storage_terms(input.whole.overlapped(), *stage.index, stage.identity);
  if (!stage.weighting) {
    stage.weighting = storage.are_sound != stage.has_other_weights ? Weighting::true_impes : Weighting::quasi_impes;
  }
  return stage.weighting == Weighting::true_impes ? storage.blocks : input.parts.diagonal;
}

// `a` stores all its entries.
Obstacle Cpr::renew_weights(const Input &input, const DistributedMatrix &a) {
  PressureStage &stage = *pressure_;
  Jacobi jacobi(device_);
  const auto is_singular = [&](const Matrix &blocks) {
    return gravest_failure(input.ranks(), jacobi.set_up(blocks)).has_value();
  };
  if (!stage.index) {
    if (is_singular(a.diagonal)) return "a diagonal block is singular";
    likely_pressures_ = by_falling_diffusion(a, jacobi.inverse_diagonal());
    stage.index = likely_pressures_[stage.has_second_pressure && likely_pressures_.size() > 1 ? 1 : 0];
  }
  if (!stage.identity) stage.identity = identity_pattern(device_, a.diagonal.pattern->rows());
  const bool from_blocks = !parameters_.weights && stage.weighting != Weighting::sum;
  if (from_blocks && is_singular(blocks_for_weights(input))) return "a block that gives the weights is singular";
  const PressureTransfer transfer =
      pressure_transfer(a.diagonal, *stage.index, parameters_.weights,
                        from_blocks ? jacobi.inverse_diagonal() : Scalars(), stage.identity);
  stage.weights = transfer.weights;
  stage.correction.restriction.set_up({transfer.weights});
  stage.correction.prolongator.set_up({transfer.unit}, {Precision::fp32});
  return std::nullopt;
}

Obstacle Cpr::set_up_pressure_stage(const Input &input, const Recipe &recipe) {
  DistributedMatrix a = input.parts;
  if (a.diagonal.stored != Symmetry::general) a.diagonal = copy_on(a.diagonal.pattern->symmetrized_upper(), a.diagonal);
  if (!pressure_ || pressure_->has_other_weights != recipe.has(Recipe::other_weights) ||
      pressure_->has_second_pressure != recipe.has(Recipe::second_pressure)) {
    pressure_.emplace(device_);
    pressure_->index = parameters_.settings.pressure_index;
    pressure_->weighting = parameters_.settings.weighting;
    pressure_->has_other_weights = recipe.has(Recipe::other_weights);
    pressure_->has_second_pressure = recipe.has(Recipe::second_pressure);
  }
  PressureStage &stage = *pressure_;
  DistributedMatrix pressure;
  {
    const PhaseScope phase(Phase::decouple);
    // The matrix's values say nothing of how the user's weights have changed.
    if (parameters_.weights) deepen(Depth::transfers);
    if (depth() > Depth::smoother) {
      if (Obstacle obstacle = renew_weights(input, a)) return obstacle;
    }
    const Decoupling parts = decouple(a, *stage.index, stage.weights);
    pack_within_range(device_, stored_precision(),
                      [&](const Packing &packing) { stage.columns.set_up(parts.columns, packing); });
    pressure = parts.pressure;
  }
  AmgParameters for_pressure = parameters_.pressure;
  if (recipe.has(Recipe::double_precision)) for_pressure.isai.fix_double_precision();
  stage.multigrid.set_parameters(for_pressure);
  // In a search, the multigrid of an earlier candidate was made for these values.
  if (stage.multigrid.refresh(pressure, std::min(depth(), Depth::transfers)))
    return "the pressure matrix cannot be factored";
  deepen(*stage.multigrid.renewed());
  return std::nullopt;
}

std::variant<int, Failure> Cpr::build(const Input &input, const Recipe &recipe) {
  require_cells(input.parts.diagonal, parameters_);
  const std::optional<Failure> own = recipe.has(Recipe::gpuisai_alone)
                                         ? whole_.set_up_gpuisai(input.diagonal.matrix(), parameters_.gpuisai)
                                         : whole_.set_up_isai(input.diagonal, for_smoother(parameters_.isai, recipe));
  if (const std::optional<Failure> failure = gravest_failure(input.ranks(), own)) return *failure;
  if (recipe.most_levels == 1) return 1;
  obstacle_ = set_up_pressure_stage(input, recipe);
  if (obstacle_) return 1;
  // Without the couplings between the ranks, the step may overshoot as a Jacobi step does.
  const bool has_couplings = input.parts.halo && input.parts.off_diagonal.pattern->entries() > 0;
  damping_ = input.ranks().any(has_couplings) ? damping_for(input.whole.spectral_radius(whole_.preconditioner())) : 1;
  return 2;
}

// The residual between the stages needs only the matrix's columns for the pressure.
void Cpr::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  Preconditioner &whole = whole_.preconditioner();
  if (levels_in_use() == 1) return whole.apply(x, y, transpose);
  PressureStage &stage = *pressure_;
  Correction &correction = stage.correction;
  const auto cycle = [&](const Vector &b, const Vector &p, Transpose same) { stage.multigrid.apply(b, p, same); };
  const Vector b = correction.restricted(x, transpose);
  if (transpose == Transpose::no) {
    const Vector pressure = correction.solution_for(b, cycle, transpose), residual = stage.residual.like(device_, x);
    stage.columns.apply_add(x, -1, pressure, residual);
    whole.apply_add(Vector(), damping_, residual, y);
    correction.add_prolonged(pressure, y, transpose);
  } else {
    whole.apply_add(Vector(), damping_, x, y, transpose);
    stage.columns.apply_add(b, -1, y, b, transpose);
    correction.add_prolonged(correction.solution_for(b, cycle, transpose), y, transpose);
  }
}

Cost Cpr::cost() const {
  const Cost of_whole = whole_.preconditioner().cost();
  if (levels_in_use() == 1) return of_whole;
  return of_whole + pressure_->correction.cost() + pressure_->multigrid.cost() + pressure_->columns.cost();
}

void Cpr::describe_levels(Report &report) const {
  if (pressure_) {
    const CprSettings &settings = parameters_.settings;
    constexpr std::array weightings{"quasi_impes", "sum", "true IMPES, from the sums of the columns"};
    report.add_line("pressure: unknown ", *pressure_->index,
                    settings.pressure_index || pressure_->has_second_pressure ? "" : ", which diffuses most",
                    "; weights: ",
                    parameters_.weights ? "as given" : weightings.at(static_cast<std::size_t>(*pressure_->weighting)));
    report.add_part("gpuamg on the pressure:", report_of(pressure_->multigrid));
    if (damping_ < 1) report.add_line("gpuisai's step is damped by ", std::setprecision(2), damping_);
    report.add_figure("pressure_index", *pressure_->index);
  } else {
    report.add_line("no pressure stage", obstacle_ ? ", as " + *obstacle_ : "");
    report.add_figure("multigrid_levels", 0);
  }
  const double of_pressure = report.figures["repaired_pivots"];
  report.add_part("gpuisai on the whole system:", report_of(whole_.preconditioner()));
  report.figures["repaired_pivots"] += of_pressure;
}

}  // namespace gpupc
