#include "petsc/resident/device_mat.hpp"

#include <petsc/private/matimpl.h>

#include "petsc/collectives.hpp"
#include "petsc/local_matrix.hpp"
#include "petsc/resident/stock_code.hpp"

namespace gpupc {
namespace {

// The global column of each scalar column of the off-diagonal part.
std::vector<PetscInt> scalar_ghosts(const LocalParts &parts, int block_size) {
  std::vector<PetscInt> ghosts(parts.off_diagonal->cmap->n);
  for (PetscInt k = 0; k < parts.off_diagonal->cmap->n; ++k) {
    ghosts[k] = parts.ghosts[k / block_size] * block_size + k % block_size;
  }
  return ghosts;
}

}  // namespace

std::optional<std::string> DeviceMat::why_not_resident(Mat matrix) {
  const std::string type = type_of(matrix);
  if (type != MATSEQAIJ && type != MATMPIAIJ && type != MATSEQBAIJ && type != MATMPIBAIJ && type != MATSEQSBAIJ) {
    return "the operator's type is " + type;
  }
  if (!matrix->assembled || matrix->factortype != MAT_FACTOR_NONE) return "the operator is not assembled";
  if (matrix->rmap->n != matrix->cmap->n) return "the operator is not square";
  if (storage_of(matrix) != Storage::aij && matrix->rmap->bs > largest_block_size) {
    return "the operator's blocks are too large";
  }
  if (!is_petsc_code(matrix->ops->mult)) return "the operator has its own MatMult";
  for (MatNullSpace space : {matrix->nullsp, matrix->transnullsp}) {
    if (space && space->remove) return "the null space has its own function";
  }
  return std::nullopt;
}

Matrix DeviceMat::import_part(Mat matrix, Mat part, SharedPattern &pattern) const {
  LocalMatrix local(matrix, part);
  const MatrixImport import(device_, local.host(), pattern, matrix->rmap->rstart);
  pattern = import.matrix().pattern;
  return import.matrix();
}

void DeviceMat::update(Mat matrix, const std::optional<UploadedMatrix> &uploaded) {
  MPI_Comm comm = comm_of(matrix);
  MatrixStamp now;
  on_all_ranks(comm, [&] { now = MatrixStamp::of(matrix); });
  if (!on_any_rank(comm, uploaded || !(now == stamp_))) return;

  stamp_ = {};
  const LocalParts parts = local_parts(matrix);
  DistributedMatrix on_device;
  std::vector<PetscInt> ghosts;
  on_all_ranks(comm, [&] {
    if (uploaded) diagonal_pattern_ = uploaded->diagonal.pattern;
    const bool upload_is_current = uploaded && uploaded->stamp == now;
    on_device.diagonal =
        upload_is_current ? uploaded->diagonal : import_part(matrix, parts.diagonal, diagonal_pattern_);
    if (!parts.off_diagonal) return;
    on_device.off_diagonal = import_part(matrix, parts.off_diagonal, off_diagonal_pattern_);
    ghosts = scalar_ghosts(parts, on_device.off_diagonal.block.columns);
  });
  if (parts.off_diagonal) {
    if (on_any_rank(comm, !halo_ || !halo_->serves(matrix->cmap, ghosts))) {
      halo_.reset();
      halo_ = std::make_shared<Halo>(device_, matrix->cmap, std::move(ghosts));
    }
    on_device.exchange = halo_;
  }
  on_all_ranks(comm, [&] { product_.set_up(on_device); });
  stamp_ = now;
}

}  // namespace gpupc
