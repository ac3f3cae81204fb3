#pragma once
#include "linalg/operator.hpp"
#include "linalg/packing.hpp"
#include "linalg/permutation.hpp"

namespace gpupc {

// A block diagonal matrix as an operator. Its x may be its y.
class BlockDiagonal final : public Operator {
 public:
  explicit BlockDiagonal(Device device) : device_(std::move(device)) {}

  // Copies square `blocks` of this size, which are in the given numbering; the vectors have the caller's.
  void set_up(const Scalars &blocks, int block_size, const SharedPermutation &numbering = {},
              const Packing &packing = {});

  Shape shape() const override;
  Cost cost() const override;

 private:
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;
  void do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) override;

  Device device_;
  KernelConfig config_;
  int block_rows_ = 0;
  Scalars packed_;
};

}  // namespace gpupc
