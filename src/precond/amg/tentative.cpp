#include "precond/amg/tentative.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/amg/tentative";

// For a kernel that starts with the aggregates and T.
auto arguments_of(const Matrix &tentative) {
  const Pattern &members = *tentative.pattern->transposed();
  return std::make_tuple(members.rows(), members.on_device().arguments(), tentative.pattern->on_device().start,
                         tentative.values);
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
  Kernel &orthonormalize = t.device().kernel(kernel_file, t.config(), "orthonormalize");
  const std::size_t lanes = std::min<std::size_t>(orthonormalize.group_size(), t.device().traits().gpu ? 32 : 2);
  orthonormalize.launch({static_cast<std::size_t>(aggregates->columns()), lanes}, arguments_of(t),
                        coarse_modes.values());
  return {t, coarse_modes};
}

Vector measure_columns(const Matrix &tentative, const Matrix &fine, const Vector &fine_energies) {
  Vector measures(fine.device(), fine.values.field(), 2 * tentative.shape().columns);
  Kernel &kernel = tentative.device().kernel(kernel_file, tentative.config(), "measure_columns");
  kernel.launch(kernel.cover(tentative.pattern->columns()), arguments_of(tentative),
                fine.pattern->on_device().arguments(), fine.values, fine_energies.values(), measures.values());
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
