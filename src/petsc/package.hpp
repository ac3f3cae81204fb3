#pragma once

namespace gpupc {

// Checks that this is the PETSc that the library was built for, and registers the log events, once for each
// PetscInitialize.
void initialize_package();

}  // namespace gpupc
