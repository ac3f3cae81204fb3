#include "petsc/resident/nest_copy.hpp"

#include <algorithm>

#include "linalg/vector_operations.hpp"
#include "petsc/collectives.hpp"

namespace gpupc {

std::vector<Mat> blocks_of(Mat nest) {
  PetscInt rows = 0, columns = 0;
  Mat **table = nullptr;
  check(MatNestGetSubMats(nest, &rows, &columns, &table));
  std::vector<Mat> blocks;
  for (PetscInt i = 0; i < rows; ++i) blocks.insert(blocks.end(), table[i], table[i] + columns);
  return blocks;
}

void NestCopy::update_strips(std::vector<Strip> &strips, PetscLayout layout, const std::vector<IS> &indices) const {
  strips.resize(indices.size());
  for (std::size_t k = 0; k < strips.size(); ++k) {
    std::unique_ptr<Selection> &selection = strips[k].selection;
    if (on_any_rank(layout->comm, !selection || !selection->serves(layout, indices[k]))) {
      selection = std::make_unique<Selection>(device_, layout, indices[k]);
    }
  }
}

void NestCopy::update(Mat matrix, DeviceMats &solve) {
  PetscInt rows = 0, columns = 0;
  check(MatNestGetSize(matrix, &rows, &columns));
  std::vector<IS> row_indices(rows), column_indices(columns);
  check(MatNestGetISs(matrix, row_indices.data(), column_indices.data()));
  const Layouts layouts = layouts_of(matrix);
  const SharedDevice device = device_.on(comm_of(matrix));
  shape_ = {GroupLayout(device.group(), layouts.rows).size(), GroupLayout(device.group(), layouts.columns).size()};
  update_strips(rows_, layouts.rows, row_indices);
  update_strips(columns_, layouts.columns, column_indices);

  const std::vector<Mat> blocks = blocks_of(matrix);
  blocks_.assign(blocks.size(), nullptr);
  kept_blocks_.resize(blocks.size());
  for (std::size_t k = 0; k < blocks.size(); ++k) {
    if (blocks[k]) blocks_[k] = solve.add(blocks[k], device_, kept_blocks_[k]);
  }
}

bool NestCopy::is_current(Mat matrix) const {
  const std::vector<Mat> blocks = blocks_of(matrix);
  return std::equal(blocks.begin(), blocks.end(), blocks_.begin(), blocks_.end(),
                    [](Mat block, const auto &copy) { return block ? copy && copy->is_current(block) : !copy; });
}

Cost NestCopy::cost() const {
  Cost total;
  for (const auto &block : blocks_) {
    if (block) total += block->product().cost();
  }
  return total;
}

Vector NestCopy::entries_of(Strip &strip) const {
  return strip.entries.get(device_.here(), petsc_field, strip.selection->size());
}

void NestCopy::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  const bool plain = transpose == Transpose::no;
  std::vector<Strip> &inputs = plain ? columns_ : rows_, &outputs = plain ? rows_ : columns_;
  for (Strip &input : inputs) input.selection->restrict_to(x, entries_of(input));
  combine({}, y);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    std::optional<Vector> sum;
    for (std::size_t j = 0; j < inputs.size(); ++j) {
      const auto &block = blocks_[plain ? i * columns_.size() + j : j * columns_.size() + i];
      if (!block) continue;
      block->product().apply_add(sum.value_or(Vector()), 1, entries_of(inputs[j]), entries_of(outputs[i]), transpose);
      sum = entries_of(outputs[i]);
    }
    if (sum) outputs[i].selection->prolong(y, *sum, y);
  }
}

}  // namespace gpupc
