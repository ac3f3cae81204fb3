#include "petsc/group/group.hpp"

#include <algorithm>
#include <numeric>

#include "linalg/rank_limit.hpp"
#include "petsc/mpi_ranks.hpp"

namespace gpupc {
namespace {

// The ranks of a communicator that have the same colour, in their order. It is null for MPI_UNDEFINED.
class SplitComm {
 public:
  SplitComm(MPI_Comm whole, int colour) { check_mpi(MPI_Comm_split(whole, colour, 0, &comm_)); }
  ~SplitComm() {
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    if (comm_ != MPI_COMM_NULL && !has_ended) MPI_Comm_free(&comm_);
  }
  SplitComm(const SplitComm &) = delete;
  SplitComm &operator=(const SplitComm &) = delete;

  operator MPI_Comm() const { return comm_; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

bool have_same_ranks(MPI_Comm first, MPI_Comm second) {
  int relation = MPI_UNEQUAL;
  check_mpi(MPI_Comm_compare(first, second, &relation));
  return relation == MPI_IDENT || relation == MPI_CONGRUENT;
}

bool is_first_of_its_group(const std::vector<int> &group_of_rank, int rank) {
  return std::find(group_of_rank.begin(), group_of_rank.end(), group_of_rank[rank]) == group_of_rank.begin() + rank;
}

}  // namespace

struct Group::Sharing {
  Sharing(MPI_Comm comm, int rank, std::vector<int> groups)
      : group_of_rank(std::move(groups)),
        all(comm, 0),
        members(comm, group_of_rank[rank]),
        owners(comm, is_first_of_its_group(group_of_rank, rank) ? 0 : MPI_UNDEFINED),
        window(members) {}

