// Agreement among the ranks of a communicator.
#pragma once
#include "petsc/mpi_ranks.hpp"

namespace gpupc {

inline bool on_any_rank(MPI_Comm comm, bool own) { return mpi_ranks(comm)->any(own); }

// Runs `body`, which must not communicate, on every rank. If it throws on one, this throws on all.
inline void on_all_ranks(MPI_Comm comm, const std::function<void()> &body) { mpi_ranks(comm)->together(body); }

// Runs an iteration, or a part of one. If the device fails on one rank, this throws on all, once the body has ended.
// base/deferred_errors.hpp says how it gets there.
void iterate_on_all_ranks(Ranks &ranks, const std::function<void()> &body);
// The same also in a program of one rank, for a body that runs PETSc's code. An error would leave that code's vectors
// locked, and its outer types holding vectors that are not theirs.
void iterate_to_the_end(MPI_Comm comm, const std::function<void()> &body);

}  // namespace gpupc
