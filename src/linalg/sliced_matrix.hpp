#pragma once
#include "linalg/operator.hpp"
#include "linalg/packing.hpp"
#include "linalg/slicing.hpp"

namespace gpupc {

// What a SlicedMatrix S is made from.
struct SlicedSource {
  Matrix matrix;
  Transpose transpose = Transpose::no;
  SharedPermutation numbering = {};  // of the matrix and the diagonal; the vectors have the caller's
  DiagonalBlocks diagonal = {};      // D, for products that ask for it
};

enum class Identity { omitted, added };
enum class Diagonal { omitted, applied };

// The terms of y = D (base + scale (I + S) x). I and D need a square matrix.
struct ProductTerms {
  Vector base = {};  // may be y, or empty
  double scale = 1;
  Identity identity = Identity::omitted;
  Diagonal diagonal = Diagonal::omitted;
};

// A copy of a matrix, of any shape, in the layout that is fast to multiply by.
class SlicedMatrix {
 public:
  explicit SlicedMatrix(EmptyRows empty_rows = EmptyRows::written) : empty_rows_(empty_rows) {}

  // Takes the values. It slices the pattern only if that is new.
  void set_up(const SlicedSource &source, const Packing &packing = {});
  // x must not be y.
  void multiply(const Vector &x, const Vector &y, const ProductTerms &terms = {}) const;
  // S with all its entries, as they were rounded, in the numbering of its source.
  Matrix unpack() const;

  Shape shape() const;
  // Of the matrix alone, without the vectors.
  Cost cost() const;

 private:
  const Device &device() const { return layout_->pattern->device(); }
  void pack_values(const SlicedSource &source, const Buffer<int> &status) const;

  EmptyRows empty_rows_;
  KernelConfig config_;
  std::optional<SlicedPattern> layout_;
  Scalars values_, diagonal_;
};

}  // namespace gpupc
