#include "precond/ilu/level_solver.hpp"

#include "base/phase.hpp"
#include "device/tuning.hpp"
#include "precond/ilu/level_solver.h"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/ilu/level_solver";

}  // namespace

Kernel &LevelSolver::levels_kernel(int right_hand_sides) const {
  return device_.kernel(kernel_file, config_.with_right_hand_sides(right_hand_sides), "solve_levels");
}

Kernel &LevelSolver::sync_free_kernel(int right_hand_sides) const {
  return device_.kernel(kernel_file, config_.with_right_hand_sides(right_hand_sides), "solve_sync_free");
}

LevelSolver::Plan LevelSolver::make_plan(const TriangularSystem &system) const {
  const DeviceTraits &traits = device_.traits();
  const LevelOrder &order = *system.order;
  const int block_size = config_.block.rows;
  const auto group_size = static_cast<int>(
      std::min({std::size_t{SYNC_FREE_GROUP}, levels_kernel(1).group_size(), sync_free_kernel(1).group_size()}));

  const PhaseScope phase(Phase::analysis);
  const TrianglePatterns patterns = system.factors.patterns();
  Plan plan{system.order, {patterns.lower, 1}, {patterns.upper_transposed->transposed(), -1}};
  const double mean_length = 0.5 * static_cast<double>(patterns.entries()) / std::max(order.rows(), 1);
  if (traits.gpu) plan.lanes_per_row = lanes_for_row(mean_length, block_size, group_size);
  plan.stages = plan_stages(order, traits, plan.lanes_per_row);

  const bool may_wait = traits.forward_progress && order.level_count() <= most_levels_per_launch(traits);
  if (!may_wait || plan.stages.size() <= tuning::most_launches_by_level) return plan;
  plan.launches = Launches::sync_free;
  plan.sync_free_group_size = group_size;
  for (Triangle *triangle : {&plan.lower, &plan.upper}) {
    triangle->chunks = device_.upload(plan_chunks(triangle->by_rows->row_offsets(), order, block_size, group_size));
  }
  plan.gave_up = device_.upload(std::vector<int>{0});
  return plan;
}

void LevelSolver::pack_rows(Triangle &triangle, const Matrix &source, Transpose transpose,
                            const DiagonalBlocks &diagonal, const Buffer<int> &status) {
  const Pattern &pattern = *triangle.by_rows;
  device_.reserve_blocks(triangle.values, config_, pattern.entries());
  Kernel &kernel = device_.kernel(kernel_file, config_, "pack_rows");
  kernel.launch(kernel.cover(pattern.rows()), pattern.rows(), pattern.on_device().arguments(),
                source.arguments(transpose), diagonal.blocks, diagonal.transpose == Transpose::yes, triangle.values,
                diagonal_, status);
}

void LevelSolver::set_up(const TriangularSystem &system, const Packing &packing) {
  config_ = system.factors.lower.config().stored_in(packing.precision);
  const Matrix &lower = system.factors.lower, &upper_transposed = system.factors.upper_transposed();
  if (!plan_ || plan_->order != system.order || plan_->lower.by_rows != lower.pattern ||
      plan_->upper.by_rows != upper_transposed.pattern->transposed()) {
    plan_.reset();
    sync_free_solves_.clear();
    plan_ = make_plan(system);
  }
  const PhaseScope phase(Phase::pack);
  device_.reserve_blocks(diagonal_, config_, system.order->rows());
  pack_rows(plan_->lower, lower, Transpose::no, {}, packing.status);
  pack_rows(plan_->upper, upper_transposed, Transpose::yes, system.inverse_diagonal, packing.status);
}

// For SOLVE_PARAMETERS.
auto LevelSolver::arguments_of(const Substitution &substitution) const {
  const Triangle &triangle = *substitution.triangle;
  return std::make_tuple(triangle.by_rows->on_device().arguments(), triangle.values, substitution.diagonal,
                         substitution.u.size(), substitution.b_order, substitution.b.values(), substitution.u.values(),
                         plan_->order->numbering->device_order, substitution.y.values());
}

void LevelSolver::solve_levels(const Substitution &substitution, const Stage &stage,
                               const Buffer<int> &only_if_set) const {
  const int direction = substitution.triangle->direction, lanes = plan_->lanes_per_row;
  const int starting_level = direction > 0 ? stage.first_level : stage.end_level - 1;
  Kernel &kernel = levels_kernel(substitution.u.right_hand_sides());
  kernel.launch(grid_for(stage, *plan_->order, device_.traits(), kernel, lanes), arguments_of(substitution), lanes,
                plan_->order->device_level_start, starting_level, stage.end_level - stage.first_level, direction,
                only_if_set);
}

