#include "sparse/matrix_copy.hpp"

#include <cmath>

#include "opencl/phase.hpp"

namespace gpupc {

void MatrixCopy::update(const HostMatrix &matrix) {
  const PhaseScope phase(Phase::matrix_upload);
  drop_values();
  Buffer values = device_.allocate(matrix.value_bytes());
  device_.write(values, matrix.values, matrix.value_bytes());
  update(matrix, std::move(values));
}

void MatrixCopy::update(const HostMatrix &matrix, Buffer values) {
  const Survey now = gpupc::survey(matrix.pattern);
  if (!(now == survey_)) {
    survey_ = {};
    copy_ = {};
    copy_.pattern = upload_pattern(device_, matrix.pattern);
    survey_ = now;
  }
  copy_.values = std::move(values);
  copy_.form = matrix.form;
}

std::optional<int> MatrixCopy::find_nonfinite(const HostMatrix &matrix) const {
  constexpr int per_item = 8;
  const int per_block = matrix.variant.block_size * matrix.variant.block_size;
  const cl_long scalars = cl_long{per_block} * matrix.pattern.entries();
  const FirstRows first(device_, 1);
  device_.kernel(Program::vector, matrix.variant, "find_nonfinite")((scalars + per_item - 1) / per_item, scalars,
                                                                    per_block, copy_.values, first.buffer());
  const int block = first.read()[0];
  if (block == FirstRows::none) return std::nullopt;
  std::vector<double> words(matrix.variant.block_bytes() / sizeof(double));
  device_.read(copy_.values, words.data(), matrix.variant.block_bytes(), block * matrix.variant.block_bytes());
  const auto word = std::find_if(words.begin(), words.end(), [](double value) { return !std::isfinite(value); });
  const int size = matrix.variant.block_size, *start = matrix.pattern.start;
  const auto block_row = std::upper_bound(start, start + matrix.pattern.rows, block) - start - 1;
  return static_cast<int>(block_row * size + (word - words.begin()) / (matrix.variant.complex ? 2 : 1) % size);
}

}  // namespace gpupc
