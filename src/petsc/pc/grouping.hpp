// Which device a PC works on, and with which other ranks.
#pragma once
#include "petsc/group/shared_device.hpp"

namespace gpupc {

// Lets a thread start the driver, on the one rank of a node that is sure to own a device.
void prepare_device(PC pc);
// Collective over the communicator, on each of whose ranks there is such a PC.
std::shared_ptr<Group> form_group(MPI_Comm comm, PC pc);
// Collective within the group.
SharedDevice open_device(PC pc, const std::shared_ptr<Group> &group);

}  // namespace gpupc
