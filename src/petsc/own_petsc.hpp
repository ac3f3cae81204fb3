#pragma once

namespace gpupc {

// Throws unless the running PETSc has the private structures of the one that the library was built for.
void require_own_petsc();

}  // namespace gpupc
