#include "linalg/parallel/numbering.hpp"

#include <algorithm>
#include <numeric>

namespace gpupc {

Distribution Distribution::of_counts(const std::shared_ptr<Ranks> &ranks, GlobalIndex own) {
  std::vector<GlobalIndex> starts = ranks->all_gather(own);
  starts.insert(starts.begin(), 0);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return {ranks, starts};
}

int Distribution::owner_of(GlobalIndex node) const {
  return static_cast<int>(std::upper_bound(starts.begin(), starts.end(), node) - starts.begin()) - 1;
}

Numbering::Numbering(Distribution distribution, const std::vector<GlobalIndex> &ghosts)
    : distribution_(std::move(distribution)) {
  for (const GlobalIndex ghost : ghosts) local(ghost);
}

GlobalIndex Numbering::global(int node) const {
  const int own = distribution_.own();
  return node < own ? distribution_.first() + node : ghosts_[node - own];
}

int Numbering::local(GlobalIndex node) {
  if (distribution_.owns(node)) return static_cast<int>(node - distribution_.first());
  const auto [known, is_new] = local_of_ghost_.try_emplace(node, size());
  if (is_new) ghosts_.push_back(node);
  return known->second;
}

}  // namespace gpupc
