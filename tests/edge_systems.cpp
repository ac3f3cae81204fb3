#include "edge_systems.hpp"

#include "gpupc.h"

using bench::check;

void give_mesh(PC pc, const Edges &mesh, Mat layout) {
  const bench::Matrix gradient = discrete_gradient(mesh, layout);
  check(PCGPUAMSSetDiscreteGradient(pc, gradient));
  bench::set_coordinates(pc, mesh, gradient);
}

Values edge_vector(const Edges &mesh, int axis) {
  const auto coordinate_of = [&](int node) { return mesh.node_coordinates[mesh.dimension * node + axis]; };
  Values components;
  for (const auto &[from, to] : mesh.ends) components.emplace_back(coordinate_of(to) - coordinate_of(from));
  return components;
}

std::vector<bool> find_walls(const Entries &a) {
  std::vector<bool> is_on_wall(a.size, true);
  for (const auto &[place, value] : a.at) {
    if (place.first != place.second) is_on_wall[place.first] = false;
  }
  return is_on_wall;
}

EdgeSystem tetrahedra(int side, const std::function<bench::Material(const bench::Place &)> &material_at,
                      bench::Walls walls) {
  const bench::System system = bench::maxwell(side, material_at, walls);
  return {entries_of(system), system.edges};
}

EdgeSystem staggered_grid(int dimension, int side, PetscScalar conductivity) {
  const std::array stride{1, side, side * side, side * side * side};
  const double width = 1.0 / (side - 1);
  Edges mesh{dimension};
  std::map<std::pair<int, int>, int> edge_from;  // a node, along an axis
  for (int node = 0; node < stride[dimension]; ++node) {
    for (int axis = 0; axis < dimension; ++axis) {
      const int layer = node / stride[axis] % side;
      mesh.node_coordinates.push_back(layer * width);
      if (layer + 1 == side) continue;
      edge_from[{node, axis}] = static_cast<int>(mesh.ends.size());
      mesh.ends.push_back({node, node + stride[axis]});
    }
  }

  Entries a{static_cast<int>(mesh.ends.size()), 1, {}};
  for (const auto &[start, edge] : edge_from) {
    const auto [node, axis] = start;
    a.at[{edge, edge}] += conductivity * width * width;
    for (int other = 0; other < axis; ++other) {
      if (!edge_from.count({node, other})) continue;
      const std::array<std::pair<int, double>, 4> around_face{{{edge, 1},
                                                               {edge_from.at({node + stride[axis], other}), 1},
                                                               {edge_from.at({node + stride[other], axis}), -1},
                                                               {edge_from.at({node, other}), -1}}};
      for (const auto &[row, row_sign] : around_face) {
        for (const auto &[column, column_sign] : around_face) a.at[{row, column}] += row_sign * column_sign;
      }
    }
  }
  return {a, mesh};
}

Edges arbitrary_mesh(int edges) {
  Edges mesh;
  for (int edge = 0; edge < edges; ++edge) mesh.ends.push_back({edge / 2, edge / 2 + 1 + edge % 2});
  Random random(1);
  mesh.node_coordinates.resize(std::size_t{3} * (edges / 2 + 2));
  for (PetscReal &coordinate : mesh.node_coordinates) coordinate = random.real();
  return mesh;
}

bench::Material uniform_conductor(const bench::Place &) { return {}; }

bench::Material insulator(const bench::Place &) { return {/*reluctivity=*/1, /*conductivity=*/0}; }

bench::Material iron_core(const bench::Place &place) {
  const bool is_inside = std::all_of(place.begin(), place.end(), [](double x) { return std::abs(x - 0.5) < 0.3; });
  return is_inside ? bench::Material{/*reluctivity=*/1e-3, /*conductivity=*/1} : insulator(place);
}
