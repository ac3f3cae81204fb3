#include "precond/rearranged.hpp"

namespace gpupc {

std::optional<Failure> Rearranged::set_up(const Matrix &a) {
  field_ = a.values.field();
  return inner_->set_up(rearrangement_.of(a));
}

void Rearranged::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  const Vector input = input_.like(device_, x), output = output_.like(device_, x);
  if (transpose == Transpose::no) {
    rearrangement_.scale_rows(x, input);
    inner_->apply(input, output);
    rearrangement_.move_columns(output, y, transpose);
  } else {
    rearrangement_.move_columns(x, input, transpose);
    inner_->apply(input, output, transpose);
    rearrangement_.scale_rows(output, y);
  }
}

void Rearranged::do_apply_half(Half half, const Vector &x, const Vector &y) {
  const Vector between = input_.like(device_, x);
  if (half == Half::left) {
    rearrangement_.scale_rows(x, between);
    inner_->apply_half(half, between, y);
  } else {
    inner_->apply_half(half, x, between);
    rearrangement_.move_columns(between, y, Transpose::no);
  }
}

Cost Rearranged::cost() const {
  const std::size_t rows = shape().rows;
  const Cost of_one_pass{static_cast<double>(rows), rows * (2 * scalar_bytes(field_) + sizeof(double)), 1};
  return inner_->cost() + 2 * of_one_pass;
}

void Rearranged::describe(Report &report) const {
  const Indices &column_of = rearrangement_.matching().column_of;
  int moved = 0;
  for (std::size_t row = 0; row < column_of.size(); ++row) moved += column_of[row] != static_cast<int>(row);
  report.add_line(moved, " columns are moved to the diagonal; what follows is of that matrix, by scalars");
  report.add_figure("moved_columns", moved);
  inner_->describe(report);
}

}  // namespace gpupc
