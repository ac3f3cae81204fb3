#include "linalg/parallel/distributed_matrix.hpp"

#include "linalg/submatrix.hpp"

namespace gpupc {

DistributedMatrix split(const Matrix &joined, const std::shared_ptr<Halo> &halo, Ghosts ghosts) {
  if (!halo) return {joined};
  const Range own_nodes{0, halo->distribution().own()};
  const Range ghost_nodes{own_nodes.count, static_cast<int>(halo->ghosts().size())};
  const auto part = [&](Range nodes) {
    const Region all = joined.pattern->whole();
    return submatrix(joined, ghosts == Ghosts::columns ? Region{all.rows, nodes} : Region{nodes, all.columns});
  };
  return {part(own_nodes), part(ghost_nodes), halo, ghosts};
}

}  // namespace gpupc
