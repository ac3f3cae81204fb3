#pragma once
#include "linalg/parallel/halo.hpp"

namespace gpupc {

// Which rank owns the coarse node of each aggregate. It is the rank that has the aggregate, unless an earlier one takes
// over all of that rank's, so that small levels lie on few ranks. All of it is collective.
class Agglomeration {
 public:
  // A rank takes over those of the following ranks for as long as it stays within `most_nodes`.
  Agglomeration(const Device &device, const std::shared_ptr<Ranks> &ranks, int aggregates, int most_nodes);

  // Its first nodes, be they own ones or ghosts, are this rank's aggregates.
  const Numbering &numbering() const { return numbering_; }
  // From a vector for all nodes of that numbering, with zeros beyond the aggregates, to one for the own nodes.
  Vector to_owners(const Vector &by_aggregate, int block_size) const;

 private:
  Numbering numbering_;
  std::shared_ptr<Halo> moves_;  // null if no node has moved
};

}  // namespace gpupc
