#include "linalg/parallel/halo.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/deferred_errors.hpp"
#include "base/phase.hpp"
#include "linalg/parallel/items.hpp"

namespace gpupc {

Halo::Halo(Device device, Distribution distribution, std::vector<GlobalIndex> ghosts)
    : device_(std::move(device)), distribution_(std::move(distribution)), ghosts_(std::move(ghosts)) {
  Ranks &ranks = *distribution_.ranks;
  std::vector<int> owners;
  std::vector<Request> own_requests;
  for (const GlobalIndex ghost : ghosts_) {
    owners.push_back(distribution_.owner_of(ghost));
    own_requests.push_back({static_cast<int>(ghost - distribution_.starts[owners.back()]), ranks.rank()});
  }
  to_owners_ = ranks.route(owners);
  requests_ = to_owners_->deliver(own_requests);

  std::vector<int> nodes, by_node(requests_.size());
  std::set<int> askers;
  for (const Request &request : requests_) {
    nodes.push_back(request.node);
    askers.insert(request.rank);
  }
  std::iota(by_node.begin(), by_node.end(), 0);
  std::stable_sort(by_node.begin(), by_node.end(), [&](int left, int right) { return nodes[left] < nodes[right]; });
  requested_nodes_ = device_.upload(nodes);
  requests_by_node_ = device_.upload(by_node);
  neighbours_ = static_cast<int>(std::max(askers.size(), std::set<int>(owners.begin(), owners.end()).size()));
}

std::shared_ptr<Halo> Halo::of(const Device &device, const Numbering &numbering) {
  if (numbering.distribution().ranks->count() == 1) return nullptr;
  return std::make_shared<Halo>(device, numbering.distribution(), numbering.ghosts());
}

Traffic Halo::traffic(std::size_t node_bytes) {
  Ranks &ranks = *distribution_.ranks;
  const auto bytes = static_cast<double>(std::max(ghosts_.size(), requests_.size()) * node_bytes);
  return {static_cast<int>(ranks.max(neighbours_)), static_cast<std::int64_t>(ranks.max(bytes))};
}

Memory Halo::requested_on_device(std::size_t bytes) {
  if (!requested_on_device_ || requested_on_device_.bytes() < bytes)
    requested_on_device_ = device_.allocate<char>(bytes);
  return requested_on_device_;
}

void Halo::bring_ghosts_to_host(const Memory &owned, std::size_t node_bytes, int planes,
                                const std::function<void()> &meanwhile) {
  const std::size_t sent = requests_.size() * node_bytes, received = ghosts_.size() * node_bytes;
  requested_on_host_.resize(planes * sent);
  ghosts_on_host_.resize(planes * received);
  attempt([&] {
    const Memory message = requested_on_device(planes * sent);
    gather_items(device_, requested_nodes_, owned, {node_bytes, planes, distribution_.own()}, message);
    device_.read_first(message, requested_on_host_.data(), planes * sent, meanwhile);
    device_.queue().commands.flush();
  });
  for (int plane = 0; plane < planes; ++plane) {
    to_owners_->backward(requested_on_host_.data() + plane * sent, ghosts_on_host_.data() + plane * received,
                         node_bytes);
  }
}

Vector Halo::gather_ghosts(const Vector &owned, int block_size, const std::function<void()> &meanwhile) {
  const PhaseScope phase(Phase::halo);
  const int planes = owned.right_hand_sides();
  Vector ghosts = ghosts_on_device_.get(device_, owned.field(), static_cast<int>(ghosts_.size()) * block_size, planes);
  bring_ghosts_to_host(owned.values(), block_size * scalar_bytes(owned.field()), planes, meanwhile);
  attempt([&] { device_.write(ghosts.values(), ghosts_on_host_.data(), ghosts_on_host_.size()); });
  return ghosts;
}

void Halo::fill_ghosts(const Memory &array, std::size_t node_bytes) {
  const PhaseScope phase(Phase::halo);
  bring_ghosts_to_host(array, node_bytes, 1, {});
  device_.write(array, ghosts_on_host_.data(), ghosts_on_host_.size(), distribution_.own() * node_bytes);
}

void Halo::add_to_owners(const Vector &ghosts, const Vector &owned, int block_size,
                         const std::function<void()> &meanwhile) {
  const PhaseScope phase(Phase::halo);
  const int planes = owned.right_hand_sides();
  const std::size_t node_bytes = block_size * scalar_bytes(owned.field());
  const std::size_t sent = ghosts_.size() * node_bytes, received = requests_.size() * node_bytes;
  ghosts_on_host_.resize(planes * sent);
  requested_on_host_.resize(planes * received);
  attempt([&] {
    device_.read_first(ghosts.values(), ghosts_on_host_.data(), planes * sent, meanwhile);
    device_.queue().commands.flush();
  });
  for (int plane = 0; plane < planes; ++plane) {
    to_owners_->forward(ghosts_on_host_.data() + plane * sent, requested_on_host_.data() + plane * received,
                        node_bytes);
  }
  attempt([&] {
    const Memory message = requested_on_device(planes * received);
    device_.write(message, requested_on_host_.data(), planes * received);
    add_items(device_, requested_nodes_, requests_by_node_, message, {node_bytes, planes, distribution_.own()},
              owned.values());
  });
}

}  // namespace gpupc
