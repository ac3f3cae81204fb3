// The pressure system of a Jacobian whose blocks are cells, and which stores all its entries.
#pragma once
#include "linalg/parallel/overlap.hpp"

namespace gpupc {

// The unknowns of a cell that may be its pressure, the likeliest first. Collective.
std::vector<int> by_falling_diffusion(const DistributedMatrix &a, const Scalars &inverse_diagonal);

// Weights from the storage terms are those of true IMPES. They are the same in cells of like fluids, so the pressure
// equations conserve mass. Quasi-IMPES weights do not, and in a reservoir with little storage they inflate the mean
// pressure.
struct StorageTerms {
  Matrix blocks;   // a block diagonal, in the place of the matrix's
  bool are_sound;  // the fluxes cancel in most cells, as they do unless each cell's equations have a scale of their own
};
// Collective.
StorageTerms storage_terms(const OverlappedMatrix &a, int pressure_index, const SharedPattern &identity);

struct PressureTransfer {
  Matrix weights;  // W, from a cell's equations to that of its pressure
  Matrix unit;     // E, from a cell's pressure to its unknowns
};
// For the blocks of `a`. Without `given_weights` or an `inverse_diagonal` the weights are all 1. `identity` is the
// pattern of W and E.
PressureTransfer pressure_transfer(const Matrix &a, int pressure_index, const Vector &given_weights,
                                   const Scalars &inverse_diagonal, const SharedPattern &identity);

struct Decoupling {
  DistributedMatrix columns;   // A E
  DistributedMatrix pressure;  // W A E
};
Decoupling decouple(const DistributedMatrix &a, int pressure_index, const Matrix &weights);

}  // namespace gpupc
