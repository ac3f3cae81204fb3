#pragma once
#include "sparse/csr_matrix.hpp"

namespace gpupc {

// Row p of a pattern is row order[p] of the vectors, and rank is the inverse. Empty means no renumbering.
struct Numbering {
  const int *host_rank = nullptr;
  Buffer order;
  Buffer rank;
};

// The terms of y = D (base + sign (unit I + S) x).
struct Terms {
  Buffer base;  // may be y, or empty
  double sign = 1;
  bool unit = false;
  bool diagonal = false;  // whether to apply the D that was loaded
};

// A block matrix S in the layout that is fast to multiply by. The constructor does the pattern work.
class SlicedMatrix {
 public:
  // With `skip_empty_rows`, products leave those rows of y as they are.
  SlicedMatrix(Device device, Variant variant, PatternView pattern, DevicePattern on_device, Numbering numbering = {},
               bool skip_empty_rows = false);

  // Takes the values of `source`, which is numbered as the pattern is. Faults go to `report`, if given.
  void load(const CsrMatrix &source, bool single = false, const Diagonal &diagonal = {}, const Buffer &report = {});

  // x must not be y.
  void multiply(const Buffer &x, const Buffer &y, const Terms &terms = {}, int columns = 1) const;

  // What a product reads of the matrix, padding included.
  std::size_t bytes() const;
  double flops() const { return 2.0 * entries_ * variant_.block_size * variant_.block_size; }

 private:
  bool pack_columns();
  auto layout() const { return std::tie(slice_count_, slices_, sorted_); }
  std::size_t lanes() const;

  Device device_;
  Variant variant_;
  DevicePattern pattern_;
  Numbering numbering_;
  int rows_;
  int entries_;
  int slice_count_ = 0;
  std::size_t padded_entries_ = 0;
  bool shared_rows_ = false;
  bool narrow_ = true;  // columns are 16-bit offsets from the row
  Buffer slices_, sorted_, columns_, values_, diagonal_;
};

}  // namespace gpupc
