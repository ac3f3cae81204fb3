#include "precond/amg/tentative.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/amg/tentative";

template <class... Arguments>
void launch_on_aggregates(const Matrix &tentative, std::string_view name, const Arguments &...arguments) {
  const Pattern &members = *tentative.pattern->transposed();
  Kernel &kernel = tentative.device().kernel(kernel_file, tentative.config(), name);
  kernel.launch(kernel.cover(members.rows()), members.rows(), members.on_device().arguments(),
                tentative.pattern->on_device().start, tentative.values, arguments...);
}

}  // namespace

Tentative tentative_prolongator(const Matrix &a, const SharedPattern &aggregates, const Buffer<int> &coupled,
                                const Vector &modes) {
  const int mode_count = modes ? modes.right_hand_sides() : a.block.rows, rows = aggregates->rows();
  const Matrix t = Matrix::allocate(aggregates, {a.block.rows, mode_count}, a.values.field());
  Kernel &fill = t.device().kernel(kernel_file, t.config(), "fill_tentative");
  fill.launch(fill.cover(rows), rows, aggregates->on_device().start, coupled, modes.values(), t.values);
  if (!modes) return {t, Vector()};

  const Vector coarse_modes(t.device(), t.values.field(), t.shape().columns, mode_count);
  launch_on_aggregates(t, "orthonormalize", coarse_modes.values());
  return {t, coarse_modes};
}

Vector measure_columns(const Matrix &tentative, const Matrix &fine, const Vector &fine_energies) {
  Vector measures(fine.device(), fine.values.field(), 2 * tentative.shape().columns);
  launch_on_aggregates(tentative, "measure_columns", fine.pattern->on_device().arguments(), fine.values,
                       fine_energies.values(), measures.values());
  return measures;
}

Vector mend_diagonal(const Matrix &tentative, const Vector &measures, const OverlappedMatrix &coarse,
                     const DeviceStatus &repairs) {
  Vector energies(tentative.device(), measures.field(), coarse.own_size());
  Kernel &kernel = tentative.device().kernel(kernel_file, tentative.config(), "mend_diagonal");
  kernel.launch(kernel.cover(coarse.own_nodes()), coarse.own_nodes(), measures.values(),
                coarse.square.pattern->on_device().arguments(), coarse.square.values, energies.values(),
                repairs.slots());
  return energies;
}

}  // namespace gpupc
