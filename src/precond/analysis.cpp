#include "precond/analysis.hpp"

#include <array>

#include "opencl/error.hpp"
#include "opencl/phase.hpp"
#include "sparse/reach.hpp"

namespace gpupc {
namespace {

// Values as computed and as applied, and the column by rows, by columns and as applied.
std::size_t bytes_per_entry(const Variant &variant) { return 2 * variant.block_bytes() + 3 * sizeof(int); }

std::shared_ptr<const SharedPattern> share(const Device &device, Pattern pattern) {
  return std::make_shared<const SharedPattern>(device, std::move(pattern));
}

// The pattern with every entry's twin. `storage` holds it if it is not the pattern itself.
PatternView graph_of(PatternView pattern, bool symmetric, Pattern &storage) {
  if (symmetric) return pattern;
  storage = united(pattern, transposed(pattern).view());
  return storage.view();
}

// The strict lower and upper triangles, numbered by level.
std::array<std::shared_ptr<const SharedPattern>, 2> split(const Analysis &analysis, const DevicePattern &pattern) {
  const Device &device = analysis.device;
  const int rows = analysis.rows();
  const std::size_t length_bytes = sizeof(int) * rows;
  std::array<DevicePattern, 2> made;
  for (DevicePattern &triangle : made) triangle.start = device.allocate(sizeof(int) + length_bytes);
  analysis.setup_kernel("count_triangles")(rows, rows, pattern.arguments(), analysis.rank, made[0].start,
                                           made[1].start);
  std::array<std::shared_ptr<const SharedPattern>, 2> triangles;
  for (std::size_t k = 0; k < made.size(); ++k) {
    Indices start = filled_indices(rows + 1, 0);
    device.read(made[k].start, start.data() + 1, length_bytes, sizeof(int));
    made[k].column = device.allocate(sizeof(int) * sum_lengths(start));
    device.write(made[k].start, start.data(), made[k].start.bytes());
    triangles[k] = std::make_shared<const SharedPattern>(device, std::move(start), made[k]);
  }
  analysis.setup_kernel("fill_triangles")(rows, rows, pattern.arguments(), analysis.rank, made[0].arguments(),
                                          made[1].arguments());
  return triangles;
}

}  // namespace

TrianglePattern TrianglePattern::of(const Device &device, Pattern lower) {
  auto columns = share(device, transposed(lower.view()));
  return {share(device, std::move(lower)), std::move(columns)};
}

std::int64_t entry_limit(const Device &device, const Variant &variant) {
  return static_cast<std::int64_t>(std::min({std::size_t{INT_MAX}, device.bytes_free() / bytes_per_entry(variant),
                                             2 * (device.traits().largest_buffer / variant.block_bytes())}));
}

void refuse_pattern(const std::string &what, std::int64_t entries, const Device &device, const Variant &variant) {
  throw Error(Cause::too_large,
              text(what, " needs about ", entries, " entries or more (", entries * bytes_per_entry(variant) >> 20,
                   " MiB), but the limit is ", entry_limit(device, variant), " entries, with ",
                   device.bytes_free() >> 20, " MiB free on the device. Lower it, or use more ranks and GPUs"));
}

Analysis::Analysis(Device own_device, Variant own_variant, PatternView pattern, DevicePattern on_device, bool symmetric,
                   const Settings &settings, Indices given)
    : device(std::move(own_device)), variant(own_variant), sequence(std::move(given)) {
  const PhaseScope phase(Phase::analysis);
  Pattern own_pattern, graph;
  if (settings.cholesky && !symmetric) {
    own_pattern = mirrored(pattern);
    pattern = own_pattern.view(), on_device = {};
    symmetric = true;
  }
  const bool coloured = settings.order == Order::multicolour;
  if (coloured) levels = colour(graph_of(pattern, symmetric, graph));
  if (settings.fill > 0) {
    if (coloured) sequence = std::move(levels.order);
    Grown filled =
        with_fill(pattern, symmetric, inverse_permutation(sequence), settings.fill, entry_limit(device, variant));
    if (!filled.pattern) refuse_pattern(text("The fill level ", settings.fill), filled.entries, device, variant);
    own_pattern = std::move(*filled.pattern);
    pattern = own_pattern.view(), on_device = {};
  }
  if (settings.fill > 0 || !coloured) {
    levels = schedule(graph_of(pattern, symmetric, graph), sequence);
  } else if (settings.tile > 0) {
    sequence = levels.order;
  }

  order = device.upload(levels.order);
  rank = device.upload(levels.rank);
  level_start = device.upload(levels.start);
  const auto [lower, upper] = split(*this, on_device.start ? on_device : upload_pattern(device, pattern));
  factors.lower = {lower, symmetric ? upper : share(device, transposed(lower->view()))};
  factors.upper = {symmetric ? lower : share(device, transposed(upper->view())), upper};
}

std::vector<Stage> Analysis::stages(int lanes) const {
  // A launch costs about as much as two passes of a GPU's work-group, or a CPU thread's pass over this many items.
  const std::int64_t widest = device.traits().gpu ? 2 * device.traits().group_size : 2048;
  std::vector<Stage> plan;
  for (int level = 0; level < levels.count(); ++level) {
    const bool narrow = std::int64_t{lanes} * (levels.start[level + 1] - levels.start[level]) <= widest;
    if (narrow && !plan.empty() && plan.back().narrow) {
      ++plan.back().end_level;
    } else {
      plan.push_back({level, level + 1, narrow});
    }
  }
  return plan;
}

Grid Analysis::grid(const Kernel &kernel, const Stage &stage, int lanes) const {
  if (stage.narrow) return {1, device.traits().gpu ? kernel.group_size() : lanes};
  return kernel.cover(static_cast<std::size_t>(lanes) *
                      (levels.start[stage.end_level] - levels.start[stage.first_level]));
}

}  // namespace gpupc
