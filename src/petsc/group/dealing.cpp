#include "petsc/group/dealing.hpp"

#include <climits>
#include <map>

namespace gpupc {
namespace {

// Factors, and the products of a multigrid's set-up, are larger than the matrix.
constexpr std::int64_t growth = 2;

struct OpenGroup {
  int number = 0;
  std::int64_t ranks = 0, rows = 0, entries = 0, bytes = 0;

  bool has_room_for(const Claim &claim) const {
    return ranks < claim.most_ranks && rows + claim.rows < INT_MAX && growth * (entries + claim.entries) < INT_MAX &&
           growth * (bytes + claim.bytes) <= claim.largest_buffer;
  }
  void add(const Claim &claim) {
    ++ranks;
    rows += claim.rows;
    entries += claim.entries;
    bytes += claim.bytes;
  }
};

}  // namespace

std::vector<int> deal_into_groups(const std::vector<Claim> &claims) {
  std::map<std::int64_t, OpenGroup> by_device;
  std::vector<int> group_of_rank;
  int groups = 0;
  for (const Claim &claim : claims) {
    OpenGroup &open = by_device[claim.device];
    if (open.ranks == 0 || !open.has_room_for(claim)) open = {groups++};
    open.add(claim);
    group_of_rank.push_back(open.number);
  }
  return group_of_rank;
}

}  // namespace gpupc
