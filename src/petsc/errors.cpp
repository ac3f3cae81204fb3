#include "petsc/errors.hpp"

#include "device/driver_error.hpp"

namespace gpupc {
namespace {

PetscErrorCode code_for(Cause cause) {
  switch (cause) {
    case Cause::too_large:
    case Cause::out_of_memory: return PETSC_ERR_ARG_SIZ;  // PETSC_ERR_MEM would bury the message in a heap dump
    case Cause::argument: return PETSC_ERR_ARG_OUTOFRANGE;
    case Cause::unsupported: return PETSC_ERR_SUP;
    case Cause::missing_diagonal: return PETSC_ERR_ARG_WRONGSTATE;
    case Cause::device:
    case Cause::other: break;
  }
  return PETSC_ERR_LIB;
}

}  // namespace

void check_mpi(int code) {
  if (code != MPI_SUCCESS) throw_petsc_error(PETSC_ERR_MPI, concat("MPI error ", code));
}

void throw_petsc_error(PetscErrorCode code, const std::string &message) {
  throw PetscFailure{
      PetscError(PETSC_COMM_SELF, __LINE__, __func__, __FILE__, code, PETSC_ERROR_INITIAL, "%s", message.c_str())};
}

PetscErrorText describe_exception() {
  const Error error = current_error();
  const char *advice = error.cause() == Cause::device ? "\n-gpupc_device chooses another device" : "";
  return {code_for(error.cause()), concat(error.what(), advice)};
}

PetscErrorCode report_exception(const char *function, const char *file, int line) noexcept {
  try {
    throw;
  } catch (const PetscFailure &failure) {
    return PetscError(PETSC_COMM_SELF, line, function, file, failure.code, PETSC_ERROR_REPEAT, " ");
  } catch (...) {
    const PetscErrorText error = describe_exception();
    return PetscError(PETSC_COMM_SELF, line, function, file, error.code, PETSC_ERROR_INITIAL, "%s", error.text.c_str());
  }
}

}  // namespace gpupc
