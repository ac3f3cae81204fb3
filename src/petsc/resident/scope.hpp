#pragma once
#include <initializer_list>

#include "base/held_flag.hpp"
#include "petsc/resident/device_vec.hpp"

namespace gpupc {

// While this lives, operations on attached vectors run on the device, whatever their lengths. Scopes nest, and all that
// live at one time are on one device. In a group, only the owner launches anything.
class ResidentScope {
 public:
  // Vectors get their memory from the pool of their length, or else from a new one like the first.
  explicit ResidentScope(std::vector<std::shared_ptr<SharedVectorPool>> pools);
  ~ResidentScope();
  ResidentScope(const ResidentScope &) = delete;
  ResidentScope &operator=(const ResidentScope &) = delete;

  static ResidentScope *innermost();
  // The innermost one, if it has all these vectors or may attach them now, which it then does.
  static ResidentScope *of(std::initializer_list<Vec> vectors, PetscInt more_count = 0, const Vec *more = nullptr);

  // False if the vector cannot be resident. One that is attached already keeps its owner, if that is known.
  bool attach(Vec vector, Owner owner);
  // Attaches a new duplicate, if its parent is attached.
  static void attach_duplicate(Vec parent, Vec child);
  // What a solver's own code writes to is the solver's, unless it is known to be the caller's.
  void claim(Vec vector) const;
  // Detaches the vectors that this scope attached, with their values, except for the solvers' own.
  void release() const;

  const SharedDevice &device() const { return pools_.front()->device(); }
  bool is_shared() const { return device().group().ranks_share(); }
  // Collective. Where some rank of the group has only the host's copy of a vector, so have all. Ranks can come to
  // differ in that wherever code on the host runs.
  void agree_on_copies() const;
  // Those that it has.
  std::vector<Vec> vectors() const;

  Vector read(Vec vector) const;
  // Runs launch(vector on the device), which must set all of it. Its old value, if needed, must have been `read`.
  template <class Launch>
  void write(Vec vector, const Launch &launch) const {
    if (device().is_here()) launch(allocated(vector).data);
    note_written(vector, Offload::device);
  }
  // Costs nothing until the vector is read.
  void write_zero(Vec vector) const { note_written(vector, Offload::zero); }
  // Runs launch(x, y), which must set all of y, and tells PETSc that y has changed.
  template <class Launch>
  void map(Vec x, Vec y, const Launch &launch) const {
    const Vector input = read(x);
    write(y, [&](const Vector &output) { launch(input, output); });
    check(PetscObjectStateIncrease(as_object(y)));
  }

  // True only while a solver's own code runs. Elsewhere vectors may be the caller's, and may share their memory.
  bool takes_new_vectors = false;
  // From the start of the KSP's method to its end.
  bool is_solving = false;
  // While a UsersCode lives.
  bool in_users_code = false;
  // While code runs that may use vectors on some ranks of a group only. It then has none.
  bool is_suspended = false;

 private:
  bool has(Vec vector) const;
  bool is_open_on_host(const DeviceVec &state) const;
  std::shared_ptr<SharedVectorPool> pool_for(Vec vector);
  static DeviceVec &allocated(Vec vector);
  void note_written(Vec vector, Offload current) const;

  std::vector<std::shared_ptr<SharedVectorPool>> pools_;
  ResidentScope *enclosing_;
  int depth_;
};

// Keeps a scope from taking new vectors for as long as this lives.
struct UsersCodeScope : Lowered {
  explicit UsersCodeScope(ResidentScope &scope) : Lowered(scope.takes_new_vectors) {}
};

}  // namespace gpupc
