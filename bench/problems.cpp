#include "problems.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <random>
#include <stdexcept>

#include "maxwell.hpp"
#include "reservoir.hpp"
#include "tetrahedra.hpp"

namespace bench {
namespace {

using Point = std::array<int, 3>;

struct Cube {
  int side;
  Inclusions inclusions = {};

  int nodes() const { return side * side * side; }
  Point point(int node) const { return {node % side, node / side % side, node / side / side}; }
  int node(Point at) const { return at[0] + side * (at[1] + side * at[2]); }
  // Half of the way from a node along an offset: on a face, or in the middle of an element.
  double coefficient(Point at, Point offset) const {
    const auto along = [&](int d) { return (at[d] + 0.5 * offset[d] + 0.5) / side; };
    return inclusions.coefficient_at({along(0), along(1), along(2)});
  }
  double sum_over_faces(Point at) const {
    double sum = 0;
    for (const Point offset : {Point{1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, {0, 0, 1}, {0, 0, -1}})
      sum += coefficient(at, offset);
    return sum;
  }

  // Calls visit(node, offset) for the nodes of the 3 x 3 x 3 box around `centre`, in rising order.
  template <class Visit>
  void around(Point centre, const Visit &visit) const {
    for (int k = 0; k < 27; ++k) {
      const Point offset{k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
      const Point at{centre[0] + offset[0], centre[1] + offset[1], centre[2] + offset[2]};
      if (std::all_of(at.begin(), at.end(), [&](int x) { return x >= 0 && x < side; })) visit(node(at), offset);
    }
  }
};

// Seven-point diffusion with Dirichlet walls, plus upwind transport by a cellular flow of this Peclet number.
System diffusion(const std::string &name, Cube cube, double peclet) {
  System system{name, 1, {0}, {}, {}};
  const double h = 1.0 / (cube.side + 1);
  for (int i = 0; i < cube.nodes(); ++i) {
    const Point at = cube.point(i);
    std::array<double, 3> flow{};
    for (int d = 0; d < 3; ++d) flow[d] = peclet * h * std::cos(M_PI * h * (at[(d + 1) % 3] + 1));
    cube.around(at, [&](int j, Point offset) {
      const int distance = std::abs(offset[0]) + std::abs(offset[1]) + std::abs(offset[2]);
      if (distance > 1) return;
      const double inflow = -(offset[0] * flow[0] + offset[1] * flow[1] + offset[2] * flow[2]);
      system.column.push_back(j);
      system.values.push_back(distance ? -cube.coefficient(at, offset) - std::max(inflow, 0.0)
                                       : cube.sum_over_faces(at) + std::abs(flow[0]) + std::abs(flow[1]) +
                                             std::abs(flow[2]));
    });
    system.start.push_back(static_cast<int>(system.column.size()));
  }
  return system;
}

// The integral, over an element along one axis, of two of its hat functions, either perhaps differentiated. The first
// is at the element's end 0 or 1, and so is the other.
double line_integral(int own_end, int other_end, bool derive_own, bool derive_other) {
  if (!derive_own && !derive_other) return own_end == other_end ? 1.0 / 3 : 1.0 / 6;
  return (derive_own ? 2 * own_end - 1 : 0.5) * (derive_other ? 2 * other_end - 1 : 0.5);
}

// The block that joins two corners of a trilinear element of steel's Poisson ratio. Bit d of a corner is its end along
// axis d. Each integral is a product of three along the axes.
std::array<double, 9> element_block(int own, int other) {
  constexpr double shear = 1, lame = 1.5;
  const auto gradients = [&](int own_axis, int other_axis) {
    double product = 1;
    for (int d = 0; d < 3; ++d) product *= line_integral(own >> d & 1, other >> d & 1, d == own_axis, d == other_axis);
    return product;
  };
  const double laplacian = gradients(0, 0) + gradients(1, 1) + gradients(2, 2);
  std::array<double, 9> block{};
  for (int c = 0; c < 3; ++c) {
    for (int r = 0; r < 3; ++r)
      block[r + 3 * c] = lame * gradients(r, c) + shear * (gradients(c, r) + (r == c ? laplacian : 0));
  }
  return block;
}

// Such elements, clamped one layer beyond the face x = 0.
System elasticity(Cube cube) {
  std::array<std::array<double, 9>, 64> element{};
  for (int pair = 0; pair < 64; ++pair) element[pair] = element_block(pair / 8, pair % 8);
  System system{"elasticity", 3, {0}, {}, {}};
  for (int i = 0; i < cube.nodes(); ++i) {
    const Point at = cube.point(i);
    system.coordinates.insert(system.coordinates.end(), at.begin(), at.end());
    std::array<std::array<double, 9>, 27> row{};
    const auto block_for = [&](Point offset) -> auto & { return row[13 + offset[0] + 3 * offset[1] + 9 * offset[2]]; };
    for (int own = 0; own < 8; ++own) {
      const auto offset_to = [&](int other) {
        return Point{other % 2 - own % 2, other / 2 % 2 - own / 2 % 2, other / 4 - own / 4};
      };
      const Point across = offset_to(7 - own);
      const auto is_within = [&](int d) {
        return at[d] + across[d] >= (d == 0 ? -1 : 0) && at[d] + across[d] < cube.side;
      };
      if (!is_within(0) || !is_within(1) || !is_within(2)) continue;
      const double stiffness = cube.coefficient(at, across);
      for (int other = 0; other < 8; ++other) {
        for (int e = 0; e < 9; ++e) block_for(offset_to(other))[e] += stiffness * element[8 * own + other][e];
      }
    }
    cube.around(at, [&](int j, Point offset) {
      system.column.push_back(j);
      system.values.insert(system.values.end(), block_for(offset).begin(), block_for(offset).end());
    });
    system.start.push_back(static_cast<int>(system.column.size()));
  }
  return system;
}

// Diffusion on a cloud of points, one at a random place in each cell. Two are joined if either reaches the other;
// the reach has a heavy tail, so rows have from 2 to several hundred entries.
System unstructured(Cube cube) {
  std::mt19937 random(1);
  const auto uniform = [&] { return (static_cast<double>(random()) + 0.5) / 4294967296.0; };
  std::vector<std::array<double, 4>> points(cube.nodes());  // place and reach
  for (int i = 0; i < cube.nodes(); ++i) {
    for (int d = 0; d < 3; ++d) points[i][d] = cube.point(i)[d] + uniform();
    points[i][3] = std::min(1.1 * std::pow(uniform(), -0.17), 6.0);
  }
  std::vector<Entry> entries;
  std::vector<double> diagonal(cube.nodes(), 1e-4);
  for (int i = 0; i < cube.nodes(); ++i) {
    const Point at = cube.point(i);
    const Cube box{2 * static_cast<int>(std::ceil(points[i][3])) + 1};
    for (int k = 0; k < box.nodes(); ++k) {
      Point other = box.point(k);
      for (int d = 0; d < 3; ++d) other[d] += at[d] - box.side / 2;
      if (std::any_of(other.begin(), other.end(), [&](int x) { return x < 0 || x >= cube.side; })) continue;
      const int j = cube.node(other);
      const double distance =
          std::hypot(points[i][0] - points[j][0], points[i][1] - points[j][1], points[i][2] - points[j][2]);
      if (distance > points[i][3] || std::pair(points[j][3], j) >= std::pair(points[i][3], i)) continue;
      const Point offset{other[0] - at[0], other[1] - at[1], other[2] - at[2]};
      const double weight = cube.coefficient(at, offset) / (0.1 + distance * distance);
      entries.insert(entries.end(), {{i, j, -weight}, {j, i, -weight}});
      diagonal[i] += weight, diagonal[j] += weight;
    }
  }
  for (int i = 0; i < cube.nodes(); ++i) entries.push_back({i, i, diagonal[i] + (cube.point(i)[0] == 0)});
  return assemble("unstructured", cube.nodes(), entries);
}

// The Poisson matrix, renumbered at random.
System shuffled(Cube cube) {
  std::vector<int> number(cube.nodes());
  std::iota(number.begin(), number.end(), 0);
  std::mt19937 random(1);
  for (int i = cube.nodes() - 1; i > 0; --i) std::swap(number[i], number[random() % (i + 1)]);
  return diffusion("shuffled", cube, 0).renumbered(number);
}

// A staggered grid with walls on its low sides and open high ones. A cell has its pressure, whose row has no diagonal,
// and then the velocities on its high faces.
System stokes(Cube cube) {
  const std::array stride{1, cube.side, cube.side * cube.side};
  std::vector<Entry> entries;
  for (int cell = 0; cell < cube.nodes(); ++cell) {
    for (int axis = 0; axis < 3; ++axis) {
      const int velocity = 4 * cell + 1 + axis;
      const auto couple_to_pressure = [&](int of_cell, double sign) {
        entries.insert(entries.end(), {{velocity, 4 * of_cell, sign}, {4 * of_cell, velocity, sign}});
      };
      couple_to_pressure(cell, -1);
      if (cube.point(cell)[axis] + 1 < cube.side) couple_to_pressure(cell + stride[axis], 1);
      cube.around(cube.point(cell), [&](int other, Point offset) {
        const int steps = std::abs(offset[0]) + std::abs(offset[1]) + std::abs(offset[2]);
        if (steps == 0) entries.push_back({velocity, velocity, cube.sum_over_faces(cube.point(cell))});
        if (steps == 1)
          entries.push_back({velocity, 4 * other + 1 + axis, -cube.coefficient(cube.point(cell), offset)});
      });
    }
  }
  return assemble("stokes", 4 * cube.nodes(), entries);
}

}  // namespace

System make_problem(const std::string &name, int size, Inclusions inclusions) {
  const std::map<std::string, double> entries_per_node{
      {"elasticity", 27}, {"unstructured", 27}, {"stokes", 33}, {"tetrahedra", 96}, {"maxwell", 216}};
  const double per_node = entries_per_node.count(name) ? entries_per_node.at(name) : 7;
  const int largest = static_cast<int>(std::cbrt(std::numeric_limits<int>::max() / per_node));
  if (size < 2 || size > largest) {
    throw std::runtime_error("-size takes 2 to " + std::to_string(largest) + " nodes a side for " + name);
  }
  const Cube cube{size, inclusions};
  if (name == "poisson") return diffusion(name, cube, 0);
  if (name == "convection") return diffusion(name, cube, 100);
  if (name == "elasticity") return elasticity(cube);
  if (name == "reservoir") return reservoir(size, inclusions);
  if (name == "tetrahedra") return tetrahedra(size, inclusions);
  if (name == "stokes") return stokes(cube);
  if (name == "maxwell") return maxwell(size, [&](const Place &at) { return Material{inclusions.coefficient_at(at)}; });
  if (name == "unstructured") return unstructured(cube);
  if (name == "shuffled") return shuffled(cube);
  throw std::runtime_error(
      "-problem takes poisson, convection, elasticity, reservoir, tetrahedra, stokes, maxwell, unstructured or "
      "shuffled, not " +
      name);
}

}  // namespace bench
