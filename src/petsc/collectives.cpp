#include "petsc/collectives.hpp"

#include <array>

#include "device/driver_error.hpp"

namespace gpupc {

std::optional<Message> first_message(MPI_Comm comm, const std::optional<Message> &own) {
  int rank = 0, size = 1;
  check_mpi(MPI_Comm_rank(comm, &rank));
  check_mpi(MPI_Comm_size(comm, &size));
  if (size == 1) return own;
  int sender = own ? rank : size;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &sender, 1, MPI_INT, MPI_MIN, comm));
  if (sender == size) return std::nullopt;

  Message message = own.value_or(Message());
  std::array<int, 2> header{message.kind, static_cast<int>(message.text.size())};
  check_mpi(MPI_Bcast(header.data(), 2, MPI_INT, sender, comm));
  const auto [kind, length] = header;
  message.kind = kind;
  message.text.resize(length);
  check_mpi(MPI_Bcast(message.text.data(), length, MPI_CHAR, sender, comm));
  return message;
}

bool on_any_rank(MPI_Comm comm, bool own) {
  int any = own;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_LOR, comm));
  return any != 0;
}

void on_all_ranks(MPI_Comm comm, const std::function<void()> &body) {
  std::exception_ptr failure;
  std::optional<Message> own;
  try {
    body();
  } catch (const PetscFailure &) {
    failure = std::current_exception();
    own = {"PETSc raised an error", static_cast<int>(Cause::other)};
  } catch (...) {
    failure = std::current_exception();
    const Error error = current_error();
    own = {error.what(), static_cast<int>(error.cause())};
  }
  const std::optional<Message> first = first_message(comm, own);
  if (failure) std::rethrow_exception(failure);
  if (first) throw Error(static_cast<Cause>(first->kind), "On another rank: " + first->text);
}

}  // namespace gpupc
