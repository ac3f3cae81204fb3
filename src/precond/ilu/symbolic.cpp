#include "precond/ilu/symbolic.hpp"

#include "base/phase.hpp"
#include "device/scan.hpp"
#include "device/tuning.hpp"
#include "linalg/parallel/items.hpp"
#include "linalg/pattern_product.hpp"
#include "linalg/reach.hpp"
#include "precond/ilu/entry_limit.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/ilu/symbolic";

// A square pattern with every entry's twin, as colouring and level sets need it.
class Graph {
 public:
  explicit Graph(const Pattern &pattern) : view_(pattern.on_host()) {
    if (pattern.fingerprint().symmetric) return;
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
  const Twins twins = pattern.fingerprint().symmetric ? Twins::all_stored : Twins::some_missing;
  BoundedPattern filled =
      with_fill(pattern.on_host(), twins, inverse_permutation(order), fill_level, entry_limit(device, config));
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

// The strict triangles of a pattern, renumbered.
TrianglePatterns split(const Pattern &pattern, const Permutation &numbering) {
  const Device &device = pattern.device();
  const int rows = pattern.rows();
  DevicePattern lower{device.allocate<int>(rows + std::size_t{1}), {}};
  DevicePattern upper{device.allocate<int>(rows + std::size_t{1}), {}};
  count_triangles(pattern, numbering, lower.start, upper.start);
  for (DevicePattern *triangle : {&lower, &upper}) {
    triangle->column = device.allocate<int>(counts_to_offsets(device, triangle->start));
  }
  fill_triangles(pattern, numbering, lower, upper);

  const auto upper_by_rows = std::make_shared<const Pattern>(device, rows, upper);
  if (pattern.fingerprint().symmetric) {
    const auto both = std::make_shared<const Pattern>(device, rows, lower, upper_by_rows);
    return {both, both};
  }
  const DevicePattern upper_transposed = transpose_on_device(*upper_by_rows)->on_device();
  return {std::make_shared<const Pattern>(device, rows, lower),
          std::make_shared<const Pattern>(device, rows, upper_transposed, upper_by_rows)};
}

DeviceLevels colours_of(const Pattern &pattern) {
  if (pattern.fingerprint().symmetric && pattern.entries() >= tuning::least_entries_to_colour_on_device) {
    const int rounds = std::min(pattern.entries() / tuning::entries_per_colouring_round, tuning::most_colouring_rounds);
    if (const std::optional<DeviceLevels> found = colour_on_device(pattern, rounds)) return *found;
  }
  return upload(pattern.device(), colour(Graph(pattern).view()));
}

}  // namespace

const SharedPattern &pattern_as_read(const Matrix &a) {
  const bool lacks_twins = a.stored != Symmetry::general && !a.pattern->fingerprint().symmetric;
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
  const DeviceLevels levels = upload(filled.device(), level_sets(Graph(filled).view(), order));
  const auto by_level = std::make_shared<const LevelOrder>(filled.device(), levels, std::move(order));
  return {by_level, split(filled, *by_level->numbering)};
}

FactorPattern analyse(const Matrix &a, const FactorizerParameters &parameters) {
  const PhaseScope phase(Phase::analysis);
  const SharedPattern &unfilled = pattern_as_read(a);
  if (parameters.ordering.kind == Ordering::Kind::multicolour && parameters.fill_level == 0) {
    const auto by_colour = std::make_shared<const LevelOrder>(a.device(), colours_of(*unfilled), std::nullopt);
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

  factors.entries_before_level.resize(pattern.order->level_start.size());
  factors.triangles.map([&](const Matrix &triangle) {
    const Buffer<int> &column_start = triangle.pattern->transposed()->on_device().start;
    const std::vector<int> before = download_items(a.device(), pattern.order->device_level_start, column_start);
    for (std::size_t level = 0; level < before.size(); ++level) factors.entries_before_level[level] += before[level];
    return triangle;
  });
  return factors;
}

}  // namespace gpupc
