#include "maxwell.hpp"

#include <algorithm>

namespace bench {
namespace {

// Of an element whose nodes rise, so that each edge runs from its lower node to its higher.
constexpr std::array<std::array<int, 2>, 6> corners_of_edges{{{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}}};

// Each edge is an entry, in the row of its lower node and the column of its higher.
System edges_of(const Mesh &mesh) {
  std::vector<Entry> pairs;
  for (const Tetrahedron &element : mesh.elements) {
    for (const auto &[from, to] : corners_of_edges) pairs.push_back({element[from], element[to], 0});
  }
  return assemble("edges", static_cast<int>(mesh.places.size()), pairs);
}

bool lie_on_one_face(int node, int other, int side) {
  for (int axis = 0; axis < 3; ++axis, node /= side, other /= side) {
    const int layer = node % side;
    if (layer == other % side && (layer == 0 || layer == side - 1)) return true;
  }
  return false;
}

// Between two edges' functions h_i grad h_j - h_j grad h_i, where h are the hat functions.
double element_entry(const Geometry &geometry, Material material, std::array<int, 2> own, std::array<int, 2> other) {
  const auto &g = geometry.gradients;
  const auto [i, j] = own;
  const auto [k, l] = other;
  const auto mean_of_hats = [](int first, int second) { return first == second ? 0.1 : 0.05; };
  const double mass = (mean_of_hats(i, k) * dot(g[j], g[l]) + mean_of_hats(j, l) * dot(g[i], g[k])) -
                      (mean_of_hats(i, l) * dot(g[j], g[k]) + mean_of_hats(j, k) * dot(g[i], g[l]));
  const double curls = 4 * dot(cross(g[i], g[j]), cross(g[k], g[l]));
  return geometry.volume * (material.reluctivity * curls + material.conductivity * mass);
}

Place centre_of(const Mesh &mesh, const Tetrahedron &element) {
  Place centre{};
  for (const int node : element) {
    for (int axis = 0; axis < 3; ++axis) centre[axis] += mesh.places[node][axis] / 4;
  }
  return centre;
}

}  // namespace

System maxwell(int side, const std::function<Material(const Place &)> &material_at, Walls walls) {
  Mesh mesh = bored_cube(side);
  for (Tetrahedron &element : mesh.elements) std::sort(element.begin(), element.end());
  Edges edges;
  for (Place &place : mesh.places) {
    for (double &coordinate : place) edges.node_coordinates.push_back(coordinate /= side - 1);
  }
  System by_nodes = edges_of(mesh);
  std::vector<bool> is_free;
  std::vector<Entry> entries;
  for (int node = 0; node < by_nodes.size(); ++node) {
    for (int edge = by_nodes.start[node]; edge < by_nodes.start[node + 1]; ++edge) {
      edges.ends.push_back({node, by_nodes.column[edge]});
      is_free.push_back(walls == Walls::natural || !lie_on_one_face(node, by_nodes.column[edge], side));
      if (!is_free.back()) entries.push_back({edge, edge, 1});
    }
  }
  const auto edge_between = [&](int from, int to) {
    return static_cast<int>(by_nodes.block(from, to) - by_nodes.values.data());
  };

  for (const Tetrahedron &element : mesh.elements) {
    const Geometry geometry = geometry_of(mesh, element);
    const Material material = material_at(centre_of(mesh, element));
    for (const auto &own : corners_of_edges) {
      const int row = edge_between(element[own[0]], element[own[1]]);
      for (const auto &other : corners_of_edges) {
        const int column = edge_between(element[other[0]], element[other[1]]);
        if (is_free[row] && is_free[column])
          entries.push_back({row, column, element_entry(geometry, material, own, other)});
      }
    }
  }
  System system = assemble("maxwell", static_cast<int>(edges.ends.size()), entries);
  system.edges = std::move(edges);
  return system;
}

}  // namespace bench
