#include "tetrahedra.hpp"

#include <algorithm>
#include <array>

#include "mesh.hpp"

namespace bench {
namespace {

constexpr int not_free = -1;

// The block row of each node. Those on the face x = 0 are clamped, and those in the bore belong to no element.
std::vector<int> number_free_nodes(const Mesh &mesh, int side) {
  std::vector<bool> is_used(mesh.places.size());
  for (const Tetrahedron &element : mesh.elements) {
    for (const int node : element) is_used[node] = true;
  }
  std::vector<int> row(mesh.places.size(), not_free);
  for (int node = 0, next = 0; node < static_cast<int>(row.size()); ++node) {
    if (is_used[node] && node % side > 0) row[node] = next++;
  }
  return row;
}

// Calls visit(i, j, own corner, other corner) for each pair of the element's free nodes.
template <class Visit>
void for_each_pair(const Tetrahedron &element, const std::vector<int> &row, const Visit &visit) {
  for (int own = 0; own < 4; ++own) {
    for (int other = 0; other < 4; ++other) {
      const int i = row[element[own]], j = row[element[other]];
      if (i != not_free && j != not_free) visit(i, j, own, other);
    }
  }
}

System with_zero_blocks(const Mesh &mesh, const std::vector<int> &row) {
  std::vector<Entry> pairs;
  for (const Tetrahedron &element : mesh.elements) {
    for_each_pair(element, row, [&](int i, int j, int, int) { pairs.push_back({i, j, 0}); });
  }
  System system = assemble("tetrahedra", *std::max_element(row.begin(), row.end()) + 1, pairs);
  system.block_size = 3;
  system.values.resize(9 * system.column.size());
  return system;
}

}  // namespace

System tetrahedra(int side, Inclusions inclusions) {
  constexpr double shear = 1, lame = 1.5;
  const Mesh mesh = bored_cube(side);
  const std::vector<int> row = number_free_nodes(mesh, side);
  System system = with_zero_blocks(mesh, row);
  for (std::size_t node = 0; node < row.size(); ++node) {
    const Place &place = mesh.places[node];
    if (row[node] != not_free) system.coordinates.insert(system.coordinates.end(), place.begin(), place.end());
  }
  for (const Tetrahedron &element : mesh.elements) {
    const Geometry geometry = geometry_of(mesh, element);
    const Place &corner = mesh.places[element[0]];
    const double weight =
        geometry.volume * inclusions.coefficient_at({corner[0] / side, corner[1] / side, corner[2] / side});
    for_each_pair(element, row, [&](int i, int j, int own, int other) {
      const Place &g = geometry.gradients[own], &h = geometry.gradients[other];
      double *block = system.block(i, j);
      for (int c = 0; c < 3; ++c) {
        for (int r = 0; r < 3; ++r) {
          block[r + 3 * c] += weight * (lame * g[r] * h[c] + shear * (g[c] * h[r] + (r == c ? dot(g, h) : 0)));
        }
      }
    });
  }
  return system;
}

}  // namespace bench
