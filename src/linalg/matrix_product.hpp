// Matrices that are computed from others on the device. Blocks may be rectangular. Results repeat bit for bit.
#pragma once
#include "linalg/matrix.hpp"

namespace gpupc {

// The entries of a b that are in `pattern`. Both must store all their entries.
Matrix product_on(const SharedPattern &pattern, const Matrix &a, const Matrix &b);

// The entries of the matrix that are in `pattern`, with zeros where it has none.
Matrix copy_on(const SharedPattern &pattern, const Matrix &a, Transpose transpose = Transpose::no,
               Conjugate conjugate = Conjugate::no);

// With all its entries stored, on a symmetric pattern. It is the matrix itself if that has them.
Matrix in_full(const Matrix &a);

// diag(row_scale) a diag(column_scale), for a matrix that stores all its entries. An empty scale is all ones.
Matrix scaled(const Buffer<double> &row_scale, const Matrix &a, const Buffer<double> &column_scale);

inline Matrix transposed(const Matrix &a, Conjugate conjugate = Conjugate::no) {
  return copy_on(a.pattern->transposed(), a, Transpose::yes, conjugate);
}

}  // namespace gpupc
