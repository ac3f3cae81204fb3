#include "precond/amg/strength.hpp"

#include "device/status.hpp"
#include "linalg/row_team.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/amg/strength";

// A hub's row is longer than so many times the mean, and than so many entries.
constexpr double hub_factor = 10, least_hub_length = 100;

template <class... Arguments>
void launch_on_rows(const OverlappedMatrix &a, std::string_view name, const Arguments &...arguments) {
  Kernel &kernel = a.square.device().kernel(kernel_file, a.square.config(), name);
  kernel.launch(kernel.cover(a.own_nodes()), a.own_nodes(), arguments...);
}

template <class... Arguments>
void launch_on_teams(const OverlappedMatrix &a, std::string_view name, const Arguments &...arguments) {
  launch_on_row_teams(a.square.device().kernel(kernel_file, a.square.config(), name), *a.own_rows().pattern,
                      arguments...);
}

// Empty for blocks.
Scalars diagonal_signs(const OverlappedMatrix &a) {
  if (a.square.block.rows > 1) return {};
  Scalars sign = a.square.device().allocate_scalars(a.square.values.field(), a.square.pattern->rows());
  launch_on_rows(a, "find_signs", a.square.arguments(), sign);
  a.fill_ghosts(sign, scalar_bytes(sign.field()));
  return sign;
}

// All but the kinds of the edges.
StrengthGraph weigh_edges(const OverlappedMatrix &a) {
  const Device &device = a.square.device();
  StrengthGraph graph;
  graph.pattern = a.own_rows().pattern;
  const int rows = graph.pattern->rows(), nodes = graph.pattern->columns(), entries = graph.pattern->entries();
  graph.longest_row = static_cast<int>(std::max(least_hub_length, hub_factor * entries / std::max(rows, 1)));
  graph.coupled = device.allocate<int>(nodes);
  graph.weight = device.allocate<double>(entries);
  graph.heaviest = device.allocate<double>(nodes);
  const Buffer<double> scale = diagonal_scale(a);
  launch_on_rows(a, "find_coupled", a.square.arguments(), scale, graph.coupled);
  a.fill_ghosts(graph.coupled, sizeof(int));
  launch_on_teams(a, "weigh_edges", a.square.arguments(), scale, diagonal_signs(a), graph.coupled, graph.weight,
                  graph.heaviest);
  a.fill_ghosts(graph.heaviest, sizeof(double));
  return graph;
}

EntryMask classify_edges(const OverlappedMatrix &a, const StrengthGraph &graph, double threshold,
                         WeakEdges weak_edges) {
  EntryMask edges = a.square.device().allocate<std::uint8_t>(graph.pattern->entries());
  launch_on_teams(a, "classify_edges", a.square.pattern->on_device().arguments(), graph.coupled, graph.longest_row,
                  graph.weight, graph.heaviest, threshold, weak_edges == WeakEdges::lumped, edges);
  return edges;
}

}  // namespace

Buffer<double> diagonal_scale(const OverlappedMatrix &a) {
  Buffer<double> scale = a.square.device().allocate<double>(a.square.shape().rows);
  launch_on_rows(a, "find_scales", a.square.arguments(), scale);
  a.fill_ghosts(scale, a.square.block.rows * sizeof(double));
  return scale;
}

bool has_outweighed_diagonal(const OverlappedMatrix &a) {
  const DeviceStatus first_row(a.square.device());
  launch_on_rows(a, "find_outweighed_row", a.square.arguments(), diagonal_scale(a), first_row.slots());
  return a.ranks().any(first_row.read().front().has_value());
}

StrengthGraph strength_graph(const OverlappedMatrix &a, double threshold, WeakEdges weak_edges) {
  StrengthGraph graph = weigh_edges(a);
  graph.edges = classify_edges(a, graph, threshold, weak_edges);
  return graph;
}

}  // namespace gpupc
