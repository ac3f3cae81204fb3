#include "linalg/nonfinite.hpp"

#include <algorithm>
#include <cmath>

#include "device/status.hpp"

namespace gpupc {
namespace {

// Searches `count` blocks in host memory, which are the matrix's from `first_block` on.
std::optional<int> search_blocks(RowOffsets offsets, const KernelConfig &config, std::size_t first_block,
                                 const void *blocks, std::size_t count) {
  const auto *begin = static_cast<const double *>(blocks), *end = begin + count * config.block_bytes() / sizeof(double);
  const double *word = std::find_if(begin, end, [](double value) { return !std::isfinite(value); });
  if (word == end) return std::nullopt;
  const std::size_t scalar = (word - begin) * sizeof(double) / scalar_bytes(config.field);
  const int block_row = offsets.row_of(first_block + scalar / config.block.scalars());
  return block_row * config.block.rows + static_cast<int>(scalar % config.block.rows);
}

std::optional<int> find_nonfinite_block(const Matrix &matrix) {
  constexpr int scalars_per_item = 8;
  const auto per_block = static_cast<int>(matrix.block.scalars());
  const cl_long scalars = cl_long{per_block} * matrix.pattern->entries();
  const DeviceStatus first(matrix.device());
  Kernel &kernel = matrix.device().kernel("linalg/nonfinite", {matrix.values.field()}, "find_nonfinite");
  kernel.launch(kernel.cover((scalars + scalars_per_item - 1) / scalars_per_item), scalars, per_block, matrix.values,
                first.slots());
  return first.read()[0];
}

}  // namespace

std::optional<int> find_nonfinite_row(const Matrix &matrix) {
  const std::optional<int> block = find_nonfinite_block(matrix);
  if (!block) return std::nullopt;
  const std::size_t bytes = matrix.config().block_bytes();
  std::vector<double> words(bytes / sizeof(double));
  matrix.device().read(matrix.values, words.data(), bytes, *block * bytes);
  return search_blocks(matrix.pattern->row_offsets(), matrix.config(), *block, words.data(), 1);
}

std::optional<int> find_nonfinite_row(const HostMatrix &matrix) {
  return search_blocks(matrix.pattern, {matrix.field, matrix.block}, 0, matrix.values, matrix.pattern.entries());
}

}  // namespace gpupc
