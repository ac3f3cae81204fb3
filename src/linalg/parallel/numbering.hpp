// Who owns the nodes of a distributed vector or matrix. A node is a block row, or a block column.
#pragma once
#include <unordered_map>

#include "linalg/parallel/ranks.hpp"

namespace gpupc {

// Rank r owns the nodes from starts[r] to before starts[r + 1].
struct Distribution {
  std::shared_ptr<Ranks> ranks;
  std::vector<GlobalIndex> starts;

  // Collective.
  static Distribution of_counts(const std::shared_ptr<Ranks> &ranks, GlobalIndex own);

  GlobalIndex first() const { return starts[ranks->rank()]; }
  int own() const { return static_cast<int>(starts[ranks->rank() + 1] - first()); }
  GlobalIndex total() const { return starts.back() - starts.front(); }
  bool owns(GlobalIndex node) const { return node >= first() && node < first() + own(); }
  int owner_of(GlobalIndex node) const;

  bool operator==(const Distribution &other) const { return ranks == other.ranks && starts == other.starts; }
};

// One rank's local numbers: first those of its own nodes, and then those of its ghosts, in the order in which it met
// them.
class Numbering {
 public:
  explicit Numbering(Distribution distribution, const std::vector<GlobalIndex> &ghosts = {});

  const Distribution &distribution() const { return distribution_; }
  const std::vector<GlobalIndex> &ghosts() const { return ghosts_; }
  int size() const { return distribution_.own() + static_cast<int>(ghosts_.size()); }
  GlobalIndex global(int node) const;
  // A node that is new to it becomes a ghost.
  int local(GlobalIndex node);

 private:
  Distribution distribution_;
  std::vector<GlobalIndex> ghosts_;
  std::unordered_map<GlobalIndex, int> local_of_ghost_;
};

}  // namespace gpupc
