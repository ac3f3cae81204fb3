#include "petsc/couplings.hpp"

#include <algorithm>

#include "linalg/blocking.hpp"

namespace gpupc {
namespace {

// Returns the ghost nodes in rising order, and gives the part's columns that numbering. A node is `width` of them, and
// gets all of those if it has any.
std::vector<GlobalIndex> number_by_nodes(OffDiagonal &part, int width) {
  std::vector<GlobalIndex> nodes;
  for (const GlobalIndex ghost : part.ghosts) nodes.push_back(ghost / width);
  std::sort(nodes.begin(), nodes.end());
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  std::vector<int> renumbered;
  for (const GlobalIndex ghost : part.ghosts) {
    const auto node = std::lower_bound(nodes.begin(), nodes.end(), ghost / width) - nodes.begin();
    renumbered.push_back(static_cast<int>(node * width + ghost % width));
  }
  for (int &column : part.pattern.column) column = renumbered[column];
  part.pattern.columns = static_cast<int>(nodes.size()) * width;
  return nodes;
}

}  // namespace

Matrix Couplings::import(const Device &device, const HostMatrix &host) {
  const MatrixImport imported(device, host, pattern_);
  pattern_ = imported.matrix().pattern;
  return imported.matrix();
}

DistributedMatrix Couplings::add_to(const Matrix &diagonal, OffDiagonal part, const GroupLayout &columns) {
  const int block_size = diagonal.block.rows;
  const std::vector<GlobalIndex> ghosts = number_by_nodes(part, block_size / part.block_size);
  DistributedMatrix parts{diagonal, with_block_size(import(diagonal.device(), part.host()), block_size)};
  if (diagonal.stored == Symmetry::upper_hermitian) {
    for (PetscScalar &value : part.values) value = PetscConj(value);
    parts.conjugate_off_diagonal = import(diagonal.device(), part.host());
  }
  const Distribution distribution = columns.among_owners(block_size);
  const bool halo_serves = halo_ && halo_->distribution() == distribution && halo_->ghosts() == ghosts;
  if (distribution.ranks->any(!halo_serves)) {
    halo_.reset();
    halo_ = std::make_shared<Halo>(diagonal.device(), distribution, ghosts);
  }
  parts.halo = halo_;
  return parts;
}

}  // namespace gpupc
