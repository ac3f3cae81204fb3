#pragma once
#include "linalg/parallel/numbering.hpp"
#include "petsc/group/dealing.hpp"
#include "petsc/group/window.hpp"
#include "petsc/objects.hpp"

namespace gpupc {

// The ranks of a communicator that work through one device, as one of them sees the communicator's groups. The first is
// the owner, which alone opens the device and runs the core. The group's rows lie there one rank's after another.
class Group {
 public:
  // Every rank is a group. This does not communicate, and the result lasts as long as the communicator.
  static std::shared_ptr<Group> of_single_ranks(MPI_Comm comm);
  // Collective. The same ranks in the same groups get the same object, until dissolve_all.
  static std::shared_ptr<Group> form(MPI_Comm comm, const Claim &own);
  static void dissolve_all();

  int size() const { return members_->count(); }
  bool is_owner() const { return members_->rank() == 0; }
  // Whether any group of the communicator has several ranks. If so, all work as if they had.
  bool ranks_share() const { return sharing_ != nullptr; }
  int groups() const { return groups_; }
  Window &window() const;

  const std::shared_ptr<Ranks> &all() const { return all_; }
  Ranks &members() const { return *members_; }
  // Null on the other ranks.
  const std::shared_ptr<Ranks> &owners() const { return owners_; }

  // The same group without the others, for objects that are each on one of its ranks, as the blocks of bjacobi are.
  std::shared_ptr<Group> apart() const;
  bool is_apart() const { return is_apart_; }
  // The group as it was formed. Ranks must share.
  std::shared_ptr<Group> whole() const;
  // The group for an object of that communicator, in a solve of this one's. Null if it can have none.
  std::shared_ptr<Group> on(MPI_Comm comm) const;
  // Whether the same ranks share a device in both, apart or not.
  bool shares_as(const Group &other) const { return sharing_ == other.sharing_; }

  // Both are collective over all ranks, and within all()->together they throw on all if the body does on one. It may
  // communicate within each group, or among the owners, which alone run it.
  void in_each(const std::function<void()> &body) const;
  void on_owners(const std::function<void()> &body) const;

  // Where each member's items would begin on the owner, and last their number. It refuses more than one rank can hold.
  // Collective within the group.
  std::vector<int> starts_of(std::size_t own, const char *items) const;

  // Both are collective within the group. The first gives the other ranks nothing.
  template <class Item>
  std::vector<Item> gather(const std::vector<Item> &own) const {
    std::vector<Item> all;
    gather_items(own.data(), own.size(), sizeof(Item),
                 [&](std::size_t count) { return all.resize(count), all.data(); });
    return all;
  }
  template <class Array>
  void broadcast(Array &array) const {
    array.resize(static_cast<std::size_t>(members_->max(is_owner() ? static_cast<double>(array.size()) : 0)));
    broadcast_bytes(array.data(), array.size() * sizeof(typename Array::value_type));
  }

 private:
  friend class GroupLayout;
  struct Sharing;

  Group() = default;
  static std::vector<std::shared_ptr<Group>> &formed();
  void gather_items(const void *own, std::size_t count, std::size_t item_bytes,
                    const std::function<void *(std::size_t)> &room_for) const;
  void broadcast_bytes(void *data, std::size_t bytes) const;
  int group_of(int rank) const;

  std::shared_ptr<Sharing> sharing_;
  std::shared_ptr<Ranks> all_, members_, owners_;
  int groups_ = 1;
  bool is_apart_ = false;
};

// A PETSc layout as the owners see it, which number one group's entries after another's.
class GroupLayout {
 public:
  // Collective only if the group is apart.
  GroupLayout(const Group &group, PetscLayout layout);

  // Of this rank's group.
  int size() const { return static_cast<int>(starts_[group_ + 1] - starts_[group_]); }
  // Where this rank's entries begin within the group's.
  int own_first() const { return static_cast<int>(renumbered_[rank_] - starts_[group_]); }
  // The owners' number for PETSc's.
  GlobalIndex renumbered(GlobalIndex index) const;
  // The place of one of those within this group's, if it has one.
  std::optional<int> within_group(GlobalIndex renumbered) const;
  // PETSc's number for one of this group's entries.
  GlobalIndex petsc_index(int within_group) const;
  // Only on an owner.
  Distribution among_owners(int block_size = 1) const;

 private:
  std::shared_ptr<Ranks> owners_;
  bool is_apart_;
  int rank_, group_;
  std::vector<GlobalIndex> ranges_, renumbered_;  // where each rank's entries begin, in both numberings
  std::vector<GlobalIndex> starts_;               // where each group's do
};

}  // namespace gpupc
