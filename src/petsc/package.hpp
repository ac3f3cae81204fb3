#pragma once

namespace gpupc {

// Checks that this is the PETSc that the library was built for, registers the log events and reaches into PETSc's
// own types, once for each PetscInitialize.
void initialize_package();

// Of whole vectors so far, in either direction.
long vector_transfers();

}  // namespace gpupc
