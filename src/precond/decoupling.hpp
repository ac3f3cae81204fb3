// The pressure system of a Jacobian whose blocks are cells, and which stores all its entries.
#pragma once
#include "linalg/parallel/distributed_matrix.hpp"

namespace gpupc {

// Which unknown of a cell is the pressure. Collective.
int find_pressure(const DistributedMatrix &a, const Scalars &inverse_diagonal);

struct Decoupling {
  Matrix weights;              // W, from a cell's equations to that of its pressure
  Matrix unit;                 // E, from a cell's pressure to its unknowns
  DistributedMatrix columns;   // A E
  DistributedMatrix pressure;  // W A E
};

// Without `given_weights` or an `inverse_diagonal` the weights are all 1. `identity` is the pattern of W and E.
Decoupling decouple(const DistributedMatrix &a, int pressure_index, const Vector &given_weights,
                    const Scalars &inverse_diagonal, const SharedPattern &identity);

}  // namespace gpupc
