// Systems on edge elements, with the meshes that gpuams needs for them.
#pragma once
#include "matrices.hpp"
#include "maxwell.hpp"

using bench::discrete_gradient;
using bench::Edges;

struct EdgeSystem {
  Entries a;
  Edges mesh;
};

// Its gradient, with the rows of `layout`, and its coordinates.
void give_mesh(PC pc, const Edges &mesh, Mat layout);
// One component of all edges, none of which may have lost an end.
Values edge_vector(const Edges &mesh, int axis);
// The edges whose rows are only a diagonal.
std::vector<bool> find_walls(const Entries &a);

// The benchmark's tetrahedra, with side^3 nodes.
EdgeSystem tetrahedra(int side, const std::function<bench::Material(const bench::Place &)> &material_at,
                      bench::Walls walls = bench::Walls::conducting);
// Yee's scheme on squares or cubes, with natural walls.
EdgeSystem staggered_grid(int dimension, int side, PetscScalar conductivity);
// A strip of triangles at random places, for a matrix that has no mesh.
Edges arbitrary_mesh(int edges);

bench::Material uniform_conductor(const bench::Place &place);
bench::Material insulator(const bench::Place &place);
// In air, which has no conductivity.
bench::Material iron_core(const bench::Place &place);
