#include "tetrahedra.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace bench {
namespace {

using Place = std::array<double, 3>;
using Tetrahedron = std::array<int, 4>;
// Bit d of a corner's index says whether it lies on the cell's high side along axis d.
using Cell = std::array<int, 8>;

struct Mesh {
  std::vector<Place> places;
  std::vector<Tetrahedron> elements;
};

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

Place difference(const Place &a, const Place &b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
double dot(const Place &a, const Place &b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
Place cross(const Place &a, const Place &b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

struct Geometry {
  std::array<Place, 4> gradients;  // of the hat functions
  double volume;
};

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
