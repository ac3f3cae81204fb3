#pragma once

namespace gpupc {

// Whether an entry of an operations table is PETSc's own, or null, and not one that a user put there.
bool is_petsc_code(const void *function);

template <class Result, class... Parameters>
bool is_petsc_code(Result (*function)(Parameters...)) {
  return is_petsc_code(reinterpret_cast<const void *>(function));
}

}  // namespace gpupc
