#include "precond/rearrangement.hpp"

#include <algorithm>
#include <cmath>

#include "base/phase.hpp"
#include "device/reduction.hpp"
#include "linalg/matrix_product.hpp"
#include "linalg/ordering.hpp"
#include "linalg/parallel/items.hpp"
#include "linalg/rank_limit.hpp"
#include "linalg/update_queue.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/rearrangement";

// A block matrix entry by entry, with the position of each in its values.
struct ScalarPattern {
  HostPattern pattern;
  Indices sources;
};

// Column j becomes new_column(j).
template <class NewColumn>
ScalarPattern scalars_of(const Matrix &a, const NewColumn &new_column) {
  const PatternView blocks = a.pattern->on_host();
  const int size = a.block.rows, rows = a.shape().rows;
  require_within_rank_limit(std::int64_t{blocks.entries()} * size * size, "scalar entries to match");
  const auto for_each_entry = [&](int row, const auto &visit) {
    for (int at = blocks.start[row / size]; at < blocks.start[row / size + 1]; ++at) {
      for (int c = 0; c < size; ++c)
        visit(new_column(blocks.column[at] * size + c), (at * size + c) * size + row % size);
    }
  };
  ScalarPattern made{
      build_pattern(rows, rows,
                    [&](int row, const auto &emit) { for_each_entry(row, [&](int column, int) { emit(column); }); }),
      {}};
  const PatternView scalars = made.pattern.view();
  made.sources.resize(scalars.entries());
  for_each_index(rows, [&](int row) {
    for_each_entry(row, [&](int column, int source) {
      made.sources[std::lower_bound(scalars[row].first, scalars[row].last, column) - scalars.column] = source;
    });
  });
  return made;
}

// y at to_i = scale_i (x at from_i). An empty index is the identity.
void move_and_scale(const Buffer<int> &from, const Buffer<double> &scale, const Buffer<int> &to, const Vector &x,
                    const Vector &y) {
  Kernel &kernel = y.queue().device().kernel(kernel_file, {y.field()}, "move_and_scale");
  kernel.launch(kernel.cover(y.size()), y.size(), y.right_hand_sides(), from, scale, to, x.values(), y.values());
}

}  // namespace

bool has_weak_diagonal(const Matrix &a, double most_ratio) {
  const int rows = a.pattern->rows();
  Reduction reduction(a.device());
  reduction.run(a.device().kernel(kernel_file, a.config(), "count_weak_rows"), rows, a.values.field(), rows,
                a.arguments(), most_ratio);
  return reduction.sums()[0].real() > 0;
}

std::variant<Matching, UnmatchedRow> match_scalars(const Matrix &a) {
  const PhaseScope phase(Phase::matching);
  const ScalarPattern scalars = scalars_of(a, [](int column) { return column; });
  const std::vector<double> words = a.device().download<double>(a.values);
  std::vector<double> magnitudes(scalars.sources.size());
  const bool complex = a.values.field() == Field::complex;
  for_each_index(scalars.pattern.view().entries(), [&](int at) {
    const std::size_t source = scalars.sources[at];
    magnitudes[at] = complex ? std::hypot(words[2 * source], words[2 * source + 1]) : std::abs(words[source]);
  });
  return maximum_product_matching(scalars.pattern.view(), magnitudes);
}

Rearrangement::Rearrangement(const Matrix &a, Matching matching)
    : matching_(std::move(matching)),
      column_of_(a.device().upload(matching_.column_of)),
      row_scale_(a.device().upload(matching_.row_scale)) {
  const PhaseScope phase(Phase::analysis);
  const Indices &column_of = matching_.column_of;
  std::vector<double> moved_column_scale(column_of.size());
  bool leaves = false;
  for (int row = 0; row < a.shape().rows; ++row) {
    moved_column_scale[row] = matching_.column_scale[column_of[row]];
    leaves |= column_of[row] / a.block.rows != row / a.block.rows;
  }
  if (!leaves) return;
  const Indices row_of = inverse_permutation(column_of);
  ScalarPattern scalars = scalars_of(a, [&](int column) { return row_of[column]; });
  moved_column_scale_ = a.device().upload(moved_column_scale);
  sources_ = a.device().upload(scalars.sources);
  moved_ = Pattern::upload(a.device(), std::move(scalars.pattern));
}

Matrix Rearrangement::of(const Matrix &a) const {
  const Matrix moved = Matrix::allocate(moved_, BlockShape(), a.values.field());
  gather_items(a.device(), sources_, a.values, {scalar_bytes(a.values.field())}, moved.values);
  return scaled(row_scale_, moved, moved_column_scale_);
}

void Rearrangement::scale_rows(const Vector &x, const Vector &y) const { move_and_scale({}, row_scale_, {}, x, y); }

void Rearrangement::move_columns(const Vector &x, const Vector &y, Transpose transpose) const {
  if (transpose == Transpose::no) return move_and_scale({}, moved_column_scale_, column_of_, x, y);
  move_and_scale(column_of_, moved_column_scale_, {}, x, y);
}

}  // namespace gpupc
