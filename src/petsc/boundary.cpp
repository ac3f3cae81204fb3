#include "petsc/boundary.hpp"

#include <dlfcn.h>

#include <map>

namespace gpupc {
namespace {

PetscErrorCode code_for(Cause cause) {
  switch (cause) {
    case Cause::too_large: return PETSC_ERR_ARG_SIZ;  // PETSC_ERR_MEM would bury the message in a heap dump
    case Cause::argument: return PETSC_ERR_ARG_OUTOFRANGE;
    case Cause::unsupported: return PETSC_ERR_SUP;
    case Cause::missing_diagonal: return PETSC_ERR_ARG_WRONGSTATE;
    case Cause::device: break;
  }
  return PETSC_ERR_LIB;
}

const void *library_of(const void *address) {
  Dl_info info{};
  return dladdr(address, &info) ? info.dli_fbase : nullptr;
}

}  // namespace

void check_mpi(int code) {
  if (code != MPI_SUCCESS) raise(PETSC_ERR_MPI, text("MPI error ", code));
}

void raise(PetscErrorCode code, const std::string &message) {
  throw PetscFailure{
      PetscError(PETSC_COMM_SELF, __LINE__, __func__, __FILE__, code, PETSC_ERROR_INITIAL, "%s", message.c_str())};
}

PetscErrorCode report_exception(const char *function, const char *file, int line) noexcept {
  try {
    throw;
  } catch (const PetscFailure &failure) {
    return PetscError(PETSC_COMM_SELF, line, function, file, failure.code, PETSC_ERROR_REPEAT, " ");
  } catch (...) {
    const Error error = current_error();
    return PetscError(PETSC_COMM_SELF, line, function, file, code_for(error.cause()), PETSC_ERROR_INITIAL, "%s",
                      error.what());
  }
}

std::string first_message(MPI_Comm comm, const std::string &own) {
  int rank = 0, size = 1;
  check_mpi(MPI_Comm_rank(comm, &rank));
  check_mpi(MPI_Comm_size(comm, &size));
  if (size == 1) return own;
  int sender = own.empty() ? size : rank, length = static_cast<int>(own.size());
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &sender, 1, MPI_INT, MPI_MIN, comm));
  if (sender == size) return {};
  check_mpi(MPI_Bcast(&length, 1, MPI_INT, sender, comm));
  std::string message = own;
  message.resize(length);
  check_mpi(MPI_Bcast(message.data(), length, MPI_CHAR, sender, comm));
  return message;
}

void on_all_ranks(MPI_Comm comm, const std::function<void()> &body) {
  std::exception_ptr failure;
  std::string message;  // the cause as one character, then the text
  try {
    body();
  } catch (const PetscFailure &) {
    failure = std::current_exception();
    message = text(static_cast<char>(Cause::device), "PETSc raised an error");
  } catch (...) {
    failure = std::current_exception();
    const Error error = current_error();
    message = text(static_cast<char>(error.cause()), error.what());
  }
  message = first_message(comm, message);
  if (failure) std::rethrow_exception(failure);
  if (!message.empty()) throw Error(static_cast<Cause>(message[0]), "On another rank: " + message.substr(1));
}

PetscInt locks_on(Vec vector) noexcept {
  PetscInt locks = 0;
  if (vector) static_cast<void>(VecLockGet(vector, &locks));
  return locks;
}

void drop_locks(Vec vector, PetscInt kept) noexcept {
  for (PetscInt locks = locks_on(vector); locks > std::max<PetscInt>(kept, 0); --locks) {
    static_cast<void>(VecLockReadPop(vector));
  }
}

bool is_petsc_code(const void *function) {
  static const void *const petsc = library_of(reinterpret_cast<const void *>(&PetscGetVersionNumber));
  static std::map<const void *, bool> known{{nullptr, true}};
  const auto [entry, is_new] = known.try_emplace(function);
  if (is_new) entry->second = library_of(function) == petsc;
  return entry->second;
}

}  // namespace gpupc
