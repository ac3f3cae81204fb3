#include "precond/ams/auxiliary_spaces.hpp"

#include "base/phase.hpp"
#include "linalg/matrix_product.hpp"
#include "linalg/submatrix.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/ams/auxiliary_spaces";

Buffer<double> find_free_edges(const OverlappedMatrix &a) {
  const Device &device = a.square.device();
  Buffer<double> is_free = device.allocate<double>(a.own_nodes());
  Kernel &kernel = device.kernel(kernel_file, a.square.config(), "find_free_edges");
  kernel.launch(kernel.cover(a.own_nodes()), a.own_nodes(), a.square.arguments(), is_free);
  return is_free;
}

Vector diagonal_energies(const OverlappedMatrix &a, const Transfer &transfer) {
  const Matrix &restriction = transfer.restriction;
  const Device &device = restriction.device();
  const int nodes = restriction.pattern->rows(),
            own_nodes = transfer.halo ? transfer.halo->distribution().own() : nodes;
  const int block_size = restriction.block.rows;
  Vector own(device, restriction.values.field(), block_size * own_nodes);
  const Vector of_ghosts(device, own.field(), block_size * (nodes - own_nodes));
  Kernel &kernel = device.kernel(kernel_file, {own.field(), BlockShape::square(block_size)}, "sum_diagonal_energies");
  kernel.launch(kernel.cover(nodes), nodes, own_nodes, restriction.pattern->on_device().arguments(), restriction.values,
                a.square.pattern->on_device().arguments(), a.square.values, own.values(), of_ghosts.values());
  if (transfer.halo) transfer.halo->add_to_owners(of_ghosts, own, block_size, {});
  return own;
}

// With the ghosts.
Scalars find_phases(const LevelMatrix &product) {
  const OverlappedMatrix &a = product.a;
  Scalars phase = a.square.device().allocate_scalars(a.square.values.field(), a.square.shape().rows);
  Kernel &kernel = a.square.device().kernel(kernel_file, a.square.config(), "find_phases");
  kernel.launch(kernel.cover(a.own_nodes()), a.own_nodes(), a.square.arguments(), product.energies.values(), phase);
  a.fill_ghosts(phase, a.square.config().row_bytes());
  return phase;
}

}  // namespace

std::optional<AuxiliarySpaces> AuxiliarySpaces::find(const OverlappedMatrix &a, const EdgeMesh &mesh) {
  const PhaseScope phase(Phase::analysis);
  auto galerkin = GalerkinProduct::find(a, *mesh.gradient.pattern, mesh.gradient.block, mesh.nodes, a.square.device());
  return galerkin ? std::optional(AuxiliarySpaces(std::move(*galerkin), mesh.halo)) : std::nullopt;
}

Transfer AuxiliarySpaces::transfer_for(const OverlappedMatrix &a, const Matrix &to_edges) const {
  const PhaseScope phase(Phase::prolongator);
  const Matrix prolongator = scaled(find_free_edges(a), to_edges, {});
  return {prolongator, transposed(prolongator), halo_};
}

LevelMatrix AuxiliarySpaces::matrix_for(const OverlappedMatrix &a, const Transfer &transfer) const {
  const PhaseScope phase(Phase::galerkin);
  return {galerkin_.of(transfer.restriction, a, transfer.prolongator), {}, diagonal_energies(a, transfer)};
}

OverlappedMatrix AuxiliarySpaces::regularized(const LevelMatrix &product, Symmetry symmetry,
                                              double laplacian_fraction) {
  const PhaseScope phase(Phase::galerkin);
  const Matrix &given = product.a.square;
  const int own_nodes = product.a.own_nodes(), nodes = given.pattern->rows();
  if (!with_diagonal_) {
    const SharedPattern diagonal = identity_pattern(given.device(), own_nodes);
    with_diagonal_ = pattern_of_sum(*diagonal, diagonal->whole(), *given.pattern);
  }
  const Scalars phases = find_phases(product);
  const Matrix result = Matrix::allocate(with_diagonal_, given.block, given.values.field());
  Kernel &kernel = given.device().kernel(kernel_file, given.config(), "regularize");
  kernel.launch(kernel.cover(nodes), nodes, given.arguments(), symmetry != Symmetry::general,
                symmetry == Symmetry::upper_hermitian, phases, product.energies.values(), laplacian_fraction,
                with_diagonal_->on_device().arguments(), result.values);
  return {result, product.a.halo};
}

}  // namespace gpupc
