// Seeded systems with modes that are weak or null, which a preconditioned residual can hide.
#pragma once
#include "matrices.hpp"

struct WeakSystem {
  Entries a;
  Values b;
  std::vector<PetscReal> coordinates = {};  // of the nodes of an elastic body
  bool is_singular = false;                 // it has solutions all the same
  bool is_symmetric = true;
};

// Finite volumes on rows of `width` cells, with no flux through the boundary. A cell without conductivity has stored
// zeros.
Entries cell_entries(const std::vector<double> &conductivity, int width);

// Conductors that float in an insulator, which is earthed along one edge. The contrast is up to 1e12.
WeakSystem inclusions(Random &random);
// Layers with such contrasts, earthed at one end.
WeakSystem layers(Random &random);
// Diffusion that only a tiny storage term, or a tiny loss through one edge, makes regular.
WeakSystem weak_storage(Random &random);
// A porous medium whose solid cells seal off parts of every size.
WeakSystem floating_parts(Random &random);
// A long chain, or strip, that is held at one end.
WeakSystem long_strip(Random &random);
// A cantilever in plane stress, under its own weight.
WeakSystem slender_beam(Random &random);
// Two slightly compressible phases in a closed box, with two wells whose rates balance.
WeakSystem closed_reservoir(Random &random);