void LevelSolver::mark_pending(const Vector &u) const {
  const auto words = static_cast<cl_long>(u.bytes() * u.right_hand_sides() / sizeof(cl_ulong));
  Kernel &kernel = device_.kernel(kernel_file, config_.with_right_hand_sides(u.right_hand_sides()), "mark_pending");
  kernel.launch(kernel.cover(words), words, u.values());
}

void LevelSolver::solve_sync_free(const Substitution &substitution) const {
  const Triangle &triangle = *substitution.triangle;
  const int right_hand_sides = substitution.u.right_hand_sides();
  Kernel &kernel = sync_free_kernel(right_hand_sides);
  const std::size_t chunks = triangle.chunks.size() - 1;
  const std::size_t groups =
      resident_groups(device_.traits(), config_.with_right_hand_sides(right_hand_sides), kernel.local_bytes());
  kernel.launch({std::min(chunks, groups), static_cast<std::size_t>(plan_->sync_free_group_size)},
                arguments_of(substitution), triangle.chunks, static_cast<int>(chunks), triangle.direction,
                plan_->gave_up);
}

bool LevelSolver::has_given_up() const { return device_.download<int>(plan_->gave_up)[0] != 0; }

void LevelSolver::substitute(const Substitution &substitution) {
  if (plan_->launches != Launches::sync_free) {
    const std::vector<Stage> &stages = plan_->stages;
    const bool forward = substitution.triangle->direction > 0;
    for (std::size_t k = 0; k < stages.size(); ++k)
      solve_levels(substitution, stages[forward ? k : stages.size() - 1 - k]);
    return;
  }
  mark_pending(substitution.u);
  solve_sync_free(substitution);
  // If that gave up, one work-group repeats it. This keeps the result right without a wait for the host, but it is
  // slow, so the host looks after the first solves of each kernel and then now and again.
  solve_levels(substitution, {0, plan_->order->level_count(), /*single_group=*/true}, plan_->gave_up);
  constexpr unsigned first_solves = 2, solves_between_looks = 64;
  const unsigned done = ++sync_free_solves_[substitution.u.right_hand_sides()];
  if ((done <= first_solves || done % solves_between_looks == 0) && has_given_up()) {
    plan_->launches = Launches::by_level_after_giving_way;
  }
}

void LevelSolver::solve(Part part, const Vector &x, const Vector &y) {
  Substitution first{part == Part::upper ? &plan_->upper : &plan_->lower, {}, x, {}, {}, {}};
  first.b_order = plan_->order->numbering->device_order;
  first.u = lower_result_.like(device_, x);
  if (part != Part::whole) first.y = y;
  substitute(first);
  if (part != Part::whole) return;

  Substitution second{&plan_->upper, diagonal_, first.u, {}, {}, y};
  second.u = upper_result_.like(device_, x);
  substitute(second);
}

Cost LevelSolver::cost() const {
  const std::size_t rows = plan_->order->rows();
  constexpr std::size_t vector_passes = 5, order_passes = 2;
  Cost total{0, diagonal_.bytes() + rows * (order_passes * sizeof(int) + vector_passes * config_.row_bytes())};
  std::size_t blocks = rows;
  for (const Triangle *triangle : {&plan_->lower, &plan_->upper}) {
    const DevicePattern &pattern = triangle->by_rows->on_device();
    total.bytes += triangle->values.bytes() + pattern.start.bytes() + pattern.column.bytes();
    ++total.launches;
    total.levels += plan_->order->level_count();
    blocks += triangle->by_rows->entries();
  }
  total.flops = 2.0 * static_cast<double>(blocks * config_.block.scalars());
  return total;
}

void LevelSolver::describe(Report &report) const {
  const bool gave_way = plan_->launches != Launches::by_level && has_given_up();
  const bool one_launch = plan_->launches == Launches::sync_free && !gave_way;
  report.add_figure("one_launch", one_launch);
  report.add_figure("one_launch_gave_way", gave_way);
  if (one_launch) return report.add_line("triangular solves: all levels in one launch");
  report.add_line("triangular solves: by level, in ", plan_->stages.size(),
                  plan_->stages.size() == 1 ? " launch" : " launches",
                  gave_way ? "; the one-launch solve gave way, as its work-groups did not all run at once" : "");
}

}  // namespace gpupc
