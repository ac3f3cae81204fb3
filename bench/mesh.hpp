// An irregular mesh of tetrahedra.
#pragma once
#include <array>
#include <vector>

namespace bench {

using Place = std::array<double, 3>;
using Tetrahedron = std::array<int, 4>;

double dot(const Place &a, const Place &b);
Place cross(const Place &a, const Place &b);

struct Mesh {
  std::vector<Place> places;
  std::vector<Tetrahedron> elements;
};

// A cube with a bore along z. It has side^3 nodes about 1 apart, by rising z, y and x. Those in the bore belong to no
// element.
Mesh bored_cube(int side);

struct Geometry {
  std::array<Place, 4> gradients;  // of the hat functions
  double volume;
};

Geometry geometry_of(const Mesh &mesh, const Tetrahedron &element);

}  // namespace bench
