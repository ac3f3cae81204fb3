// What the values of matrices and vectors are. Kernels are compiled for these.
#pragma once
#include <complex>
#include <cstddef>
#include <tuple>

namespace gpupc {

enum class Field { real, complex };
// Arithmetic is always in double precision. Matrices that are only applied may be stored in single.
enum class Precision { fp32, fp64 };

enum class Conjugate { no, yes };

// The host's type for one scalar of either field.
using Complex = std::complex<double>;

constexpr std::size_t scalar_bytes(Field field, Precision precision = Precision::fp64) {
  return (field == Field::complex ? 2 : 1) * (precision == Precision::fp32 ? sizeof(float) : sizeof(double));
}

// A block's scalars are stored by columns, as in MATBAIJ.
struct BlockShape {
  int rows = 1;
  int columns = 1;

  static BlockShape square(int size) { return {size, size}; }
  BlockShape transposed() const { return {columns, rows}; }
  std::size_t scalars() const { return static_cast<std::size_t>(rows) * columns; }
  bool operator==(const BlockShape &other) const { return rows == other.rows && columns == other.columns; }
  bool operator!=(const BlockShape &other) const { return !(*this == other); }
};

// What a kernel file is compiled for. Leave at its default what the file does not depend on, so that one build serves.
struct KernelConfig {
  Field field = Field::real;
  BlockShape block = {};
  Precision storage = Precision::fp64;
  int right_hand_sides = 1;

  std::size_t block_bytes() const { return block.scalars() * scalar_bytes(field, storage); }
  // Of one block row of all right-hand sides.
  std::size_t row_bytes() const { return scalar_bytes(field) * block.rows * right_hand_sides; }
  KernelConfig stored_in(Precision precision) const { return {field, block, precision, right_hand_sides}; }
  KernelConfig with_right_hand_sides(int count) const { return {field, block, storage, count}; }
  auto key() const { return std::make_tuple(field, block.rows, block.columns, storage, right_hand_sides); }
};

}  // namespace gpupc
