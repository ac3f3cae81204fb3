#include "linalg/colouring.hpp"

#include "device/scan.hpp"
#include "linalg/parallel/items.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "linalg/colouring";

DeviceLevels sort_by_colour(const Device &device, const Buffer<int> &colour, int colours) {
  constexpr int run = 64;  // so there are no more counters than rows
  const int rows = static_cast<int>(colour.size()), runs = (rows - 1) / run + 1;
  const Buffer<int> next = device.zeros<int>(static_cast<std::size_t>(colours) * runs + 1);
  Kernel &kernel = device.kernel(kernel_file, {}, "sort_by_colour");
  const auto launch = [&](const Buffer<int> &order, const Buffer<int> &inverse_order) {
    kernel.launch(kernel.cover(runs), rows, run, runs, colour, next, order, inverse_order);
  };
  launch({}, {});
  counts_to_offsets(device, next);

  std::vector<int> first_counters(colours + 1);
  for (int each = 0; each <= colours; ++each) first_counters[each] = each * runs;
  const std::vector<int> start = download_items(device, device.upload(first_counters), next);

  const Buffer<int> order = device.allocate<int>(rows), inverse_order = device.allocate<int>(rows);
  launch(order, inverse_order);
  return {std::make_shared<Permutation>(device, order, inverse_order), start};
}

}  // namespace

std::optional<DeviceLevels> colour_on_device(const Pattern &graph, int most_rounds) {
  const Device &device = graph.device();
  const Buffer<int> colour = device.zeros<int>(graph.rows()), given_up = device.zeros<int>(1),
                    count = device.zeros<int>(1);
  Kernel &kernel = device.kernel(kernel_file, {}, "colour_rows");
  kernel.launch(kernel.cover(graph.rows()), graph.rows(), graph.on_device().arguments(), most_rounds, colour, given_up,
                count);
  if (device.download<int>(given_up)[0]) return std::nullopt;
  const int colours = device.download<int>(count)[0];
  return sort_by_colour(device, colour, colours);
}

}  // namespace gpupc
