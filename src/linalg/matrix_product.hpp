// Matrices that are computed from others on the device. Blocks may be rectangular. Results repeat bit for bit.
#pragma once
#include "linalg/matrix.hpp"

namespace gpupc {

// The entries of a b that are in `pattern`. Both must store all their entries.
Matrix product_on(const SharedPattern &pattern, const Matrix &a, const Matrix &b);

// The entries of the matrix that are in `pattern`, with zeros where it has none.
Matrix copy_on(const SharedPattern &pattern, const Matrix &a, Transpose transpose = Transpose::no,
               Conjugate conjugate = Conjugate::no);

inline Matrix transposed(const Matrix &a, Conjugate conjugate = Conjugate::no) {
  return copy_on(a.pattern->transposed(), a, Transpose::yes, conjugate);
}

}  // namespace gpupc
