#include "precond/ilu/symbolic.hpp"

#include "base/phase.hpp"
#include "linalg/reach.hpp"
#include "precond/ilu/entry_limit.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/ilu/symbolic";

// A square pattern with every entry's twin, as colouring and level sets need it.
class Graph {
 public:
  explicit Graph(const Pattern &pattern) : view_(pattern.on_host()) {
    if (pattern.fingerprint().symmetric()) return;
    with_twins_ = pattern_union(view_, transposed(view_).view());
    view_ = with_twins_->view();
  }
  Graph(const Graph &) = delete;
  Graph &operator=(const Graph &) = delete;

  PatternView view() const { return view_; }

 private:
  PatternView view_;
  std::optional<HostPattern> with_twins_;
};

SharedPattern add_fill(const Pattern &pattern, const Indices &order, int fill_level, const KernelConfig &config) {
  const Device &device = pattern.device();
  BoundedPattern filled =
      with_fill(pattern.on_host(), inverse_permutation(order), fill_level, entry_limit(device, config));
  if (!filled.pattern) refuse_pattern(concat("The fill level ", fill_level), filled.entries, device, config);
  return Pattern::upload(device, std::move(*filled.pattern));
}

void count_triangles(const Pattern &pattern, const Permutation &numbering, const Buffer<int> &lower_start,
                     const Buffer<int> &upper_start) {
  Kernel &kernel = pattern.device().kernel(kernel_file, {}, "count_triangles");
  kernel.launch(kernel.cover(pattern.rows()), pattern.rows(), pattern.on_device().arguments(),
                numbering.device_inverse_order, lower_start, upper_start);
}

void fill_triangles(const Pattern &pattern, const Permutation &numbering, const DevicePattern &lower,
                    const DevicePattern &upper) {
  Kernel &kernel = pattern.device().kernel(kernel_file, {}, "fill_triangles");
  kernel.launch(kernel.cover(pattern.rows()), pattern.rows(), pattern.on_device().arguments(),
                numbering.device_inverse_order, lower.arguments(), upper.arguments());
}

// Turns the row lengths in start[1...] into offsets, on both sides, and allocates the columns.
HostPattern allocate_rows(const Device &device, int rows, DevicePattern &triangle) {
  HostPattern offsets_only(0, rows);
  offsets_only.start = filled_indices(rows + 1, 0);
  device.read(triangle.start, offsets_only.start.data() + 1, sizeof(int) * rows, sizeof(int));
  triangle.column = device.allocate<int>(sum_lengths(offsets_only.start));
  device.write(triangle.start, offsets_only.start.data(), triangle.start.bytes());
  return offsets_only;
}

// The strict triangles of a pattern, renumbered.
TrianglePatterns split(const Pattern &pattern, const Permutation &numbering) {
  const Device &device = pattern.device();
  const int rows = pattern.rows();
  DevicePattern lower{device.allocate<int>(rows + std::size_t{1}), {}};
  DevicePattern upper{device.allocate<int>(rows + std::size_t{1}), {}};
  count_triangles(pattern, numbering, lower.start, upper.start);
  HostPattern lower_offsets = allocate_rows(device, rows, lower), upper_offsets = allocate_rows(device, rows, upper);
  fill_triangles(pattern, numbering, lower, upper);

  const auto upper_by_rows = std::make_shared<const Pattern>(device, std::move(upper_offsets), upper);
  if (pattern.fingerprint().symmetric()) {
    const auto both = std::make_shared<const Pattern>(device, std::move(lower_offsets), lower, upper_by_rows);
    return {both, both};
  }
  return {std::make_shared<const Pattern>(device, std::move(lower_offsets), lower),
          Pattern::upload(device, transposed(upper_by_rows->on_host()), upper_by_rows)};
}

}  // namespace

const SharedPattern &pattern_as_read(const Matrix &a) {
  const bool lacks_twins = a.stored != Symmetry::general && !a.pattern->fingerprint().symmetric();
  return lacks_twins ? a.pattern->symmetrized_upper() : a.pattern;
}

Indices elimination_order(const Pattern &pattern, const Ordering &ordering, int block_size) {
  switch (ordering.kind) {
    case Ordering::Kind::multicolour: return colour(Graph(pattern).view()).order;
    case Ordering::Kind::custom: return ordering.custom_order(block_size);
    case Ordering::Kind::natural: break;
  }
  return {};
}

FactorPattern split_by_levels(const Pattern &filled, Indices order) {
  LevelSets levels = level_sets(Graph(filled).view(), order);
  const auto by_level = LevelOrder::of_levels(filled.device(), std::move(levels), std::move(order));
  return {by_level, split(filled, *by_level->numbering)};
}

FactorPattern analyse(const Matrix &a, const FactorizerParameters &parameters) {
  const PhaseScope phase(Phase::analysis);
  const SharedPattern &unfilled = pattern_as_read(a);
  if (parameters.ordering.kind == Ordering::Kind::multicolour && parameters.fill_level == 0) {
    const auto by_colour = LevelOrder::of_colours(a.device(), colour(Graph(*unfilled).view()));
    return {by_colour, split(*unfilled, *by_colour->numbering)};
  }
  Indices order = elimination_order(*unfilled, parameters.ordering, a.block.rows);
  const SharedPattern filled =
      parameters.fill_level > 0 ? add_fill(*unfilled, order, parameters.fill_level, a.config()) : unfilled;
  return split_by_levels(*filled, std::move(order));
}

Factors allocate_factors(const FactorPattern &pattern, const Matrix &a) {
  const auto allocate = [&](const SharedPattern &triangle) {
    return Matrix::allocate(triangle, a.block, a.values.field());
  };
  Factors factors{pattern.order, {allocate(pattern.triangles.lower), std::nullopt}, {}, {}};
  if (a.stored != Symmetry::upper_symmetric) {
    factors.triangles.distinct_upper_transposed = allocate(pattern.triangles.upper_transposed);
  }
  factors.allocate_diagonals();
  return factors;
}

}  // namespace gpupc
