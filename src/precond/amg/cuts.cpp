#include "precond/amg/cuts.hpp"

#include "base/phase.hpp"
#include "device/status.hpp"

namespace gpupc {
namespace {

template <class... Arguments>
void launch_on_rows(const OverlappedMatrix &a, std::string_view name, const Arguments &...arguments) {
  const PhaseScope phase(Phase::probe);
  Kernel &kernel = a.square.device().kernel("precond/amg/cuts", a.square.config(), name);
  kernel.launch(kernel.cover(a.own_nodes()), a.own_nodes(), a.square.arguments(), arguments...);
}

}  // namespace

CutDetector::CutDetector(const OverlappedMatrix &a)
    : octaves_(a.square.device().allocate<std::uint8_t>(a.square.pattern->entries())),
      fixed_rows_(a.square.device().allocate<std::uint16_t>(a.own_nodes())) {
  launch_on_rows(a, "note_couplings", octaves_, fixed_rows_);
}

Obstacle CutDetector::why_aggregates_fail(const OverlappedMatrix &a) const {
  const DeviceStatus status(a.square.device(), 2);
  launch_on_rows(a, "count_cut_rows", octaves_, fixed_rows_, status.slots());
  const std::vector<std::optional<int>> counts = status.read();
  const int cut_rows = DeviceStatus::count(counts[0]), freed_rows = DeviceStatus::count(counts[1]);
  // A cut has two sides. A single row has an entry that passes through zero.
  if (a.ranks().sum(cut_rows) >= 2) return "some couplings have all but vanished";
  if (a.ranks().sum(freed_rows) > 0) return "some rows are no longer fixed";
  return std::nullopt;
}

}  // namespace gpupc
