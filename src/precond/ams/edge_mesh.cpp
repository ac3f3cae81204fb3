#include "precond/ams/edge_mesh.hpp"

#include "linalg/vector_operations.hpp"

namespace gpupc {
namespace {

Vector with_ghosts(const Vector &coordinates, int dimension, const EdgeMesh &mesh) {
  if (!mesh.halo) return coordinates;
  Vector all(mesh.gradient.device(), coordinates.field(), dimension * mesh.nodes.size());
  copy_range(coordinates, 0, all, 0, coordinates.size());
  mesh.halo->fill_ghosts(all.values(), dimension * scalar_bytes(all.field()));
  return all;
}

}  // namespace

EdgeMesh::EdgeMesh(const Matrix &own_gradient, Numbering own_nodes, int dimension, Geometry geometry,
                   const Vector &values)
    : gradient(own_gradient),
      interpolation(Matrix::allocate(gradient.pattern, {1, dimension}, gradient.values.field())),
      nodes(std::move(own_nodes)),
      halo(Halo::of(gradient.device(), nodes)) {
  const bool has_coordinates = geometry == Geometry::coordinates;
  const Vector given = has_coordinates ? with_ghosts(values, dimension, *this) : values;
  const int edges = gradient.pattern->rows();
  Kernel &kernel = gradient.device().kernel("precond/ams/edge_mesh", interpolation.config(), "fill_interpolation");
  kernel.launch(kernel.cover(edges), edges, gradient.pattern->on_device().arguments(), gradient.values, has_coordinates,
                given.values(), interpolation.values);
}

}  // namespace gpupc
