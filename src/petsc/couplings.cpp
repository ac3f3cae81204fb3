#include "petsc/couplings.hpp"

#include "linalg/blocking.hpp"
#include "petsc/local_matrix.hpp"
#include "petsc/mpi_ranks.hpp"
#include "petsc/off_diagonal.hpp"

namespace gpupc {
namespace {

// The ghosts in rising order, and the part's columns in that numbering. A node is `width` of the part's columns, and
// gets all of them if it has any.
struct GhostNodes {
  GhostNodes(PatternView pattern, const PetscInt *ghosts, int width) : column(pattern.entries()) {
    for (int k = 0; k < pattern.columns; ++k) nodes.push_back(ghosts[k] / width);
    std::sort(nodes.begin(), nodes.end());
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    std::vector<int> renumbered(pattern.columns);
    for (int k = 0; k < pattern.columns; ++k) {
      const auto node = std::lower_bound(nodes.begin(), nodes.end(), ghosts[k] / width) - nodes.begin();
      renumbered[k] = static_cast<int>(node * width + ghosts[k] % width);
    }
    for (int at = 0; at < pattern.entries(); ++at) column[at] = renumbered[pattern.column[at]];
  }

  std::vector<GlobalIndex> nodes;
  Indices column;
};

}  // namespace

Matrix Couplings::import(Mat matrix, const Device &device, const HostMatrix &host) {
  const MatrixImport imported(device, host, pattern_, layouts_of(matrix).rows->rstart);
  pattern_ = imported.matrix().pattern;
  return imported.matrix();
}

std::vector<GlobalIndex> Couplings::import_whole(Mat matrix, DistributedMatrix &parts) {
  const LocalParts local = local_parts(matrix);
  LocalMatrix off_diagonal(matrix, local.off_diagonal);
  HostMatrix host = off_diagonal.host();
  const int block_size = parts.diagonal.block.rows, width = block_size / host.block.columns;
  const GhostNodes ghosts(host.pattern, local.ghosts, width);
  host.pattern.columns = static_cast<int>(ghosts.nodes.size()) * width;
  host.pattern.column = ghosts.column.data();
  parts.off_diagonal = with_block_size(import(matrix, parts.diagonal.device(), host), block_size);
  return ghosts.nodes;
}

std::vector<GlobalIndex> Couplings::import_upper_triangle(Mat matrix, DistributedMatrix &parts) {
  OffDiagonal upper = OffDiagonal::of_mpisbaij(matrix);
  parts.off_diagonal = import(matrix, parts.diagonal.device(), upper.host());
  if (parts.diagonal.stored == Symmetry::upper_hermitian) {
    for (PetscScalar &value : upper.values) value = PetscConj(value);
    parts.conjugate_off_diagonal = import(matrix, parts.diagonal.device(), upper.host());
  }
  return upper.ghosts;
}

DistributedMatrix Couplings::add_to(const Matrix &diagonal, Mat matrix, const std::shared_ptr<Ranks> &ranks) {
  DistributedMatrix parts{diagonal};
  const std::vector<GlobalIndex> ghosts =
      type_of(matrix) == MATMPISBAIJ ? import_upper_triangle(matrix, parts) : import_whole(matrix, parts);
  const Distribution columns = distribution_of(ranks, layouts_of(matrix).columns, parts.off_diagonal.block.columns);
  const bool halo_serves = halo_ && halo_->distribution() == columns && halo_->ghosts() == ghosts;
  if (ranks->any(!halo_serves)) {
    halo_.reset();
    halo_ = std::make_shared<Halo>(diagonal.device(), columns, ghosts);
  }
  parts.halo = halo_;
  return parts;
}

}  // namespace gpupc
