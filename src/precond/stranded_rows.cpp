#include "precond/stranded_rows.hpp"

#include "base/phase.hpp"
#include "device/status.hpp"
#include "linalg/matrix_product.hpp"

namespace gpupc {

Matrix with_stranded_rows_raised(const Matrix &diagonal, const Probe &whole) {
  if (diagonal.block.rows > 1) return diagonal;
  const PhaseScope phase(Phase::probe);
  const auto launch = [&](std::string_view name, const auto &...results) {
    Kernel &kernel = diagonal.device().kernel("precond/stranded_rows", diagonal.config(), name);
    const int rows = diagonal.pattern->rows();
    kernel.launch(kernel.cover(rows), rows, whole.matrix().arguments(), whole.equilibration().columns, results...);
  };
  const DeviceStatus first_stranded(diagonal.device());
  launch("find_stranded_row", first_stranded.slots());
  if (!first_stranded.read().front()) return diagonal;
  Matrix raised = copy_on(diagonal.pattern, diagonal);
  launch("raise_stranded_rows", raised.pattern->on_device().arguments(), raised.values);
  return raised;
}

}  // namespace gpupc
