#include "linalg/host_matrix.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/phase.hpp"

namespace gpupc {

// PETSc makes other ones, as submatrices whose indices are not sorted. Its product with them is not the intended one.
void require_upper_triangle(PatternView pattern, GlobalRows rows) {
  for (int row = 0; row < pattern.rows; ++row) {
    const Span columns = pattern[row];
    if (columns.first == columns.last) continue;
    const auto is_right_of_diagonal = [&](int column) { return column > row; };
    if (*columns.first >= row && std::all_of(columns.first + 1, columns.last, is_right_of_diagonal)) continue;
    throw Error(Cause::argument, concat("A row of an upper triangle starts at its diagonal, but row ", rows.global(row),
                                        " does not. Convert an SBAIJ matrix to BAIJ or AIJ before you reorder it"));
  }
}

MatrixImport::MatrixImport(const Device &device, const HostMatrix &host, const SharedPattern &previous,
                           std::int64_t first_row, PatternTest test, Scalars room)
    : values_as_given_(std::move(room)) {
  const PhaseScope phase(Phase::matrix_upload);
  // The values go first, so that their last part travels while the host reads the pattern.
  device.reserve_blocks(values_as_given_, {host.field, host.block}, host.pattern.entries());
  device.write(values_as_given_, host.values, values_as_given_.bytes());
  const GlobalRows rows{first_row, host.block.rows};
  pattern_.emplace(device, host.pattern, previous, rows, test);
  if (host.stored != Symmetry::general && pattern_->pattern() != previous) require_upper_triangle(host.pattern, rows);
  matrix_ = {pattern_->pattern(), host.block, pattern_->in_order(values_as_given_, host.block), host.stored};
}

}  // namespace gpupc
