#pragma once
#include "linalg/parallel/ranks.hpp"
#include "petsc/objects.hpp"

namespace gpupc {

// The ranks of a communicator, which must outlive their use. Their routes are PETSc's star forests.
std::shared_ptr<Ranks> mpi_ranks(MPI_Comm comm);

}  // namespace gpupc
