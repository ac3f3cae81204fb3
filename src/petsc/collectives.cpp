#include "petsc/collectives.hpp"

#include "base/deferred_errors.hpp"

namespace gpupc {

void iterate_on_all_ranks(MPI_Comm comm, const std::function<void()> &body) {
  if (DeferredErrors::are_in_force()) return body();  // the outermost call raises them
  const std::shared_ptr<Ranks> ranks = mpi_ranks(comm);
  if (ranks->count() == 1) return body();
  const DeferredErrors deferred;
  try {
    body();
  } catch (...) {
    deferred.raise_first();  // the cause of that error, which may be PETSc's complaint about NaN
    throw;
  }
  ranks->together([&] { deferred.raise_first(); });
}

}  // namespace gpupc
