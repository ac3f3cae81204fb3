#pragma once
#include "linalg/parallel/numbering.hpp"
#include "petsc/objects.hpp"

namespace gpupc {

// The ranks of a communicator, which must outlive their use. Their routes are PETSc's star forests.
std::shared_ptr<Ranks> mpi_ranks(MPI_Comm comm);

// The nodes of a layout on those ranks, with so many of its indices in each.
Distribution distribution_of(const std::shared_ptr<Ranks> &ranks, PetscLayout layout, int block_size = 1);

}  // namespace gpupc
