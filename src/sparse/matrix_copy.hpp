#pragma once
#include <optional>

#include "sparse/csr_matrix.hpp"

namespace gpupc {

// A caller's block CSR matrix, with blocks by columns. Its arrays stay the caller's.
struct HostMatrix {
  PatternView pattern;
  const void *values = nullptr;
  Variant variant;  // the block size as stored, and the scalar type
  int form = form::plain;

  std::size_t value_bytes() const { return variant.block_bytes() * pattern.entries(); }
};

// The device's copy of a caller's matrix, as it is stored. The pattern stays, and is sent again only when it
// changes. The values are needed only during a set-up.
class MatrixCopy {
 public:
  explicit MatrixCopy(Device device) : device_(std::move(device)) {}

  void update(const HostMatrix &matrix);
  // For values that are on the device already.
  void update(const HostMatrix &matrix, Buffer values);
  void drop_values() { copy_.values = {}; }

  const Survey &survey() const { return survey_; }
  const CsrMatrix &matrix() const { return copy_; }
  // The first scalar row of `matrix`, which was the last one copied, that holds NaN or Inf.
  std::optional<int> find_nonfinite(const HostMatrix &matrix) const;

 private:
  Device device_;
  Survey survey_;
  CsrMatrix copy_;
};

}  // namespace gpupc
