#include "petsc/couplings.hpp"

#include "linalg/blocking.hpp"
#include "petsc/local_matrix.hpp"
#include "petsc/mpi_ranks.hpp"
#include "petsc/off_diagonal.hpp"

namespace gpupc {
namespace {

// Gives each block in which a ghost lies all its columns. The rising scalar ghosts become those blocks.
HostPattern widen_to_blocks(PatternView pattern, int block_size, std::vector<GlobalIndex> &ghosts) {
  std::vector<GlobalIndex> blocks;
  std::vector<int> new_column;
  for (const GlobalIndex ghost : ghosts) {
    if (blocks.empty() || blocks.back() != ghost / block_size) blocks.push_back(ghost / block_size);
    new_column.push_back(static_cast<int>((blocks.size() - 1) * block_size + ghost % block_size));
  }
  ghosts = blocks;
  return build_pattern(pattern.rows, static_cast<int>(blocks.size()) * block_size, [&](int row, const auto &emit) {
    for (const int column : pattern[row]) emit(new_column[column]);
  });
}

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
  std::vector<GlobalIndex> ghosts(local.ghosts, local.ghosts + host.pattern.columns);
  const int block_size = parts.diagonal.block.rows;
  std::optional<HostPattern> widened;
  if (host.block.rows != block_size)
    host.pattern = widened.emplace(widen_to_blocks(host.pattern, block_size, ghosts)).view();
  parts.off_diagonal = with_block_size(import(matrix, parts.diagonal.device(), host), block_size);
  return ghosts;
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
