#include "mesh.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace bench {
namespace {

// Bit d of a corner's index says whether it lies on the cell's high side along axis d.
using Cell = std::array<int, 8>;

// Each face is cut through its corner of least rank, so that neighbouring cells agree. The tetrahedra join the cell's
// own corner of least rank to the halves of the three faces that it does not touch.
void split(const Cell &cell, const std::vector<unsigned> &rank, std::vector<Tetrahedron> &elements) {
  const auto by_rank = [&](int a, int b) { return std::pair(rank[a], a) < std::pair(rank[b], b); };
  const auto apex = static_cast<int>(std::min_element(cell.begin(), cell.end(), by_rank) - cell.begin());
  for (int axis = 0; axis < 3; ++axis) {
    const int first = apex ^ (1 << axis), along = 1 << (axis + 1) % 3, across = 1 << (axis + 2) % 3;
    std::array face{cell[first], cell[first ^ along], cell[first ^ along ^ across], cell[first ^ across]};
    std::rotate(face.begin(), std::min_element(face.begin(), face.end(), by_rank), face.end());
    elements.push_back({cell[apex], face[0], face[1], face[2]});
    elements.push_back({cell[apex], face[0], face[2], face[3]});
  }
}

Place difference(const Place &a, const Place &b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }

}  // namespace

// Random ranks give the nodes from 6 to 26 neighbours, and random shifts give the elements all kinds of shapes.
Mesh bored_cube(int side) {
  constexpr double largest_shift = 0.15;  // turns no element inside out
  std::mt19937 random(1);
  const auto shift = [&] { return largest_shift * (static_cast<double>(random()) / 2147483648.0 - 1); };
  const double centre = (side - 1) / 2.0, bore_radius = side / 4.0 - 1;
  Mesh mesh;
  std::vector<unsigned> rank;
  for (int node = 0; node < side * side * side; ++node) {
    const int x = node % side, y = node / side % side, z = node / side / side;
    mesh.places.push_back({x + shift(), y + shift(), z + shift()});
    rank.push_back(random());
  }
  for (int node = 0; node < side * side * side; ++node) {
    const int x = node % side, y = node / side % side, z = node / side / side;
    if (std::max({x, y, z}) + 1 == side || std::hypot(x + 0.5 - centre, y + 0.5 - centre) < bore_radius) continue;
    Cell cell{};
    for (int corner = 0; corner < 8; ++corner)
      cell[corner] = node + corner % 2 + side * (corner / 2 % 2 + side * (corner / 4));
    split(cell, rank, mesh.elements);
  }
  return mesh;
}

double dot(const Place &a, const Place &b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
Place cross(const Place &a, const Place &b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Geometry geometry_of(const Mesh &mesh, const Tetrahedron &element) {
  Geometry geometry{};
  for (int corner = 0; corner < 4; ++corner) {
    const auto edge_to = [&](int step) {
      return difference(mesh.places[element[(corner + step) % 4]], mesh.places[element[(corner + 1) % 4]]);
    };
    const Place normal = cross(edge_to(2), edge_to(3));
    const double six_volumes = dot(normal, edge_to(0));
    for (int d = 0; d < 3; ++d) geometry.gradients[corner][d] = normal[d] / six_volumes;
    geometry.volume = std::abs(six_volumes) / 6;
  }
  return geometry;
}

}  // namespace bench
