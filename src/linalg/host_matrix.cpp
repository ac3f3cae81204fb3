#include "linalg/host_matrix.hpp"

#include "base/phase.hpp"

namespace gpupc {

MatrixImport::MatrixImport(const Device &device, const HostMatrix &host, const SharedPattern &previous,
                           std::int64_t first_row) {
  const PhaseScope phase(Phase::matrix_upload);
  // The values go first, so that their last part travels while the host reads the pattern.
  const Scalars values = device.allocate_scalars(host.field, host.block.scalars() * host.pattern.entries());
  device.write(values, host.values, values.bytes());
  pattern_.emplace(device, host.pattern, previous, GlobalRows{first_row, host.block.rows});
  matrix_ = {pattern_->pattern(), host.block, values, host.stored};
}

}  // namespace gpupc
