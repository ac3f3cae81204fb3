// The functions that give gpuams its mesh.
#pragma once
#include "petsc/pc/context.hpp"

namespace gpupc {

// Makes PCSetCoordinates and PETSc's setters for hypre's AMS work, on the type that uses them.
void compose_edge_functions(PC pc);
void remove_edge_functions(PC pc);

}  // namespace gpupc
