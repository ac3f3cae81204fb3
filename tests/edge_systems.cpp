#include "edge_systems.hpp"

#include "gpupc.h"

using bench::check;

bench::Matrix EdgeList::gradient(Mat layout) const {
  PetscInt first = 0, end = 0;
  check(MatGetOwnershipRange(layout, &first, &end));
  bench::Matrix result;
  check(MatCreateAIJ(PetscObjectComm(reinterpret_cast<PetscObject>(layout)), end - first, PETSC_DECIDE, PETSC_DETERMINE,
                     nodes(), 2, nullptr, 2, nullptr, result.out()));
  for (PetscInt edge = first; edge < end; ++edge) {
    // PETSc ignores negative columns.
    check(MatSetValue(result, edge, ends[edge][0], -1, INSERT_VALUES));
    check(MatSetValue(result, edge, ends[edge][1], 1, INSERT_VALUES));
  }
  check(MatAssemblyBegin(result, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(result, MAT_FINAL_ASSEMBLY));
  return result;
}

void EdgeList::give_to(PC pc, Mat layout) const {
  const bench::Matrix own_gradient = gradient(layout);
  check(PCGPUAMSSetDiscreteGradient(pc, own_gradient));
  PetscInt first = 0, end = 0;
  check(MatGetOwnershipRangeColumn(own_gradient, &first, &end));
  const std::ptrdiff_t per_node = dimension;
  std::vector<PetscReal> own(coordinates.begin() + per_node * first, coordinates.begin() + per_node * end);
  check(PCSetCoordinates(pc, dimension, end - first, own.data()));
}

Values EdgeList::edge_vector(int axis) const {
  Values components;
  for (const auto &[from, to] : ends)
    components.emplace_back(coordinates[dimension * to + axis] - coordinates[dimension * from + axis]);
  return components;
}

EdgeList edge_list_of(const bench::Edges &edges) { return {3, edges.ends, edges.node_coordinates}; }

EdgeSystem tetrahedra(int side, const std::function<bench::Material(const bench::Place &)> &material_at,
                      bench::Walls walls) {
  const bench::System system = bench::maxwell(side, material_at, walls);
  return {entries_of(system), edge_list_of(system.edges)};
}

EdgeSystem staggered_grid(int dimension, int side, PetscScalar conductivity) {
  const std::array stride{1, side, side * side, side * side * side};
  const double width = 1.0 / (side - 1);
  EdgeList mesh{dimension};
  std::map<std::pair<int, int>, int> edge_from;  // a node, along an axis
  for (int node = 0; node < stride[dimension]; ++node) {
    for (int axis = 0; axis < dimension; ++axis) {
      const int layer = node / stride[axis] % side;
      mesh.coordinates.push_back(layer * width);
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

EdgeList arbitrary_mesh(int edges) {
  EdgeList mesh;
  for (int edge = 0; edge < edges; ++edge) mesh.ends.push_back({edge / 2, edge / 2 + 1 + edge % 2});
  Random random(1);
  mesh.coordinates.resize(std::size_t{3} * (edges / 2 + 2));
  for (PetscReal &coordinate : mesh.coordinates) coordinate = random.real();
  return mesh;
}

bench::Material uniform_conductor(const bench::Place &) { return {}; }

bench::Material insulator(const bench::Place &) { return {/*reluctivity=*/1, /*conductivity=*/0}; }

bench::Material iron_core(const bench::Place &place) {
  const bool is_inside = std::all_of(place.begin(), place.end(), [](double x) { return std::abs(x - 0.5) < 0.3; });
  return is_inside ? bench::Material{/*reluctivity=*/1e-3, /*conductivity=*/1} : insulator(place);
}
