#include "linalg/matrix_product.hpp"

#include "device/tuning.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "linalg/matrix_product";

}  // namespace

Matrix product_on(const SharedPattern &pattern, const Matrix &a, const Matrix &b) {
  Matrix c = Matrix::allocate(pattern, {a.block.rows, b.block.columns}, a.values.field());
  // Without the columns of b, the time for a row is its length times that of the result's.
  const bool has_long_rows = a.pattern->fingerprint().longest_row > tuning::longest_searched_row;
  const DevicePattern b_by_columns = has_long_rows ? b.pattern->transposed()->on_device() : DevicePattern();
  Kernel &kernel = c.device().kernel(kernel_file, c.config(), "multiply_matrices");
  kernel.launch(kernel.cover(pattern->entries()), pattern->rows(), a.block.columns, a.pattern->on_device().arguments(),
                a.values, b.pattern->on_device().arguments(), b.values, b_by_columns.arguments(),
                pattern->on_device().arguments(), c.values);
  return c;
}

Matrix copy_on(const SharedPattern &pattern, const Matrix &a, Transpose transpose, Conjugate conjugate) {
  Matrix c = Matrix::allocate(pattern, transpose == Transpose::yes ? a.block.transposed() : a.block, a.values.field());
  Kernel &kernel = c.device().kernel(kernel_file, c.config(), "copy_entries");
  kernel.launch(kernel.cover(pattern->entries()), pattern->rows(), a.arguments(transpose), conjugate == Conjugate::yes,
                pattern->on_device().arguments(), c.values);
  return c;
}

Matrix scaled(const Buffer<double> &row_scale, const Matrix &a, const Buffer<double> &column_scale) {
  Matrix c = Matrix::allocate(a.pattern, a.block, a.values.field());
  Kernel &kernel = c.device().kernel(kernel_file, c.config(), "scale_entries");
  kernel.launch(kernel.cover(a.pattern->entries()), a.pattern->rows(), a.pattern->on_device().arguments(), a.values,
                row_scale, column_scale, c.values);
  return c;
}

}  // namespace gpupc
