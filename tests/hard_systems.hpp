// Seeded systems of the kinds on which a fixed choice of order, shift or precision goes wrong.
#pragma once
#include "matrices.hpp"

struct HardSystem {
  Entries a;
  Values solution;
  MatType storage = MATAIJ;
};

// A Laplacian with a few ties u_i = u_j, whose multipliers come last and have a tiny or zero diagonal.
HardSystem tied_system(Random &random, int side);
// The same with this entry on the diagonal.
HardSystem tied_system_with_diagonal(Random &random, int side, double diagonal);
// Two unknowns a node, with the normal component along one edge held by a penalty. Positive definite.
HardSystem penalty_system(Random &random, int side);
// Upwind transport along the numbering, in two or three dimensions, with little diffusion.
HardSystem transport_system(Random &random, int side);
// Diffusion that is far stronger along one axis, in all of a box or in some of its layers. Positive definite.
HardSystem thin_system(Random &random, int side);
// A first-order wave system with central differences, at a long time step.
HardSystem wave_system(Random &random, int side);
// The square of a diffusion operator, like a plate's. Positive definite, but its incomplete factors are often not.
HardSystem plate_system(Random &random, int side);
// B^T B and a little of the identity, for a random B with local rows. Positive definite with a large near null space,
// as a curl-curl matrix is, and its incomplete factors are indefinite in any order.
HardSystem gram_system(Random &random, int side);
// Stokes flow with both velocities and the pressure at each node. As the stabilization falls far below 1, incomplete
// factors become unstable in any order.
HardSystem stokes_system(Random &random, int side, double stabilization);
