#include "precond/amg/strength.hpp"

#include "device/reduction.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/amg/strength";

// A hub's row is longer than so many times the mean, and than so many entries.
constexpr double hub_factor = 10, least_hub_length = 100;

template <class... Arguments>
void launch_on_rows(const Matrix &a, std::string_view name, const Arguments &...arguments) {
  Kernel &kernel = a.device().kernel(kernel_file, a.config(), name);
  kernel.launch(kernel.cover(a.pattern->rows()), a.pattern->rows(), arguments...);
}

// All but the kinds of the edges.
StrengthGraph weigh_edges(const Matrix &a) {
  const Device &device = a.device();
  const int rows = a.pattern->rows(), entries = a.pattern->entries();
  StrengthGraph graph;
  graph.pattern = a.pattern;
  graph.longest_row = static_cast<int>(std::max(least_hub_length, hub_factor * entries / std::max(rows, 1)));
  graph.coupled = device.allocate<std::uint16_t>(rows);
  graph.weight = device.allocate<double>(entries);
  graph.heaviest = device.allocate<double>(rows);
  const Buffer<double> scale = diagonal_scale(a);
  launch_on_rows(a, "find_coupled", a.arguments(), scale, graph.coupled);
  launch_on_rows(a, "weigh_edges", a.arguments(), scale, graph.coupled, graph.weight, graph.heaviest);
  return graph;
}

EntryMask classify_edges(const Matrix &a, const StrengthGraph &graph, double threshold, WeakEdges weak_edges) {
  EntryMask edges = a.device().allocate<std::uint8_t>(a.pattern->entries());
  launch_on_rows(a, "classify_edges", a.pattern->on_device().arguments(), graph.coupled, graph.longest_row,
                 graph.weight, graph.heaviest, threshold, weak_edges == WeakEdges::lumped, edges);
  return edges;
}

}  // namespace

Buffer<double> diagonal_scale(const Matrix &a) {
  Buffer<double> scale = a.device().allocate<double>(a.shape().rows);
  launch_on_rows(a, "find_scales", a.arguments(), scale);
  return scale;
}

StrengthGraph strength_graph(const Matrix &a, double threshold, WeakEdges weak_edges) {
  StrengthGraph graph = weigh_edges(a);
  graph.edges = classify_edges(a, graph, threshold, weak_edges);
  return graph;
}

double changed_fraction(const Matrix &a, double threshold, const EntryMask &before) {
  constexpr double margin = 2;
  const StrengthGraph graph = weigh_edges(a);
  const EntryMask lenient = classify_edges(a, graph, threshold / margin, WeakEdges::lumped);
  const EntryMask strict = classify_edges(a, graph, threshold * margin, WeakEdges::lumped);
  const int entries = a.pattern->entries();
  Reduction reduction(a.device());
  reduction.run(a.device().kernel(kernel_file, a.config(), "compare_edges"), entries, a.values.field(), entries, before,
                lenient, strict);
  const auto [changed, strong] = reduction.sums();
  return changed.real() / std::max(strong.real(), 1.0);
}

}  // namespace gpupc
