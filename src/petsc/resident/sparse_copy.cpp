#include "petsc/resident/sparse_copy.hpp"

#include <algorithm>

#include "base/phase.hpp"
#include "petsc/collectives.hpp"
#include "petsc/resident/users_code.hpp"

namespace gpupc {
namespace {

// MAIJ, the interpolation of a DMDA with several fields, applies one AIJ matrix to each of them.
bool is_maij(Mat matrix) { return type_of(matrix) == MATSEQMAIJ || type_of(matrix) == MATMPIMAIJ; }

Mat holder_of_values(Mat matrix) {
  Mat holder = matrix;
  if (is_maij(matrix)) check(MatMAIJGetAIJ(matrix, &holder));
  return holder;
}

// The device sums the diagonal part, which is nearly all, in far less time than the host would take.
Checksums checksums_as_sent(Mat matrix, const UploadedMatrix &upload) {
  if (!upload.of_own_rows.empty()) return upload.of_own_rows;
  Checksums all = upload.diagonal.pattern->imported_checksums();
  all.insert(all.begin(), checksum_of(upload.diagonal.device(), upload.values_as_given));
  const Checksums others = MatrixChecksums(matrix, MatrixChecksums::Parts::off_diagonal).finish();
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

}  // namespace

bool SparseCopy::is_current(Mat matrix) const {
  return id_of(matrix) == id_ && stamp_.same_state(holder_of_values(matrix));
}

Mat SparseCopy::holder_in_doubt(Mat matrix) const {
  return is_current(matrix) && read_at_ != users_code_runs() ? holder_of_values(matrix) : nullptr;
}

bool SparseCopy::confirm(MatrixChecksums &of_holder) {
  const PhaseScope phase(Phase::matrix_check);
  if (of_holder.finish() == checksums_) {
    read_at_ = users_code_runs();
    return true;
  }
  stamp_ = {};
  changes_unnoted_ = true;
  return false;
}

bool SparseCopy::equals(Mat matrix) {
  Mat holder = holder_in_doubt(matrix);
  if (!holder) return true;
  MatrixChecksums of_holder(holder);
  return confirm(of_holder);
}

UploadedMatrix SparseCopy::upload_diagonal(Mat matrix) {
  if (device_.group().ranks_share()) {
    const Matrix gathered = rows_.send(device_, matrix, Between::kept);
    return {matrix, gathered, rows_};
  }
  LocalMatrix local(matrix, local_parts(matrix).diagonal);
  return {matrix, MatrixImport(device_.here(), local.host(), diagonal_pattern_, layouts_of(matrix).rows->rstart)};
}

void SparseCopy::send(Mat matrix, const MatrixStamp &stamp, const UploadedMatrix *uploaded) {
  stamp_ = {};
  Owned<Mat, MatDestroy> expanded;
  if (is_maij(matrix)) check(MatConvert(matrix, MATAIJ, MAT_INITIAL_MATRIX, expanded.out()));
  Mat entries = expanded ? expanded : matrix;
  if (std::exchange(comm_, comm_of(matrix)) != comm_of(matrix)) device_ = device_.on(comm_);
  const Group &group = device_.group();
  group.all()->together([&] {
    Matrix diagonal;
    std::optional<OffDiagonal> off_diagonal;
    group.in_each([&] {
      if (group.members().any(!uploaded)) uploaded = nullptr;
      const UploadedMatrix upload = uploaded ? *uploaded : upload_diagonal(entries);
      diagonal = upload.diagonal;
      diagonal_pattern_ = diagonal.pattern;
      rows_ = upload.rows;
      checksums_ = expanded ? MatrixChecksums(holder_of_values(matrix)).finish() : checksums_as_sent(matrix, upload);
      read_at_ = upload.read_at;
      if (group.groups() > 1) off_diagonal = gather_off_diagonal(group, entries, Between::kept);
    });
    group.on_owners([&] {
      if (!off_diagonal) return product_.set_up({diagonal});
      product_.set_up(couplings_.add_to(diagonal, std::move(*off_diagonal), {group, layouts_of(entries).columns}));
    });
  });
  id_ = id_of(matrix);
  stamp_ = stamp;
}

void SparseCopy::update(Mat matrix, DeviceMats &solve) {
  MPI_Comm comm = comm_of(matrix);
  MatrixStamp now;
  on_all_ranks(comm, [&] { now = MatrixStamp::of(holder_of_values(matrix)); });
  const auto is_of_now = [&](const UploadedMatrix &upload) { return upload.stamp == now && !is_maij(matrix); };
  const auto upload = std::find_if(solve.uploads.begin(), solve.uploads.end(), is_of_now);
  const UploadedMatrix *uploaded = upload == solve.uploads.end() ? nullptr : &*upload;
  // A set-up may have seen a change that the stamp does not show.
  if (on_any_rank(comm, uploaded || id_of(matrix) != id_ || !(now == stamp_))) send(matrix, now, uploaded);

  // A program that has changed the matrix unnoted will do so again, and would have every solve done twice.
  const bool checks_now = solve.checks_before_solving || changes_unnoted_;
  if (on_any_rank(comm, checks_now && !equals(matrix))) send(matrix, now, nullptr);
}

}  // namespace gpupc
