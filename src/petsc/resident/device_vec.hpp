// PETSc vectors with a second copy on the device. That is attached in place: the vector keeps its type, and only its
// table of operations changes, so that any host access first brings the host's copy up to date.
#pragma once
#include <petsc/private/vecimpl.h>

#include <initializer_list>
#include <optional>

#include "linalg/vector.hpp"
#include "petsc/objects.hpp"

namespace gpupc {

// Which copies are current.
enum class Offload { host, device, both };

enum class Owner {
  unknown,  // the solve has only read it; detached when the solve ends
  caller,   // detached when the solve ends
  solver    // one that the KSP works in; it stays attached, so that it need not be downloaded
};

struct DeviceVec {
  std::shared_ptr<VectorPool> pool;
  _VecOps base;  // the vector's own operations
  Vector data = {};
  Offload current = Offload::host;
  Owner owner = Owner::unknown;

  // What a KSP writes to is its own, unless it is known to be the caller's.
  void claim_for_solver() {
    if (owner == Owner::unknown) owner = Owner::solver;
  }
};

std::optional<std::string> why_not_resident(Vec vector);

// While this lives, operations on attached vectors run on the device. There is at most one at a time.
class ResidentScope {
 public:
  // `model` has the layout of all vectors that can take part.
  ResidentScope(std::shared_ptr<VectorPool> pool, Vec model);
  ~ResidentScope();
  ResidentScope(const ResidentScope &) = delete;
  ResidentScope &operator=(const ResidentScope &) = delete;

  // The current one, if it has all these vectors or may attach them now, which it then does.
  static ResidentScope *of(std::initializer_list<Vec> vectors, PetscInt more_count = 0, const Vec *more = nullptr);

  DeviceVec &attach(Vec vector);
  // Attaches a new duplicate of an attached vector.
  static void attach_duplicate(Vec parent, Vec child);
  // Detaches all vectors but the KSP's own, with their values.
  void release();

  const Device &device() const { return pool_->device(); }
  Vector read(Vec vector) const;
  // Runs launch(vector on the device), which must set all of it. Its old value, if needed, must have been `read`.
  template <class Launch>
  void write(Vec vector, const Launch &launch) const {
    DeviceVec &own = allocated(vector);
    launch(own.data);
    own.current = Offload::device;
    own.claim_for_solver();
  }
  // Runs launch(x, y), which must set all of y.
  template <class Launch>
  void map(Vec x, Vec y, const Launch &launch) const {
    const Vector input = read(x);
    write(y, [&](const Vector &output) { launch(input, output); });
  }

  // True only while the KSP's own code runs. Elsewhere vectors may be the caller's, and may share their memory.
  bool takes_new_vectors = false;

 private:
  bool fits(Vec vector) const;
  DeviceVec &allocated(Vec vector) const;

  std::shared_ptr<VectorPool> pool_;
  PetscInt global_size_;
  PetscMPIInt ranks_;
};

// The operations that an attached vector had.
const _VecOps &base_operations(Vec vector);
// Frees the device copies of vectors that were never destroyed.
void detach_all_vectors();

}  // namespace gpupc
