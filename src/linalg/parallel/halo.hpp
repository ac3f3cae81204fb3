#pragma once
#include "linalg/parallel/numbering.hpp"
#include "linalg/vector.hpp"

namespace gpupc {

// What one exchange asks of the busiest ranks, in the direction in which that is more.
struct Traffic {
  int messages = 0;
  std::int64_t bytes = 0;
};

// Moves what belongs to the nodes that other ranks own and this rank uses. Only that crosses between device and host.
// All that is not const is collective.
class Halo {
 public:
  // One of this rank's nodes, which is a ghost on `rank`.
  struct Request {
    int node;
    int rank;
  };

  Halo(Device device, Distribution distribution, std::vector<GlobalIndex> ghosts);
  // Null on a single rank.
  static std::shared_ptr<Halo> of(const Device &device, const Numbering &numbering);

  const Distribution &distribution() const { return distribution_; }
  const std::vector<GlobalIndex> &ghosts() const { return ghosts_; }
  const std::vector<Request> &requests() const { return requests_; }
  Traffic traffic(std::size_t node_bytes);

  // Kernels that `meanwhile` launches run while the messages travel. The result lasts until the next call.
  Vector gather_ghosts(const Vector &owned, int block_size, const std::function<void()> &meanwhile);
  // The transpose. It adds to `owned` after `meanwhile`.
  void add_to_owners(const Vector &ghosts, const Vector &owned, int block_size, const std::function<void()> &meanwhile);
  // For an array in which the ghosts follow the own nodes.
  void fill_ghosts(const Memory &array, std::size_t node_bytes);

 private:
  Memory requested_on_device(std::size_t bytes);
  void bring_ghosts_to_host(const Memory &owned, std::size_t node_bytes, int planes,
                            const std::function<void()> &meanwhile);

  Device device_;
  Distribution distribution_;
  std::vector<GlobalIndex> ghosts_;
  std::unique_ptr<Route> to_owners_;  // of the ghosts; they arrive as the requests
  std::vector<Request> requests_;
  int neighbours_ = 0;
  Buffer<int> requested_nodes_, requests_by_node_;

  std::vector<char> requested_on_host_, ghosts_on_host_;
  Memory requested_on_device_;
  WorkVector ghosts_on_device_;
};

}  // namespace gpupc
