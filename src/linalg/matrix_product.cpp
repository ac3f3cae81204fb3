#include "linalg/matrix_product.hpp"

#include "base/powers_of_two.hpp"
#include "device/tuning.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "linalg/matrix_product";

// How many work-items should share a column of a block of c = a b. With 1, one owns the whole block.
int lanes_for(const Matrix &c, const Pattern &a) {
  const std::size_t items = tuning::product_items_per_unit * c.device().traits().compute_units;
  const std::size_t spare = items / std::max(c.pattern->entries(), 1) / c.block.columns;
  const std::size_t useful = a.entries() / std::max(a.rows(), 1) / tuning::least_terms_per_lane;
  return floor_power_of_two(std::min<std::size_t>({spare, useful, tuning::lanes_per_row_team}));
}

void multiply_in_teams(const Matrix &a, const Matrix &b, int wanted_lanes, const Matrix &c) {
  Kernel &kernel = c.device().kernel(kernel_file, c.config(), "multiply_in_teams");
  const int lanes = std::min(wanted_lanes, static_cast<int>(kernel.group_size()));
  kernel.launch(kernel.cover(std::size_t{1} * c.pattern->entries() * c.block.columns * lanes), c.pattern->rows(), lanes,
                a.block.columns, a.pattern->on_device().arguments(), a.values, b.pattern->on_device().arguments(),
                b.values, c.pattern->on_device().arguments(), c.values);
}

}  // namespace

Matrix product_on(const SharedPattern &pattern, const Matrix &a, const Matrix &b) {
  Matrix c = Matrix::allocate(pattern, {a.block.rows, b.block.columns}, a.values.field());
  // Without the columns of b, the time for a row is its length times that of the result's.
  const bool has_long_rows = a.pattern->fingerprint().longest_row > tuning::longest_searched_row;
  if (const int lanes = lanes_for(c, *a.pattern); lanes > 1 && !has_long_rows) {
    multiply_in_teams(a, b, lanes, c);
    return c;
  }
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

Matrix in_full(const Matrix &a) {
  if (a.stored != Symmetry::general) return copy_on(a.pattern->symmetrized_upper(), a);
  return a.pattern->fingerprint().symmetric ? a : copy_on(a.pattern->with_twins(), a);
}

Matrix scaled(const Buffer<double> &row_scale, const Matrix &a, const Buffer<double> &column_scale) {
  Matrix c = Matrix::allocate(a.pattern, a.block, a.values.field());
  Kernel &kernel = c.device().kernel(kernel_file, c.config(), "scale_entries");
  kernel.launch(kernel.cover(a.pattern->entries()), a.pattern->rows(), a.pattern->on_device().arguments(), a.values,
                row_scale, column_scale, c.values);
  return c;
}

}  // namespace gpupc
