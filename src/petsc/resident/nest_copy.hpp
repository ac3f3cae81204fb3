#pragma once
#include "petsc/resident/device_mat.hpp"
#include "petsc/resident/selection.hpp"

namespace gpupc {

// Those of a MATNEST, by rows. Null stands for zero.
std::vector<Mat> blocks_of(Mat nest);

// The copy of a MATNEST, for products with plain vectors.
class NestCopy final : public DeviceMat, private Operator {
 public:
  explicit NestCopy(SharedDevice device) : device_(std::move(device)) {}

  void update(Mat matrix, DeviceMats &solve) override;
  bool is_current(Mat matrix) const override;
  Operator &product() override { return *this; }

 private:
  // The rows or the columns that some blocks share.
  struct Strip {
    std::unique_ptr<Selection> selection;
    WorkVector entries;
  };

  void update_strips(std::vector<Strip> &strips, PetscLayout layout, const std::vector<IS> &indices) const;
  Vector entries_of(Strip &strip) const;
  Shape shape() const override { return shape_; }
  Cost cost() const override;
  bool communicates() const override { return true; }
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;

  SharedDevice device_;
  Shape shape_;
  std::vector<Strip> rows_, columns_;
  // A block that another solver uses too may be kept there instead.
  std::vector<std::shared_ptr<DeviceMat>> blocks_, kept_blocks_;
};

}  // namespace gpupc
