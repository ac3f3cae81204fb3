#include "precond/amg/aggregation.hpp"

#include "device/scan.hpp"

namespace gpupc {
namespace {

template <class... Arguments>
void launch_on_rows(const Pattern &pattern, std::string_view name, const Arguments &...arguments) {
  Kernel &kernel = pattern.device().kernel("precond/amg/aggregation", {}, name);
  kernel.launch(kernel.cover(pattern.rows()), pattern.rows(), arguments...);
}

// Luby's rounds. Each decides the highest undecided row at least, and about a dozen decide all.
Buffer<cl_uint> find_roots(const StrengthGraph &graph) {
  const Pattern &pattern = *graph.pattern;
  const Device &device = pattern.device();
  Buffer<cl_uint> key = device.allocate<cl_uint>(pattern.rows());
  const Buffer<cl_uint> nearby = device.allocate<cl_uint>(pattern.rows());
  const Buffer<int> unfinished_round = device.zeros<int>(1);
  launch_on_rows(pattern, "start_keys", pattern.on_device().start, graph.edges, graph.coupled, graph.longest_row, key);
  for (int round = 1;; ++round) {
    launch_on_rows(pattern, "spread_keys", pattern.on_device().arguments(), graph.edges, key, round == 1, nearby);
    launch_on_rows(pattern, "decide_roots", pattern.on_device().arguments(), graph.edges, nearby, round, key,
                   unfinished_round);
    if (device.download<int>(unfinished_round)[0] < round) return key;
  }
}

}  // namespace

SharedPattern aggregate(const StrengthGraph &graph) {
  const Pattern &pattern = *graph.pattern;
  const Device &device = pattern.device();
  const Buffer<cl_uint> key = find_roots(graph);
  Buffer<int> aggregate_of = device.allocate<int>(pattern.rows() + std::size_t{1});
  launch_on_rows(pattern, "count_roots", key, aggregate_of);
  const int aggregates = counts_to_offsets(device, aggregate_of);
  launch_on_rows(pattern, "number_roots", key, aggregate_of);

  // Two strong edges lead to a root from every row that has one. The others follow their weak edges.
  Buffer<int> spare = device.allocate<int>(aggregate_of.size());
  constexpr int strong_passes = 2, weak_passes = 2;
  for (int pass = 0; pass < strong_passes + weak_passes; ++pass) {
    launch_on_rows(pattern, "join_neighbours", pattern.on_device().arguments(), graph.edges, pass < strong_passes,
                   graph.weight, aggregate_of, spare);
    std::swap(aggregate_of, spare);
  }

  DevicePattern membership{spare, {}};
  launch_on_rows(pattern, "count_members", aggregate_of, membership.start);
  membership.column = device.allocate<int>(counts_to_offsets(device, membership.start));
  launch_on_rows(pattern, "list_members", aggregate_of, membership.arguments());
  return std::make_shared<const Pattern>(device, aggregates, std::move(membership));
}

}  // namespace gpupc
