#pragma once
#include "linalg/vector.hpp"
#include "petsc/group/group.hpp"

namespace gpupc {

// A device as all ranks of a group hold it. Its memory, and so every Vector and Matrix, is empty on all but the owner.
// Transfers are collective within the group.
class SharedDevice {
 public:
  // Collective within the group. The owner calls `open`.
  SharedDevice(std::shared_ptr<Group> group, const std::function<Device()> &open);

  const Group &group() const { return *group_; }
  const std::shared_ptr<Group> &shared_group() const { return group_; }
  bool is_here() const { return device_.has_value(); }
  const Device &here() const { return device_.value(); }
  // All ranks of a group get the same answer.
  bool operator==(const SharedDevice &other) const {
    return group_->shares_as(*other.group_) && serial_ == other.serial_;
  }
  bool operator!=(const SharedDevice &other) const { return !(*this == other); }

  SharedDevice with_own_account() const;
  // For objects of that communicator. See Group::on.
  SharedDevice on(MPI_Comm comm) const;
  // Collective within the group.
  bool is_lost() const { return group_->members().any(device_ && device_->is_lost()); }

  // Each rank gives its own share. If it fails, it throws on all of them.
  void write(const Memory &to, const std::vector<Run> &own, std::size_t offset = 0) const;
  // A right-hand side for each array. It throws if the data, which `name` stands for, have NaN or Inf. Collective over
  // all ranks, within Ranks::together.
  Vector send_finite(const std::vector<const PetscScalar *> &own, PetscInt count, const char *name) const;
  // As Vector's, for a rank's own entries.
  void upload(const Vector &to, const PetscScalar *own, PetscInt count, int right_hand_side = 0) const;
  void download(const Vector &from, PetscScalar *own, PetscInt count, int right_hand_side = 0) const;

 private:
  const Device *device_for(const Vector &vector) const;
  void raise_or_defer(const std::exception_ptr &failure) const;

  std::shared_ptr<Group> group_;
  std::optional<Device> device_;
  int serial_ = 0;
};

// A VectorPool on the owner, for vectors that have so many entries in the whole group.
class SharedVectorPool {
 public:
  SharedVectorPool(SharedDevice device, int size) : device_(std::move(device)), size_(size) {
    if (device_.is_here()) pool_.emplace(device_.here(), petsc_field, size);
  }

  const SharedDevice &device() const { return device_; }
  int size() const { return size_; }
  Vector take() { return pool_ ? pool_->take() : Vector(); }
  void give_back(Vector vector) {
    if (pool_) pool_->give_back(std::move(vector));
  }

 private:
  SharedDevice device_;
  int size_;
  std::optional<VectorPool> pool_;
};

}  // namespace gpupc
