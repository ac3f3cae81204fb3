// The application of the hierarchy, and its description.
#include <cmath>
#include <iomanip>

#include "precond/amg/amg.hpp"

namespace gpupc {
namespace {

const char *name_of(Symmetry symmetry) {
  if (symmetry == Symmetry::general) return "nonsymmetric";
  return symmetry == Symmetry::upper_symmetric ? "symmetric" : "Hermitian";
}

}  // namespace

void Amg::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  if (levels_in_use() == 1) return levels_.front().smoother.preconditioner().apply(x, y, transpose);
  cycle(0, x, y, symmetry_ == Symmetry::upper_symmetric ? Transpose::no : transpose);
}

// A cycle with Jacobi's smoother leaves part of the smooth error that an exact solve would take, so it pays to add more
// of it, unless the level is so rough that another smoother was unstable. A mode that all levels resolve gets all these
// factors, which must stay well under 2 together.
double Amg::correction_weight(const Level &coarse) const {
  constexpr double most_per_level = 1.2, most_in_all = 1.75;
  if (!coarse.why_jacobi || coarse.was_unstable) return 1;
  return std::min(most_per_level, std::pow(most_in_all, 1.0 / (levels_in_use() - 2)));
}

// The transposed cycle is the cycle of the transposed parts, with the prolongator and the restriction exchanged.
void Amg::cycle(int index, const Vector &b, const Vector &x, Transpose transpose) {
  Level &level = levels_[index];
  if (level.inverse) return level.inverse->apply(b, x, transpose);
  const Vector residual = level.residual.like(level.device, b);
  const auto smooth = [&](int steps) {
    for (int step = 0; step < steps; ++step) {
      level.matrix->apply_add(b, -1, x, residual, transpose);
      level.smoother.step(x, residual, x, transpose);
    }
  };

  level.smoother.step(Vector(), b, x, transpose);
  smooth(parameters_.settings.smoothing_steps - 1);
  if (index + 1 < levels_in_use()) {
    const auto coarser_cycle = [&](const Vector &coarse_b, const Vector &coarse_x, Transpose same) {
      cycle(index + 1, coarse_b, coarse_x, same);
    };
    level.matrix->apply_add(b, -1, x, residual, transpose);
    Correction &correction = levels_[index + 1].correction;
    correction.weight = index + 2 < levels_in_use() ? correction_weight(levels_[index + 1]) : 1;
    correction.apply(residual, coarser_cycle, x, transpose);
  }
  smooth(parameters_.settings.smoothing_steps);
}

Cost Amg::cost() const {
  if (levels_in_use() == 1) return levels_.front().smoother.preconditioner().cost();
  Cost total;
  const int steps = 2 * parameters_.settings.smoothing_steps;
  for (int index = 0; index < levels_in_use(); ++index) {
    const Level &level = levels_[index];
    if (index > 0) total += level.correction.cost();
    if (level.inverse) {
      total += level.inverse->cost();
    } else {
      const int residuals = index + 1 == levels_in_use() ? steps - 1 : steps;
      total += steps * level.smoother.preconditioner().cost() + residuals * level.matrix->cost();
    }
  }
  return total;
}

int Amg::Level::repaired_pivots() const {
  const double of_smoother = inverse ? 0 : report_of(smoother.preconditioner()).figures["repaired_pivots"];
  return DeviceStatus::count(repairs->read()[0]) + static_cast<int>(of_smoother);
}

void Amg::describe_traffic(Report &report) const {
  const auto add_row = [&](const auto &index, const auto &...cells) {
    report.add_line(std::setw(5), index, concat(std::setw(11), cells)...);
  };
  report.add_line(
      "the most that a rank exchanges in one product with a level's matrix, and in one transfer from above:");
  add_row("level", "ranks", "messages", "bytes", "messages", "bytes");
  for (int index = 0; index < levels_built(); ++index) {
    const Level &level = levels_[index];
    const Traffic product = *level.of_product, transfer = level.of_transfer.value_or(Traffic());
    add_row(index, level.ranks_with_rows, product.messages, product.bytes, transfer.messages, transfer.bytes);
    report.add_figure(concat("level_", index, "_ranks"), level.ranks_with_rows);
  }
}

void Amg::describe_levels(Report &report) const {
  const Level &finest = levels_.front();
  std::size_t finest_bytes = device_.bytes_held();
  double rows = 0, entries = 0;
  for (const Level &level : levels_) {
    if (&level != &finest) finest_bytes -= level.device.bytes_held();
    rows += static_cast<double>(level.total_rows);
    entries += static_cast<double>(level.total_entries);
  }

  const auto add_row = [&](const auto &index, const auto &size, const auto &block, const auto &count,
                           const auto &megabytes, const auto &smoother) {
    report.add_line(std::setw(5), index, std::setw(11), size, std::setw(7), block, std::setw(12), count, std::fixed,
                    std::setprecision(3), std::setw(11), megabytes, "  ", smoother);
  };
  int coarse_repairs = 0;
  add_row("level", "rows", "block", "entries", "memory MB", "smoother");
  for (int index = 0; index < levels_built(); ++index) {
    const Level &level = levels_[index];
    std::string smoother = level.inverse ? "dense inverse" : level.smoother.name();
    if (level.why_jacobi) smoother += " (" + *level.why_jacobi + ")";
    if (levels_built() > 1 && level.smoother.damping() < 1) {
      smoother += concat(", damped by ", std::setprecision(2), level.smoother.damping());
    }
    if (const auto remark = level.coarsening ? level.coarsening->remark() : std::nullopt) smoother += "; " + *remark;
    const int repairs = index == 0 ? 0 : level.repaired_pivots();
    if (repairs > 0) smoother += concat("; zero pivots repaired: ", repairs);
    coarse_repairs += repairs;
    const std::size_t bytes = index == 0 ? finest_bytes : level.device.bytes_held();
    add_row(index, level.total_rows, level.block_size, level.total_entries, 1e-6 * static_cast<double>(bytes),
            smoother);
    report.add_figure(concat("level_", index, "_rows"), level.total_rows);
  }
  if (obstacle_) report.add_line("no coarser level, as ", *obstacle_);
  if (finest.of_product) describe_traffic(report);

  const double grid_complexity = finest.total_rows > 0 ? rows / static_cast<double>(finest.total_rows) : 1;
  const double operator_complexity = finest.total_entries > 0 ? entries / static_cast<double>(finest.total_entries) : 1;
  report.add_line(std::setprecision(3), "grid complexity ", grid_complexity, ", operator complexity ",
                  operator_complexity);
  const Vector &modes = parameters_.near_null_space;
  report.add_line(name_of(symmetry_), " matrix; near null space: ",
                  modes ? concat("dimension ", modes.right_hand_sides()) : "the constants", "; ",
                  name_of(stored_precision()), " precision");
  report.add_figure("multigrid_levels", levels_built());
  report.add_figure("grid_complexity", grid_complexity);
  report.add_figure("operator_complexity", operator_complexity);
  report.add_part("smoother of level 0:", report_of(finest.smoother.preconditioner()));
  report.figures["repaired_pivots"] += coarse_repairs;
}

}  // namespace gpupc
