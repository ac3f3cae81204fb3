#include "petsc/collectives.hpp"

#include "base/deferred_errors.hpp"

namespace gpupc {
namespace {

void iterate_with_errors_deferred(Ranks &ranks, const std::function<void()> &body) {
  if (DeferredErrors::are_in_force()) return body();  // the outermost call raises them
  const DeferredErrors deferred;
  try {
    body();
  } catch (...) {
    deferred.raise_first();  // the cause of that error, which may be PETSc's complaint about NaN
    throw;
  }
  ranks.together([&] { deferred.raise_first(); });
}

}  // namespace

// Ranks beyond these may wait too, if this is an inner solver.
void iterate_on_all_ranks(Ranks &ranks, const std::function<void()> &body) {
  if (size_of(PETSC_COMM_WORLD) == 1) return body();
  iterate_with_errors_deferred(ranks, body);
}

void iterate_to_the_end(MPI_Comm comm, const std::function<void()> &body) {
  iterate_with_errors_deferred(*mpi_ranks(comm), body);
}

}  // namespace gpupc
