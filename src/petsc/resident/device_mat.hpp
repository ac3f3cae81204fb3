#pragma once
#include "petsc/halo.hpp"
#include "petsc/resident/matrix_stamp.hpp"

namespace gpupc {

// A matrix's diagonal part as a set-up has sent it to the device. A resident solve that follows need not send it again.
struct UploadedMatrix {
  MatrixStamp stamp;
  Matrix diagonal;
};

// The device's copy of a KSP's operator.
class DeviceMat {
 public:
  // Why `matrix` can have none.
  static std::optional<std::string> why_not_resident(Mat matrix);

  explicit DeviceMat(Device device) : device_(std::move(device)) {}

  // Collective. Without an upload, it does nothing if the matrix is unchanged. An upload that is stale is not used.
  void update(Mat matrix, const std::optional<UploadedMatrix> &uploaded);
  bool is_current(Mat matrix) const { return stamp_.same_state(matrix); }
  Operator &product() { return product_; }

 private:
  Matrix import_part(Mat matrix, Mat part, SharedPattern &pattern) const;

  Device device_;
  MatrixStamp stamp_;
  SharedPattern diagonal_pattern_, off_diagonal_pattern_;
  std::shared_ptr<Halo> halo_;
  DistributedOperator product_;
};

}  // namespace gpupc
