// PETSc vectors with a second copy on the device. A vector is adopted in place: it keeps its type, and only its
// table of operations changes, so that any host access first brings the host's copy up to date.
#pragma once
#include <petsc/private/vecimpl.h>

#include <initializer_list>

#include "petsc/boundary.hpp"
#include "sparse/vector_space.hpp"

namespace gpupc {

struct Mirror {
  std::shared_ptr<VectorSpace> space;
  _VecOps base;  // the vector's own operations
  Buffer data;
  bool on_host = true;  // which copies are current
  bool on_device = false;
  bool callers = false;  // the caller's vector, to be released when the solve ends
  bool solvers = false;  // one that the KSP works in; it stays adopted, so that it need not be downloaded
};

// Why the vector cannot be adopted, or an empty string.
std::string vector_obstacle(Vec vector);

// While this lives, operations on adopted vectors run on the device. There is at most one at a time.
class Adoption {
 public:
  // `model` has the layout of all vectors that can take part.
  Adoption(std::shared_ptr<VectorSpace> space, Vec model);
  ~Adoption();
  Adoption(const Adoption &) = delete;
  Adoption &operator=(const Adoption &) = delete;

  // The current one, if it has all these vectors or may take them now, which it then does.
  static Adoption *of(std::initializer_list<Vec> vectors, PetscInt more_count = 0, const Vec *more = nullptr);

  Mirror &adopt(Vec vector);
  // Adopts a new duplicate of an adopted vector.
  static void adopt_duplicate(Vec parent, Vec child);
  // Gives back all vectors but the KSP's own, with their values.
  void release();

  VectorSpace &space() const { return *space_; }
  Buffer read(Vec vector) const;
  // Runs a kernel that sets all of the vector. Its old value, if needed, must have been `read` before.
  template <class Launch>
  void write(Vec vector, const Launch &launch) const {
    Mirror &own = writable(vector);
    launch(own.data);
    own.on_device = own.solvers = true;
    own.on_host = false;
  }

  // Runs kernel(x, y), which is not one of the space's own and sets all of y.
  template <class Launch>
  void map(Vec x, Vec y, const Launch &kernel) const {
    const Buffer input = read(x);
    space_->flush();
    write(y, [&](const Buffer &output) { kernel(input, output); });
  }

  // True only while the KSP's own code runs. Elsewhere vectors may be the caller's, and may share their memory.
  bool takes_new_vectors = false;

 private:
  bool fits(Vec vector) const;
  Mirror &writable(Vec vector) const;

  std::shared_ptr<VectorSpace> space_;
  PetscInt global_size_;
  PetscMPIInt ranks_;
};

// The operations that an adopted vector had.
const _VecOps &base_operations(Vec vector);
// Fills in the operations that run on the device. Defined in vector_operations.cpp.
void install_device_operations(_VecOps &operations);
// Frees the device copies of vectors that were never destroyed.
void forget_mirrors();

}  // namespace gpupc
