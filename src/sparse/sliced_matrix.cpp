#include "sparse/sliced_matrix.hpp"

#include "opencl/phase.hpp"
#include "sparse/slicing.hpp"

namespace gpupc {

SlicedMatrix::SlicedMatrix(Device device, Variant variant, PatternView pattern, DevicePattern on_device,
                           Numbering numbering, bool skip_empty_rows)
    : device_(std::move(device)),
      variant_(variant),
      pattern_(std::move(on_device)),
      numbering_(std::move(numbering)),
      rows_(pattern.rows),
      entries_(pattern.entries()) {
  const auto most_lanes = device_.kernel(Program::apply, variant_, "multiply_shared_rows").group_size();
  const PhaseScope phase(Phase::analysis);
  const Slicing slicing = slice_rows(pattern, numbering_.host_rank, static_cast<int>(most_lanes), skip_empty_rows);
  slice_count_ = static_cast<int>(slicing.slices.size());
  padded_entries_ = slicing.padded_entries;
  shared_rows_ = slicing.shared_rows;
  slices_ = device_.upload(slicing.slices);
  if (!slicing.sorted.empty()) sorted_ = device_.upload(slicing.sorted);
  if (!pack_columns()) {
    narrow_ = false;
    pack_columns();
  }
}

std::size_t SlicedMatrix::lanes() const { return std::size_t{slice_lanes} * slice_count_; }

bool SlicedMatrix::pack_columns() {
  const FirstRows too_far(device_, 1);
  device_.reserve(columns_, padded_entries_ * (narrow_ ? sizeof(cl_short) : sizeof(cl_int)));
  device_.kernel(Program::setup, variant_, "pack_slice_columns")(
      lanes(), layout(), pattern_.arguments(), numbering_.order, numbering_.rank, narrow_, columns_, too_far.buffer());
  return too_far.read()[0] == FirstRows::none;
}

void SlicedMatrix::load(const CsrMatrix &source, bool single, const Diagonal &diagonal, const Buffer &report) {
  variant_.single = single;
  device_.reserve(values_, padded_entries_ * variant_.stored_block_bytes());
  if (diagonal.blocks) device_.reserve(diagonal_, rows_ * variant_.stored_block_bytes());
  device_.kernel(Program::setup, variant_, "pack_slice_values")(
      lanes(), layout(), pattern_.arguments(), numbering_.rank, source.arguments(), diagonal.blocks,
      diagonal.transposed, rows_, single, values_, diagonal_, report);
}

void SlicedMatrix::multiply(const Buffer &x, const Buffer &y, const Terms &terms, int columns) const {
  device_.kernel(Program::apply, variant_.with_columns(columns), shared_rows_ ? "multiply_shared_rows" : "multiply")(
      lanes(), layout(), narrow_, columns_, values_, terms.diagonal ? diagonal_ : Buffer(), rows_ * variant_.block_size,
      terms.base, terms.sign, terms.unit, x, y);
}

std::size_t SlicedMatrix::bytes() const {
  return slices_.bytes() + sorted_.bytes() + columns_.bytes() + values_.bytes() + diagonal_.bytes();
}

}  // namespace gpupc
