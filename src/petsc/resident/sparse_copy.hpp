#pragma once
#include "linalg/host_matrix.hpp"
#include "petsc/halo.hpp"
#include "petsc/resident/device_mat.hpp"

namespace gpupc {

// The copy of an AIJ, BAIJ, SBAIJ or MAIJ matrix.
class SparseCopy final : public DeviceMat {
 public:
  explicit SparseCopy(Device device) : device_(std::move(device)) {}

  void update(Mat matrix, DeviceMats &solve) override;
  bool is_current(Mat matrix) const override;
  Operator &product() override { return product_; }

 private:
  void send(Mat matrix, const UploadedMatrix *uploaded);
  // Returns the ghosts.
  std::vector<PetscInt> import_off_diagonal(Mat matrix, DistributedMatrix &imported);
  Matrix import_part(Mat matrix, const HostMatrix &host, SharedPattern &pattern) const;

  Device device_;
  PetscObjectId id_ = -1;
  MatrixStamp stamp_;
  SharedPattern diagonal_pattern_, off_diagonal_pattern_;
  std::shared_ptr<Halo> halo_;
  DistributedOperator product_;
};

}  // namespace gpupc
