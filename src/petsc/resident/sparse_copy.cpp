#include "petsc/resident/sparse_copy.hpp"

#include "petsc/collectives.hpp"
#include "petsc/local_matrix.hpp"

namespace gpupc {
namespace {

// MAIJ, the interpolation of a DMDA with several fields, applies one AIJ matrix to each of them.
bool is_maij(Mat matrix) { return type_of(matrix) == MATSEQMAIJ || type_of(matrix) == MATMPIMAIJ; }

Mat holder_of_values(Mat matrix) {
  Mat holder = matrix;
  if (is_maij(matrix)) check(MatMAIJGetAIJ(matrix, &holder));
  return holder;
}

}  // namespace

bool SparseCopy::is_current(Mat matrix) const {
  return id_of(matrix) == id_ && stamp_.same_state(holder_of_values(matrix));
}

Matrix SparseCopy::import_diagonal(Mat matrix) const {
  LocalMatrix local(matrix, local_parts(matrix).diagonal);
  return MatrixImport(device_, local.host(), diagonal_pattern_, layouts_of(matrix).rows->rstart).matrix();
}

void SparseCopy::send(Mat matrix, const UploadedMatrix *uploaded) {
  if (std::exchange(comm_, comm_of(matrix)) != comm_of(matrix)) ranks_ = mpi_ranks(comm_);
  ranks_->together([&] {
    const Matrix diagonal = uploaded ? uploaded->diagonal : import_diagonal(matrix);
    diagonal_pattern_ = diagonal.pattern;
    product_.set_up(ranks_->count() > 1 ? couplings_.add_to(diagonal, matrix, ranks_) : DistributedMatrix{diagonal});
  });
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
