#include "precond/cpr.hpp"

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

// New weights come with new values, and are judged as those are.
void Cpr::set_parameters(const CprParameters &parameters) {
  const CprSettings &now = parameters.settings, &before = parameters_.settings;
  if (now.pressure_index != before.pressure_index || now.weighting != before.weighting ||
      !(parameters.isai == parameters_.isai) || !(parameters.pressure == parameters_.pressure) ||
      !parameters.pressure.settings.reuse_aggregates) {
    forget_choice();
  }
  parameters_ = parameters;
}

void Cpr::keep_levels(int count) {
  if (count == 1) pressure_.reset();
}

std::optional<std::string> Cpr::set_up_pressure_stage(DistributedMatrix a) {
  if (a.diagonal.stored != Symmetry::general) a.diagonal = copy_on(a.diagonal.pattern->symmetrized_upper(), a.diagonal);
  if (!pressure_) pressure_.emplace(device_);
  PressureStage &stage = *pressure_;
  DistributedMatrix pressure;
  {
    const PhaseScope phase(Phase::decouple);
    if (!stage.index) stage.index = parameters_.settings.pressure_index;
    const bool quasi_impes = !parameters_.weights && parameters_.settings.weighting == Weighting::quasi_impes;
    Jacobi jacobi(device_);
    if ((quasi_impes || !stage.index) && on_any_rank(*ranks_of(a.halo), jacobi.set_up(a.diagonal))) {
      return "a diagonal block is singular";
    }
    if (!stage.index) stage.index = find_pressure(a, jacobi.inverse_diagonal());
    if (!stage.identity) stage.identity = identity_pattern(device_, a.diagonal.pattern->rows());
    const Decoupling parts = decouple(a, *stage.index, parameters_.weights,
                                      quasi_impes ? jacobi.inverse_diagonal() : Scalars(), stage.identity);
    stage.weights.set_up(parts.weights);
    stage.unit.set_up(parts.unit, {Precision::fp32});
    pack_within_range(device_, stored_precision(),
                      [&](const Packing &packing) { stage.columns.set_up(parts.columns, packing); });
    pressure = parts.pressure;
  }
  stage.multigrid.set_parameters(parameters_.pressure);
  if (stage.multigrid.set_up(pressure)) return "the pressure matrix cannot be factored";
  return std::nullopt;
}

std::optional<Failure> Cpr::build(const Input &input, const Recipe &recipe) {
  require_cells(input.parts.diagonal, parameters_);
  block_size_ = input.parts.diagonal.block.rows;
  whole_.set_parameters(with_care(parameters_.isai, recipe.care));
  if (const std::optional<Failure> failure = on_any_rank(input.ranks(), whole_.set_up(input.diagonal))) return failure;
  if (recipe.most_levels > 1) obstacle_ = set_up_pressure_stage(input.parts);
  if (recipe.most_levels == 1 || obstacle_) pressure_.reset();
  // Without the couplings between the ranks, the step may overshoot as a Jacobi step does.
  const bool has_couplings = input.parts.halo && input.parts.off_diagonal.pattern->entries() > 0;
  const bool may_overshoot = pressure_ && input.ranks().any(has_couplings);
  damping_ = may_overshoot ? damping_for(input.whole.spectral_radius(whole_)) : 1;
  return std::nullopt;
}

void Cpr::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  if (levels_in_use() == 1) return whole_.apply(x, y, transpose);
  PressureStage &stage = *pressure_;
  const Vector b = stage.right_side.get(device_, x.field(), x.size() / block_size_, x.right_hand_sides());
  const Vector pressure = stage.solution.like(device_, b);
  if (transpose == Transpose::no) {
    const Vector residual = stage.residual.like(device_, x);
    stage.weights.apply(x, b);
    stage.multigrid.apply(b, pressure);
    stage.columns.apply_add(x, -1, pressure, residual);
    whole_.apply_add(Vector(), damping_, residual, y);
    stage.unit.apply_add(y, 1, pressure, y);
  } else {
    whole_.apply_add(Vector(), damping_, x, y, transpose);
    stage.unit.apply(x, b, transpose);
    stage.columns.apply_add(b, -1, y, b, transpose);
    stage.multigrid.apply(b, pressure, transpose);
    stage.weights.apply_add(y, 1, pressure, y, transpose);
  }
}

Cost Cpr::cost() const {
  if (!pressure_) return whole_.cost();
  return whole_.cost() + pressure_->weights.cost() + pressure_->multigrid.cost() + pressure_->columns.cost() +
         pressure_->unit.cost();
}

void Cpr::describe_levels(Report &report) const {
  if (pressure_) {
    const CprSettings &settings = parameters_.settings;
    const char *weighting = settings.weighting == Weighting::sum ? "sum" : "quasi_impes";
    report.add_line("pressure: unknown ", *pressure_->index, settings.pressure_index ? "" : ", which diffuses most",
                    "; weights: ", parameters_.weights ? "as given" : weighting);
    report.add_part("gpuamg on the pressure:", report_of(pressure_->multigrid));
    if (damping_ < 1) report.add_line("gpuisai's step is damped by ", std::setprecision(2), damping_);
    report.add_figure("pressure_index", *pressure_->index);
  } else {
    report.add_line("no pressure stage", obstacle_ ? ", as " + *obstacle_ : "");
    report.add_figure("multigrid_levels", 0);
  }
  report.add_part("gpuisai on the whole system:", report_of(whole_));
}

}  // namespace gpupc
