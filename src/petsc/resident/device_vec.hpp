// PETSc vectors with a second copy on the device. That is attached in place: the vector keeps its type, and only its
// table of operations changes, so that any host access first brings the host's copy up to date. In a group that
// is collective, so all its ranks must see the same copies as current.
#pragma once
#include <petsc/private/vecimpl.h>

#include <optional>

#include "petsc/group/shared_device.hpp"

namespace gpupc {

// Which copies are current. With `zero` neither is, and all entries are zero.
enum class Offload { host, device, both, zero };

enum class Owner {
  unknown,  // no solver has written to it; detached when the solve ends
  caller,   // the program may have a pointer to its array; detached when the solve ends
  solver    // one that a KSP or PC works in; it stays attached, so that it need not be downloaded
};

struct DeviceVec {
  std::shared_ptr<SharedVectorPool> pool;  // null until a work vector meets its device
  Owner owner = Owner::unknown;
  int depth = 0;  // of the scope that attached it
  Vector data = {};
  Offload current = Offload::host;
  // Writable arrays and subvectors that are out. While there are any, the host's copy is the current one.
  int open_arrays = 0;
  long number = 0;  // in the order of attaching
  // Other vectors that share its host memory, and so this state: a local form, or a nest's blocks and theirs.
  std::vector<Vec> views = {};
};

std::optional<std::string> why_not_resident(Vec vector);
// Null without ghosts. The vector keeps it alive.
Vec local_form_of(Vec vector);

// The vector must not be attached yet.
DeviceVec &attach_vector(Vec vector, DeviceVec state);
// Null if it is not attached.
DeviceVec *find_attached(Vec vector);
// In the order of attaching.
std::vector<Vec> attached_vectors();
// Makes the host's copy the only current one.
void bring_to_host(Vec vector);
// Makes the host's copy a current one.
void read_on_host(Vec vector);
// As bring_to_host, for code on the host that has asked for it, or may. It counts as a forced download.
void open_on_host(Vec vector);
// Leaves a vector with the values that the host last had, and frees its memory on the device.
void discard_device_copy(Vec vector);
// Brings its values to the host first. If that fails it stays attached, and so keeps them.
void detach_vector(Vec vector);
// Frees the device copies of vectors that were never destroyed.
void detach_all_vectors();

// Sends what the host has, current or not, to the vector's memory on the device.
void upload_host_copy(Vec vector, const SharedDevice &device);
// The operations that an attached vector had.
const _VecOps &base_operations(Vec vector);
// How often code on the host has asked for a vector that only the device had.
long forced_downloads();

}  // namespace gpupc
