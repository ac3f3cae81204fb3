#pragma once
#include "linalg/csr_flags.h"
#include "linalg/pattern.hpp"

namespace gpupc {

// Kernels hold whole blocks in private memory.
constexpr int largest_block_size = 16;

enum class Transpose { no, yes };

// With the last two, only the upper triangle is read, whatever the pattern has below it.
enum class Symmetry { general, upper_symmetric, upper_hermitian };

// In scalars.
struct Shape {
  int rows = 0;
  int columns = 0;

  Shape transposed() const { return {columns, rows}; }
};

// Block CSR on the device, in full precision. Copies share their pattern and their values.
struct Matrix {
  SharedPattern pattern;
  BlockShape block;
  Scalars values;
  Symmetry stored = Symmetry::general;

  // Its values are not set.
  static Matrix allocate(const SharedPattern &pattern, BlockShape block, Field field) {
    return {pattern, block, pattern->device().allocate_scalars(field, block.scalars() * pattern->entries())};
  }

  const Device &device() const { return pattern->device(); }
  Shape shape() const { return {pattern->rows() * block.rows, pattern->columns() * block.columns}; }
  KernelConfig config() const { return {values.field(), block}; }

  // Of all the entries that it stands for, or that its transpose does.
  const Pattern &pattern_as_read(Transpose transpose = Transpose::no) const {
    if (pattern->fingerprint().symmetric) return *pattern;
    if (stored != Symmetry::general) return *pattern->symmetrized_upper();
    return transpose == Transpose::yes ? *pattern->transposed() : *pattern;
  }

  // For CSR_PARAMETERS in kernels/linalg/csr.clh.
  auto arguments(Transpose transpose = Transpose::no) const {
    const int flags = (stored == Symmetry::general ? 0 : CSR_MIRRORED) |
                      (stored == Symmetry::upper_hermitian ? CSR_HERMITIAN : 0) |
                      (transpose == Transpose::yes ? CSR_TRANSPOSED : 0);
    return std::make_tuple(pattern->on_device().arguments(), std::cref(values), flags);
  }
};

}  // namespace gpupc
