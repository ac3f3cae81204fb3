#pragma once

namespace gpupc {

// Whether an entry of an operations table is PETSc's or a hook of ours, or null, and not one that a user put there.
// This is told by the shared library that it lies in.
bool is_petsc_code(const void *function);

template <class Result, class... Parameters>
bool is_petsc_code(Result (*function)(Parameters...)) {
  return is_petsc_code(reinterpret_cast<const void *>(function));
}

// Whether a callback is null, or one of PETSc's public functions. Its others may call the program's, as those for
// Fortran do.
bool is_stock_callback(const void *function);

template <class Result, class... Parameters>
bool is_stock_callback(Result (*function)(Parameters...)) {
  return is_stock_callback(reinterpret_cast<const void *>(function));
}

// Whether PETSc is linked into the program itself, where its functions cannot be told from the user's.
bool petsc_is_static();

}  // namespace gpupc
