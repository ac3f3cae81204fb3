// From PETSc's objects to a preconditioner on the device.
#pragma once
#include "petsc/pc/failures.hpp"

namespace gpupc {

// Of memory on the device.
enum class Room { unknown, scarce };

// Sends the PC's matrix to the device and sets the preconditioner up for it. Collective, within Ranks::together.
// Returns the failure, if there is one, with a row only on a rank that has it.
std::optional<PlacedFailure> import_and_set_up(PC pc, const std::shared_ptr<Group> &group, Room room);

}  // namespace gpupc
