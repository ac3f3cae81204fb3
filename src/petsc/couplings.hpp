#pragma once
#include "linalg/parallel/distributed_matrix.hpp"
#include "petsc/group/group.hpp"
#include "petsc/off_diagonal.hpp"

namespace gpupc {

// Sends the off-diagonal part of a parallel matrix to the device. The pattern and the halo stay the same objects for as
// long as they serve.
class Couplings {
 public:
  // Collective among the owners, within Ranks::together. A part that stores scalars gets the blocks of `diagonal`.
  DistributedMatrix add_to(const Matrix &diagonal, OffDiagonal part, const GroupLayout &columns);

 private:
  Matrix import(const Device &device, const HostMatrix &host);

  SharedPattern pattern_;
  std::shared_ptr<Halo> halo_;
};

}  // namespace gpupc
