#include "precond/amg/agglomeration.hpp"

#include <algorithm>

#include "linalg/update_queue.hpp"

namespace gpupc {
namespace {

Distribution merged(Distribution distribution, int most_nodes) {
  const auto last = distribution.starts.end();
  for (auto taker = distribution.starts.begin(); taker + 1 != last;) {
    const bool is_empty = taker[0] == taker[1];
    const auto group_end = is_empty ? taker + 1 : std::upper_bound(taker + 2, last, *taker + most_nodes) - 1;
    std::fill(taker + 1, group_end, *group_end);
    taker = group_end;
  }
  return distribution;
}

Numbering number_aggregates(const Distribution &as_found, int most_nodes) {
  Numbering numbering(merged(as_found, most_nodes));
  if (numbering.distribution().own() > 0) return numbering;
  for (int aggregate = 0; aggregate < as_found.own(); ++aggregate) numbering.local(as_found.first() + aggregate);
  return numbering;
}

}  // namespace

Agglomeration::Agglomeration(const Device &device, const std::shared_ptr<Ranks> &ranks, int aggregates, int most_nodes)
    : numbering_(number_aggregates(Distribution::of_counts(ranks, aggregates), most_nodes)) {
  if (ranks->any(!numbering_.ghosts().empty())) moves_ = Halo::of(device, numbering_);
}

Vector Agglomeration::to_owners(const Vector &by_aggregate, int block_size) const {
  if (!moves_) return by_aggregate;
  const Vector nothing(by_aggregate.queue().device(), by_aggregate.field(), 0, by_aggregate.right_hand_sides());
  const bool keeps_them = numbering_.ghosts().empty();
  const Vector &owned = keeps_them ? by_aggregate : nothing, &given_away = keeps_them ? nothing : by_aggregate;
  moves_->add_to_owners(given_away, owned, block_size, {});
  return owned;
}

}  // namespace gpupc
