// Systems on edge elements, with the meshes that gpuams needs for them.
#pragma once
#include "matrices.hpp"
#include "maxwell.hpp"

struct EdgeList {
  static constexpr int removed = -1;  // an end that was on a wall

  int dimension = 3;
  std::vector<std::array<int, 2>> ends = {};
  std::vector<PetscReal> coordinates = {};

  int nodes() const { return static_cast<int>(coordinates.size()) / dimension; }
  // With the rows of `layout`.
  bench::Matrix gradient(Mat layout) const;
  // Its gradient and its coordinates.
  void give_to(PC pc, Mat layout) const;
  // One component of all edges, none of which may have lost an end.
  Values edge_vector(int axis) const;
};

struct EdgeSystem {
  Entries a;
  EdgeList mesh;
};

EdgeList edge_list_of(const bench::Edges &edges);
// The benchmark's tetrahedra, with side^3 nodes.
EdgeSystem tetrahedra(int side, const std::function<bench::Material(const bench::Place &)> &material_at,
                      bench::Walls walls = bench::Walls::conducting);
// Yee's scheme on squares or cubes, with natural walls.
EdgeSystem staggered_grid(int dimension, int side, PetscScalar conductivity);
// A strip of triangles at random places, for a matrix that has no mesh.
EdgeList arbitrary_mesh(int edges);

bench::Material uniform_conductor(const bench::Place &place);
bench::Material insulator(const bench::Place &place);
// In air, which has no conductivity.
bench::Material iron_core(const bench::Place &place);
