#pragma once
#include "linalg/parallel/overlap.hpp"

namespace gpupc {

// What places the mesh in space: the nodes' coordinates, one node's after another's; or the edge vectors, which are the
// constant fields in the basis of the edge elements, with a right-hand side for each axis.
enum class Geometry { coordinates, edge_vectors };

// The maps from a mesh's nodes to its lowest-order edge elements. Their rows are this rank's edges, and their columns
// the nodes of the numbering. They have one pattern, in which an edge lacks the ends that were removed with a wall.
struct EdgeMesh {
  // Collective.
  EdgeMesh(const Matrix &own_gradient, Numbering own_nodes, int dimension, Geometry geometry, const Vector &values);

  Matrix gradient;       // G
  Matrix interpolation;  // Pi, from a vector at each node
  Numbering nodes;
  std::shared_ptr<Halo> halo;  // of the nodes; null on a single rank
};

}  // namespace gpupc
