// What a user is told of a set-up that failed.
#pragma once
#include "petsc/pc/context.hpp"

namespace gpupc {

// One whose row lies so far on in PETSc's numbering.
struct PlacedFailure : Failure {
  GlobalIndex first_row;
};

// The cause, with the row in PETSc's numbering, and the options that may cure it.
std::string message_for(PC pc, const PlacedFailure &failure);
// Marks the PC as failed, as PETSc's own types do. The message is the same on all ranks, and has a Failure's kind.
void report_failure(PC pc, const Message &failure);

}  // namespace gpupc
