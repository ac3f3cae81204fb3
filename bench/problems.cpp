#include "problems.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <random>
#include <stdexcept>

#include "reservoir.hpp"
#include "tetrahedra.hpp"

namespace bench {
namespace {

using Point = std::array<int, 3>;

struct Cube {
  int side;

  int nodes() const { return side * side * side; }
  Point point(int node) const { return {node % side, node / side % side, node / side / side}; }
  int node(Point at) const { return at[0] + side * (at[1] + side * at[2]); }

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
      system.values.push_back(distance ? -1 - std::max(inflow, 0.0)
                                       : 6 + std::abs(flow[0]) + std::abs(flow[1]) + std::abs(flow[2]));
    });
    system.start.push_back(static_cast<int>(system.column.size()));
  }
  return system;
}

// The integral, along one axis, of hat function `at` times hat function `at + offset`, either perhaps differentiated.
double line_integral(int offset, bool has_left, bool has_right, bool derive_own, bool derive_other) {
  double sum = 0;
  for (const int side : {-1, 1}) {
    if (!(side < 0 ? has_left : has_right) || offset == -side) continue;
    const double own_slope = -side, other_slope = offset == 0 ? -side : side;
    if (derive_own || derive_other) {
      sum += (derive_own ? own_slope : 0.5) * (derive_other ? other_slope : 0.5);
    } else {
      sum += offset == 0 ? 1.0 / 3 : 1.0 / 6;
    }
  }
  return sum;
}

// Trilinear elements of steel's Poisson ratio, clamped one layer beyond the face x = 0. On a uniform grid each
// integral is a product of three along the axes.
System elasticity(Cube cube) {
  constexpr double shear = 1, lame = 1.5;
  System system{"elasticity", 3, {0}, {}, {}};
  for (int i = 0; i < cube.nodes(); ++i) {
    const Point at = cube.point(i);
    system.coordinates.insert(system.coordinates.end(), at.begin(), at.end());
    cube.around(at, [&](int j, Point offset) {
      const auto gradients = [&](int own_axis, int other_axis) {
        double product = 1;
        for (int d = 0; d < 3; ++d) {
          product *=
              line_integral(offset[d], d == 0 || at[d] > 0, at[d] + 1 < cube.side, d == own_axis, d == other_axis);
        }
        return product;
      };
      const double laplacian = gradients(0, 0) + gradients(1, 1) + gradients(2, 2);
      system.column.push_back(j);
      for (int c = 0; c < 3; ++c) {
        for (int r = 0; r < 3; ++r) {
          system.values.push_back(lame * gradients(r, c) + shear * (gradients(c, r) + (r == c ? laplacian : 0)));
        }
      }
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
      const double weight = 1 / (0.1 + distance * distance);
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
        if (steps <= 1) entries.push_back({velocity, 4 * other + 1 + axis, steps == 0 ? 6.0 : -1.0});
      });
    }
  }
  return assemble("stokes", 4 * cube.nodes(), entries);
}

}  // namespace

System make_problem(const std::string &name, int size) {
  const std::map<std::string, double> entries_per_node{
      {"elasticity", 27}, {"unstructured", 27}, {"stokes", 33}, {"tetrahedra", 96}};
  const double per_node = entries_per_node.count(name) ? entries_per_node.at(name) : 7;
  const int largest = static_cast<int>(std::cbrt(std::numeric_limits<int>::max() / per_node));
  if (size < 2 || size > largest) {
    throw std::runtime_error("-size takes 2 to " + std::to_string(largest) + " nodes a side for " + name);
  }
  if (name == "poisson") return diffusion(name, {size}, 0);
  if (name == "convection") return diffusion(name, {size}, 100);
  if (name == "elasticity") return elasticity({size});
  if (name == "reservoir") return reservoir(size);
  if (name == "tetrahedra") return tetrahedra(size);
  if (name == "stokes") return stokes({size});
  if (name == "unstructured") return unstructured({size});
  if (name == "shuffled") return shuffled({size});
  throw std::runtime_error(
      "-problem takes poisson, convection, elasticity, reservoir, tetrahedra, stokes, unstructured or shuffled, not " +
      name);
}

}  // namespace bench
