#include "precond/amg/strength.hpp"

namespace gpupc {
namespace {

// A hub's row is longer than so many times the mean, and than so many entries.
constexpr double hub_factor = 10, least_hub_length = 100;

template <class... Arguments>
void launch_on_rows(const Matrix &a, std::string_view name, const Arguments &...arguments) {
  Kernel &kernel = a.device().kernel("precond/amg/strength", a.config(), name);
  kernel.launch(kernel.cover(a.pattern->rows()), a.pattern->rows(), arguments...);
}

}  // namespace

StrengthGraph strength_graph(const Matrix &a, double threshold, WeakEdges weak_edges) {
  const Device &device = a.device();
  const int rows = a.pattern->rows(), entries = a.pattern->entries();
  StrengthGraph graph{a.pattern,
                      static_cast<int>(std::max(least_hub_length, hub_factor * entries / std::max(rows, 1))),
                      device.allocate<std::uint16_t>(rows),
                      device.allocate<double>(entries),
                      device.allocate<std::uint8_t>(entries),
                      device.allocate<std::uint8_t>(entries)};
  const Buffer<double> scale = device.allocate<double>(a.shape().rows), heaviest = device.allocate<double>(rows);
  launch_on_rows(a, "find_scales", a.arguments(), scale);
  launch_on_rows(a, "find_coupled", a.arguments(), scale, graph.coupled);
  launch_on_rows(a, "weigh_edges", a.arguments(), scale, graph.coupled, graph.weight, heaviest);
  launch_on_rows(a, "classify_edges", a.pattern->on_device().arguments(), graph.coupled, graph.longest_row,
                 graph.weight, heaviest, threshold, weak_edges == WeakEdges::lumped, graph.strong, graph.kept);
  return graph;
}

}  // namespace gpupc