  std::vector<int> group_of_rank;
  SplitComm all, members, owners;
  Window window;
  std::weak_ptr<Group> whole;
};

// Never destroyed, like the devices.
std::vector<std::shared_ptr<Group>> &Group::formed() {
  static auto *groups = new std::vector<std::shared_ptr<Group>>;
  return *groups;
}

std::shared_ptr<Group> Group::of_single_ranks(MPI_Comm comm) {
  std::shared_ptr<Group> group(new Group);
  group->all_ = group->owners_ = mpi_ranks(comm);
  group->members_ = Ranks::alone();
  group->groups_ = group->all_->count();
  return group;
}

std::shared_ptr<Group> Group::form(MPI_Comm comm, const Claim &own) {
  std::shared_ptr<Group> group = of_single_ranks(comm);
  std::vector<Claim> claims(group->groups_);
  check_mpi(MPI_Allgather(&own, sizeof own, MPI_BYTE, claims.data(), sizeof own, MPI_BYTE, comm));
  const std::vector<int> group_of_rank = deal_into_groups(claims);
  const int groups = 1 + *std::max_element(group_of_rank.begin(), group_of_rank.end());
  if (groups == group->groups_) return group;
  for (const std::shared_ptr<Group> &known : formed()) {
    if (known->sharing_->group_of_rank == group_of_rank && have_same_ranks(known->sharing_->all, comm)) return known;
  }

  const auto sharing = std::make_shared<Sharing>(comm, group->all_->rank(), group_of_rank);
  sharing->whole = group;
  group->sharing_ = sharing;
  group->groups_ = groups;
  group->all_ = mpi_ranks(sharing->all);
  group->members_ = mpi_ranks(sharing->members);
  group->owners_ = group->is_owner() ? mpi_ranks(sharing->owners) : nullptr;
  return formed().emplace_back(group);
}

void Group::dissolve_all() { formed().clear(); }

Window &Group::window() const { return sharing_->window; }

std::shared_ptr<Group> Group::apart() const {
  std::shared_ptr<Group> group(new Group(*this));
  group->all_ = members_;
  group->owners_ = is_owner() ? Ranks::alone() : nullptr;
  group->groups_ = 1;
  group->is_apart_ = true;
  return group;
}

std::shared_ptr<Group> Group::whole() const { return sharing_->whole.lock(); }

std::shared_ptr<Group> Group::on(MPI_Comm comm) const {
  if (!sharing_) return of_single_ranks(comm);
  return have_same_ranks(sharing_->all, comm) ? whole() : nullptr;
}

void Group::in_each(const std::function<void()> &body) const {
  all_->check_in();
  members_->together(body);
}

void Group::on_owners(const std::function<void()> &body) const {
  if (!sharing_) return body();
  all_->check_in();
  if (owners_) owners_->together(body);
}

std::vector<int> Group::starts_of(std::size_t own, const char *items) const {
  const Distribution all = Distribution::of_counts(members_, static_cast<GlobalIndex>(own));
  require_within_rank_limit(all.total(), items);
  return {all.starts.begin(), all.starts.end()};
}

void Group::gather_items(const void *own, std::size_t count, std::size_t item_bytes,
                         const std::function<void *(std::size_t)> &room_for) const {
  if (size() == 1) {
    std::copy_n(static_cast<const char *>(own), count * item_bytes, static_cast<char *>(room_for(count)));
    return;
  }
  const std::vector<int> starts = starts_of(count, "items from its group");
  std::vector<int> counts(size());
  for (int member = 0; member < size(); ++member) counts[member] = starts[member + 1] - starts[member];
  void *all = is_owner() ? room_for(starts.back()) : nullptr;
  members_->check_in();
  MPI_Datatype item = MPI_DATATYPE_NULL;
  check_mpi(MPI_Type_contiguous(static_cast<int>(item_bytes), MPI_BYTE, &item));
  check_mpi(MPI_Type_commit(&item));
  check_mpi(
      MPI_Gatherv(own, static_cast<int>(count), item, all, counts.data(), starts.data(), item, 0, sharing_->members));
  check_mpi(MPI_Type_free(&item));
}

void Group::broadcast_bytes(void *data, std::size_t bytes) const {
  members_->check_in();
  if (size() > 1) check_mpi(MPI_Bcast(data, static_cast<int>(bytes), MPI_BYTE, 0, sharing_->members));
}

int Group::group_of(int rank) const {
  if (!sharing_) return rank;
  return is_apart_ ? 0 : sharing_->group_of_rank[rank];
}

GroupLayout::GroupLayout(const Group &group, PetscLayout layout)
    : owners_(group.owners()),
      is_apart_(group.is_apart()),
      rank_(group.all()->rank()),
      group_(group.group_of(rank_)),
      starts_(group.groups() + 1) {
  if (is_apart_) {
    ranges_ = Distribution::of_counts(group.all(), layout->n).starts;
  } else {
    ranges_.assign(layout->range, layout->range + layout->size + 1);
  }
  for (int rank = 0; rank < group.all()->count(); ++rank) {
    GlobalIndex &so_far = starts_[group.group_of(rank) + 1];
    renumbered_.push_back(so_far);
    so_far += ranges_[rank + 1] - ranges_[rank];
  }
  require_within_rank_limit(starts_[group_ + 1], "rows");
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (int rank = 0; rank < group.all()->count(); ++rank) renumbered_[rank] += starts_[group.group_of(rank)];
}

GlobalIndex GroupLayout::renumbered(GlobalIndex index) const {
  const auto rank = std::upper_bound(ranges_.begin(), ranges_.end(), index) - ranges_.begin() - 1;
  return renumbered_.at(rank) + index - ranges_[rank];
}

std::optional<int> GroupLayout::within_group(GlobalIndex renumbered) const {
  if (renumbered < starts_[group_] || renumbered >= starts_[group_ + 1]) return std::nullopt;
  return static_cast<int>(renumbered - starts_[group_]);
}

GlobalIndex GroupLayout::petsc_index(int within_group) const {
  for (std::size_t rank = 0; rank < renumbered_.size(); ++rank) {
    const GlobalIndex on_rank = starts_[group_] + within_group - renumbered_[rank];
    if (on_rank >= 0 && on_rank < ranges_[rank + 1] - ranges_[rank]) return (is_apart_ ? 0 : ranges_[rank]) + on_rank;
  }
  return within_group;
}

Distribution GroupLayout::among_owners(int block_size) const {
  Distribution distribution{owners_, starts_};
  for (GlobalIndex &start : distribution.starts) start /= block_size;
  return distribution;
}

}  // namespace gpupc
