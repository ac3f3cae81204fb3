#include "precond/exact_solver.hpp"

#include "opencl/phase.hpp"

namespace gpupc {

ExactSolver::ExactSolver(const Analysis &analysis, const Operands &operands)
    : analysis_(analysis),
      variant_(analysis.variant),
      lower_{operands.factors.lower.pattern.rows, 1, {}, {}},
      upper_{operands.factors.upper.pattern.columns, -1, {}, {}},
      scratch_(analysis) {
  const DeviceTraits &traits = analysis.device.traits();
  const auto group_size = [&](std::string_view name) {
    return analysis.device.kernel(Program::apply, variant_, name).group_size();
  };
  // Small groups wait for few rows at their barrier.
  chunk_items_ = std::min({std::size_t{32}, group_size("substitute_levels"), group_size("substitute_waiting")});
  const PhaseScope phase(Phase::analysis);
  if (traits.gpu)
    lanes_ = lanes_for(0.5 * static_cast<double>(analysis.factors.entries()) / std::max(analysis.rows(), 1));
  stages_ = analysis.stages(lanes_);
  constexpr std::size_t few_launches = 16;
  if (!traits.groups_progress || stages_.size() <= few_launches) return;
  plan_chunks(lower_);
  plan_chunks(upper_);
  gave_up_ = analysis.device.upload(std::vector<int>{0});
}

int ExactSolver::lanes_for(double length) const {
  const int entries_held = variant_.block_size == 1 ? 4 : 1;  // as HELD in kernels/substitution.cl
  return ceil_power_of_two(length / entries_held, static_cast<int>(chunk_items_));
}

// A chunk takes rows for as long as each can have the lanes that its longest needs.
void ExactSolver::plan_chunks(Half &half) const {
  const std::vector<int> &level_start = analysis_.levels.start;
  const PatternView pattern = half.pattern->outline();
  const int parts = part_count(pattern.rows, rows_per_thread), items = static_cast<int>(chunk_items_);
  std::vector<std::vector<cl_int2>> found(parts);
  for_each_part(parts, pattern.rows, [&](int part, int begin, int end) {
    std::vector<cl_int2> own;
    for (int row = begin; row < end;) {
      const int first = row, last = std::min(end, *std::upper_bound(level_start.begin(), level_start.end(), row));
      int lanes = 1;
      for (int longest = 0; row < last; ++row) {
        const int needed = pattern.length(row) > longest ? lanes_for(longest = pattern.length(row)) : lanes;
        if (needed * (row - first + 1) > items) break;
        lanes = needed;
      }
      own.push_back({{first, lanes}});
    }
    found[part] = std::move(own);
  });
  std::vector<cl_int2> chunks;
  for (const auto &own : found) chunks.insert(chunks.end(), own.begin(), own.end());
  half.chunk_count = static_cast<int>(chunks.size());
  chunks.push_back({{pattern.rows, 1}});
  half.chunks = analysis_.device.upload(chunks);
}

void ExactSolver::load(const Operands &operands, bool single, const Buffer &report) {
  variant_.single = single;
  const auto pack = [&](Half &half, const CsrMatrix &source, const Diagonal &diagonal) {
    analysis_.device.reserve(half.values, variant_.stored_block_bytes() * half.pattern->outline().entries());
    analysis_.setup_kernel("pack_rows")(analysis_.rows(), analysis_.rows(), half.pattern->device.arguments(),
                                        source.arguments(), diagonal.blocks, diagonal.transposed, single, half.values,
                                        diagonal_, report);
  };
  analysis_.device.reserve(diagonal_, variant_.stored_block_bytes() * analysis_.rows());
  pack(lower_, operands.factors.lower.matrix(), {});
  pack(upper_, operands.factors.upper.transposed_matrix(), operands.inverse_diagonal);
}

void ExactSolver::solve(const Half &half, const Vectors &vectors, int columns) {
  const Device &device = analysis_.device;
  const Variant variant = variant_.with_columns(columns);
  const int length = analysis_.rows() * variant.block_size;
  const auto system =
      std::tuple_cat(half.pattern->device.arguments(), std::tie(half.values, vectors.diagonal, length, vectors.b_order,
                                                                vectors.b, vectors.u, analysis_.order, vectors.y));
  Kernel &by_level = device.kernel(Program::apply, variant, "substitute_levels");
  const auto run = [&](const Stage &stage, const Buffer &needed) {
    by_level(analysis_.grid(by_level, stage, lanes_), system, lanes_, analysis_.level_start,
             half.step > 0 ? stage.first_level : stage.end_level - 1, stage.end_level - stage.first_level, half.step,
             needed);
  };
  if (!gave_up_) {
    const std::size_t last = stages_.size() - 1;
    for (std::size_t k = 0; k < stages_.size(); ++k) run(stages_[half.step > 0 ? k : last - k], {});
    return;
  }

  const auto words = static_cast<cl_long>(variant.vector_bytes(analysis_.rows()) / sizeof(cl_ulong));
  device.kernel(Program::apply, variant, "mark_pending")(words, words, vectors.u);
  // All groups must be on the device at once.
  const int per_unit = columns > 1 || variant.block_size > 4 ? 8 : 12;
  const auto groups = static_cast<std::size_t>(std::min(half.chunk_count, per_unit * device.traits().compute_units));
  device.kernel(Program::apply, variant, "substitute_waiting")(Grid{groups, chunk_items_}, system, half.chunks,
                                                               half.chunk_count, half.step, gave_up_);
  run({0, analysis_.levels.count(), true}, gave_up_);
  // That repair keeps the result right without a wait for the host, but it is slow, so the host looks now and then.
  if (solves_++ % 64 == 0 && device.download<int>(gave_up_, 1)[0] != 0) gave_up_ = {};
}

void ExactSolver::apply(Part part, const Buffer &x, const Buffer &y, int columns) {
  const Buffer &first = scratch_(0, columns);
  if (part != Part::whole) {
    return solve(part == Part::lower ? lower_ : upper_, {{}, analysis_.order, x, first, y}, columns);
  }
  solve(lower_, {{}, analysis_.order, x, first, {}}, columns);
  solve(upper_, {diagonal_, {}, first, scratch_(1, columns), y}, columns);
}

double ExactSolver::flops() const {
  return 2.0 * variant_.block_size * variant_.block_size *
         static_cast<double>(analysis_.factors.entries() + analysis_.rows());
}

std::size_t ExactSolver::bytes_moved() const {
  std::size_t total = diagonal_.bytes() + 2 * analysis_.order.bytes() + 5 * variant_.vector_bytes(analysis_.rows());
  for (const Half *half : {&lower_, &upper_}) {
    total += half->values.bytes() + half->pattern->device.start.bytes() + half->pattern->device.column.bytes();
  }
  return total;
}

}  // namespace gpupc
