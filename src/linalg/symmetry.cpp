#include "linalg/symmetry.hpp"

#include "device/reduction.hpp"

namespace gpupc {
namespace {

bool is_nearer_to_hermitian(const Matrix &matrix) {
  const int rows = matrix.pattern->rows();
  Reduction reduction(matrix.device());
  reduction.run(matrix.device().kernel("linalg/symmetry", matrix.config(), "measure_symmetry"), rows,
                matrix.values.field(), rows, matrix.arguments());
  const auto [from_symmetric, from_hermitian] = reduction.sums();
  return from_hermitian.real() < from_symmetric.real();
}

}  // namespace

Symmetry symmetry_of(const Matrix &matrix, const Buffer<double> &row_scale, const Buffer<double> &column_scale,
                     Ranks &ranks) {
  constexpr double rounding = 1e-13;
  if (matrix.stored != Symmetry::general) return matrix.stored;
  Kernel &kernel = matrix.device().kernel("linalg/symmetry", matrix.config(), "largest_asymmetry");
  const auto symmetry_of_every = [&](int stride) {
    Reduction reduction(matrix.device());
    reduction.run(kernel, matrix.pattern->entries() / stride + 1, matrix.values.field(), matrix.pattern->rows(), stride,
                  matrix.arguments(), row_scale, column_scale);
    const auto [from_symmetric, from_hermitian] = reduction.maxima();
    if (ranks.max(from_symmetric) <= rounding) return Symmetry::upper_symmetric;
    return ranks.max(from_hermitian) <= rounding ? Symmetry::upper_hermitian : Symmetry::general;
  };
  // A sample shows most asymmetry. Its stride is a prime, so that it does not keep to one entry of a stencil.
  constexpr int sample_stride = 1009;
  return symmetry_of_every(sample_stride) == Symmetry::general ? Symmetry::general : symmetry_of_every(1);
}

Matrix from_upper_triangle(Matrix matrix) {
  if (matrix.stored != Symmetry::general) return matrix;
  const bool hermitian = matrix.values.field() == Field::complex && is_nearer_to_hermitian(matrix);
  matrix.stored = hermitian ? Symmetry::upper_hermitian : Symmetry::upper_symmetric;
  return matrix;
}

}  // namespace gpupc
