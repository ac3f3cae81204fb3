#include "petsc/resident/sparse_copy.hpp"

#include "petsc/collectives.hpp"
#include "petsc/local_matrix.hpp"
#include "petsc/off_diagonal.hpp"

namespace gpupc {
namespace {

// MAIJ, the interpolation of a DMDA with several fields, applies one AIJ matrix to each of them.
bool is_maij(Mat matrix) { return type_of(matrix) == MATSEQMAIJ || type_of(matrix) == MATMPIMAIJ; }

Mat holder_of_values(Mat matrix) {
  Mat holder = matrix;
  if (is_maij(matrix)) check(MatMAIJGetAIJ(matrix, &holder));
  return holder;
}

// The global column of each scalar column of the off-diagonal part.
std::vector<PetscInt> scalar_ghosts(const LocalParts &parts, int block_size) {
  PetscInt count = 0;
  check(MatGetLocalSize(parts.off_diagonal, nullptr, &count));
  std::vector<PetscInt> ghosts(count);
  for (PetscInt k = 0; k < count; ++k) ghosts[k] = parts.ghosts[k / block_size] * block_size + k % block_size;
  return ghosts;
}

}  // namespace

bool SparseCopy::is_current(Mat matrix) const {
  return id_of(matrix) == id_ && stamp_.same_state(holder_of_values(matrix));
}

Matrix SparseCopy::import_part(Mat matrix, const HostMatrix &host, SharedPattern &pattern) const {
  const MatrixImport import(device_, host, pattern, layouts_of(matrix).rows->rstart);
  pattern = import.matrix().pattern;
  return import.matrix();
}

std::vector<PetscInt> SparseCopy::import_off_diagonal(Mat matrix, DistributedMatrix &imported) {
  if (type_of(matrix) != MATMPISBAIJ) {
    const LocalParts parts = local_parts(matrix);
    imported.off_diagonal = import_part(matrix, LocalMatrix(matrix, parts.off_diagonal).host(), off_diagonal_pattern_);
    return scalar_ghosts(parts, imported.off_diagonal.block.columns);
  }
  OffDiagonal upper = OffDiagonal::of_mpisbaij(matrix);
  imported.off_diagonal = import_part(matrix, upper.host(), off_diagonal_pattern_);
  if (imported.diagonal.stored == Symmetry::upper_hermitian) {
    for (PetscScalar &value : upper.values) value = PetscConj(value);
    imported.conjugate_off_diagonal = import_part(matrix, upper.host(), off_diagonal_pattern_);
  }
  return upper.ghosts;
}

void SparseCopy::send(Mat matrix, const UploadedMatrix *uploaded) {
  MPI_Comm comm = comm_of(matrix);
  const LocalParts parts = local_parts(matrix);
  const bool is_distributed = parts.diagonal != matrix;
  DistributedMatrix imported;
  std::vector<PetscInt> ghosts;
  on_all_ranks(comm, [&] {
    if (uploaded) diagonal_pattern_ = uploaded->diagonal.pattern;
    imported.diagonal = uploaded ? uploaded->diagonal
                                 : import_part(matrix, LocalMatrix(matrix, parts.diagonal).host(), diagonal_pattern_);
    if (is_distributed) ghosts = import_off_diagonal(matrix, imported);
  });
  if (is_distributed) {
    PetscLayout columns = layouts_of(matrix).columns;
    if (on_any_rank(comm, !halo_ || !halo_->serves(columns, ghosts))) {
      halo_.reset();
      halo_ = std::make_shared<Halo>(device_, columns, std::move(ghosts));
    }
    imported.exchange = halo_;
  }
  on_all_ranks(comm, [&] { product_.set_up(imported); });
}

void SparseCopy::update(Mat matrix, DeviceMats &solve) {
  MatrixStamp now;
  on_all_ranks(comm_of(matrix), [&] { now = MatrixStamp::of(holder_of_values(matrix)); });
  const auto is_of_now = [&](const UploadedMatrix &upload) { return upload.stamp == now && !is_maij(matrix); };
  const auto upload = std::find_if(solve.uploads.begin(), solve.uploads.end(), is_of_now);
  const UploadedMatrix *uploaded = upload == solve.uploads.end() ? nullptr : &*upload;
  // A set-up may have seen a change that the stamp does not show.
  if (!on_any_rank(comm_of(matrix), uploaded || id_of(matrix) != id_ || !(now == stamp_))) return;

  stamp_ = {};
  Owned<Mat, MatDestroy> expanded;
  if (is_maij(matrix)) check(MatConvert(matrix, MATAIJ, MAT_INITIAL_MATRIX, expanded.out()));
  send(expanded ? expanded : matrix, uploaded);
  id_ = id_of(matrix);
  stamp_ = now;
}

}  // namespace gpupc
