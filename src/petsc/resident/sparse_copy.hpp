#pragma once
#include "linalg/parallel/distributed_operator.hpp"
#include "petsc/couplings.hpp"
#include "petsc/resident/device_mat.hpp"

namespace gpupc {

// The copy of an AIJ, BAIJ, SBAIJ or MAIJ matrix.
class SparseCopy final : public DeviceMat {
 public:
  explicit SparseCopy(SharedDevice device) : device_(std::move(device)) {}

  void update(Mat matrix, DeviceMats &solve) override;
  bool is_current(Mat matrix) const override;
  Mat holder_in_doubt(Mat matrix) const override;
  bool confirm(MatrixChecksums &of_holder) override;
  Operator &product() override { return product_; }

 private:
  void send(Mat matrix, const MatrixStamp &stamp, const UploadedMatrix *uploaded);
  bool equals(Mat matrix);
  UploadedMatrix upload_diagonal(Mat matrix);

  SharedDevice device_;
  PetscObjectId id_ = -1;
  MatrixStamp stamp_;
  Checksums checksums_;  // of what was sent
  long read_at_ = 0;     // the count of users_code_runs at which the host last had those
  bool changes_unnoted_ = false;
  SharedPattern diagonal_pattern_;
  MPI_Comm comm_ = MPI_COMM_NULL;  // that the device's group is for
  GatheredRows rows_;
  Couplings couplings_;
  DistributedOperator product_;
};

}  // namespace gpupc
