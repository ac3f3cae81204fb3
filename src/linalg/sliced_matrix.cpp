#include "linalg/sliced_matrix.hpp"

#include "base/phase.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "linalg/sliced_matrix";

Kernel &product_kernel(const Device &device, const KernelConfig &config, bool shared_rows) {
  return device.kernel(kernel_file, config, shared_rows ? "multiply_shared_rows" : "multiply");
}

// The lanes that share a row must be in one work-group.
int most_lanes_per_row(const Device &device, const KernelConfig &config) {
  constexpr bool shared_rows = true;
  return static_cast<int>(std::min<std::size_t>(product_kernel(device, config, shared_rows).group_size(), SLICE_LANES));
}

const SharedPattern &applied_pattern(const SlicedSource &source) {
  const SharedPattern &stored = source.matrix.pattern;
  if (source.matrix.stored != Symmetry::general) return stored->symmetrized_upper();
  return source.transpose == Transpose::yes ? stored->transposed() : stored;
}

}  // namespace

void SlicedMatrix::set_up(const SlicedSource &source, const Packing &packing) {
  config_ = source.matrix.config().stored_in(packing.precision);
  if (source.transpose == Transpose::yes) config_.block = config_.block.transposed();
  const SharedPattern &pattern = applied_pattern(source);
  const SliceLimits limits{most_lanes_per_row(pattern->device(), config_), widest_slice(*pattern, config_.block)};
  if (!layout_ || layout_->pattern != pattern || layout_->numbering != source.numbering || layout_->limits != limits) {
    values_ = {};
    layout_.emplace(pattern, source.numbering, limits, empty_rows_);
  }

  const PhaseScope phase(Phase::pack);
  device().reserve_blocks(values_, config_, layout_->padded_entries);
  if (source.diagonal.blocks) {
    device().reserve_blocks(diagonal_, config_, pattern->rows());
  } else {
    diagonal_ = {};
  }
  pack_values(source, packing.status);
}

void SlicedMatrix::pack_values(const SlicedSource &source, const Buffer<int> &status) const {
  const Pattern &pattern = *layout_->pattern;
  Kernel &kernel = device().kernel(kernel_file, config_, "pack_slice_values");
  kernel.launch(kernel.cover(layout_->lanes()), layout_->arguments(), pattern.on_device().arguments(),
                device_inverse_order(source.numbering), source.matrix.arguments(source.transpose),
                source.diagonal.blocks, source.diagonal.transpose == Transpose::yes, pattern.rows(), values_, diagonal_,
                status);
}

Matrix SlicedMatrix::unpack() const {
  Matrix matrix = Matrix::allocate(layout_->pattern, config_.block, config_.field);
  Kernel &kernel = device().kernel(kernel_file, config_, "unpack_slice_values");
  kernel.launch(kernel.cover(layout_->lanes()), layout_->arguments(), matrix.pattern->on_device().start,
                device_inverse_order(layout_->numbering), values_, matrix.values);
  return matrix;
}

void SlicedMatrix::multiply(const Vector &x, const Vector &y, const ProductTerms &terms) const {
  Kernel &kernel = product_kernel(device(), config_.with_right_hand_sides(x.right_hand_sides()), layout_->shared_rows);
  kernel.launch(kernel.cover(layout_->lanes()), layout_->arguments(), layout_->short_offsets, layout_->columns, values_,
                terms.diagonal == Diagonal::applied ? diagonal_ : Scalars(), terms.base.values(), terms.scale,
                terms.identity == Identity::added, x.values(), x.size(), y.values(), y.size());
}

Shape SlicedMatrix::shape() const {
  if (!layout_) return {};
  return {layout_->pattern->rows() * config_.block.rows, layout_->pattern->columns() * config_.block.columns};
}

Cost SlicedMatrix::cost() const {
  if (!layout_) return {};
  return {2.0 * layout_->pattern->entries() * static_cast<double>(config_.block.scalars()),
          layout_->bytes() + values_.bytes() + diagonal_.bytes(), 1};
}

}  // namespace gpupc
