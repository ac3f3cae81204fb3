#pragma once
#include "linalg/host_matrix.hpp"
#include "linalg/parallel/distributed_matrix.hpp"
#include "petsc/objects.hpp"

namespace gpupc {

// Sends the off-diagonal part of a parallel AIJ, BAIJ or SBAIJ matrix to the device. The pattern and the halo stay the
// same objects for as long as they serve.
class Couplings {
 public:
  // Collective, within Ranks::together. An AIJ matrix's part gets the blocks of `diagonal`.
  DistributedMatrix add_to(const Matrix &diagonal, Mat matrix, const std::shared_ptr<Ranks> &ranks);

 private:
  // Each returns the ghosts.
  std::vector<GlobalIndex> import_whole(Mat matrix, DistributedMatrix &parts);
  std::vector<GlobalIndex> import_upper_triangle(Mat matrix, DistributedMatrix &parts);
  Matrix import(Mat matrix, const Device &device, const HostMatrix &host);

  SharedPattern pattern_;
  std::shared_ptr<Halo> halo_;
};

}  // namespace gpupc
