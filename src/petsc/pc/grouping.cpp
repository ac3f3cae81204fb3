#include "petsc/pc/grouping.hpp"

#include <algorithm>

#include "base/floating_point.hpp"
#include "device/early_context.hpp"
#include "petsc/local_matrix.hpp"
#include "petsc/mpi_ranks.hpp"
#include "petsc/pc/options.hpp"
#include "petsc/viennacl_vectors.hpp"

namespace gpupc {
namespace {

NodePlace place_on_node() {
  NodePlace in_world;
  check_mpi(MPI_Comm_rank(PETSC_COMM_WORLD, &in_world.rank));
  return node_place().value_or(in_world);
}

GlobalIndex hash_of(const std::string &text) { return static_cast<GlobalIndex>(std::hash<std::string>()(text)); }

// Collective. What `find` gives on the first rank that has the same key.
GlobalIndex from_first_with(const std::string &key, Ranks &ranks, const std::function<GlobalIndex()> &find) {
  const std::vector<GlobalIndex> keys = ranks.all_gather(hash_of(key));
  const auto first = std::find(keys.begin(), keys.end(), keys[ranks.rank()]) - keys.begin();
  return ranks.all_gather(first == ranks.rank() ? find() : 0)[first];
}

// Drivers start one process after another, so of the ranks that would find the same device only one looks.
void claim_device(PC pc, Ranks &ranks, Claim &claim) {
  const TrapsSuspended driver_may_overflow;
  wait_for_early_context();
  std::array<char, MPI_MAX_PROCESSOR_NAME> node{};
  int length = 0;
  check_mpi(MPI_Get_processor_name(node.data(), &length));
  const std::string request = device_request(pc),
                    outlook = concat(node.data(), "\n", request, "\n", outlook_on_devices());
  const auto select = [&] { return select_device(request, place_on_node()); };
  const auto choices = static_cast<int>(from_first_with(outlook, ranks, [&] { return select().choices; }));
  const std::string choice = concat(outlook, deal(choices, place_on_node()).device);
  claim.device = from_first_with(choice, ranks, [&] { return hash_of(node.data() + identity_of(select().device)); });
  claim.largest_buffer = from_first_with(
      choice, ranks, [&] { return static_cast<GlobalIndex>(traits_of(select().device).largest_buffer); });
}

// The set-up refuses a matrix that cannot tell.
void claim_room(Mat matrix, Claim &claim) {
  if (storage_of(matrix) == Storage::other || !is_assembled_and_unfactored(matrix)) return;
  MatInfo info;
  check(MatGetInfo(matrix, MAT_LOCAL, &info));
  const PetscLayout rows = layouts_of(matrix).rows;
  const auto scalars = static_cast<std::int64_t>(info.nz_used);
  claim.rows = rows->n;
  claim.entries = storage_of(matrix) == Storage::aij ? scalars : scalars / rows->bs / rows->bs;
  claim.bytes = scalars * std::int64_t{sizeof(PetscScalar)};
}

}  // namespace

void prepare_device(PC pc) {
  if (mpi_allows_threads() && place_on_node().rank == 0) Device::prepare(device_request(pc), place_on_node());
}

std::shared_ptr<Group> form_group(MPI_Comm comm, PC pc) {
  if (size_of(comm) == 1) return Group::of_single_ranks(comm);
  const std::shared_ptr<Ranks> ranks = mpi_ranks(comm);
  Claim claim{};
  ranks->together([&] {
    // PETSc has opened a context on each rank for its ViennaCL vectors.
    claim.most_ranks = static_cast<int>(ranks->min(viennacl_device(pc->pmat) ? 1 : most_group_ranks(pc)));
    if (claim.most_ranks == 1) return;
    claim_device(pc, *ranks, claim);
    claim_room(pc->pmat, claim);
  });
  return Group::form(comm, claim);
}

SharedDevice open_device(PC pc, const std::shared_ptr<Group> &group) {
  const auto open = [&] {
    if (std::optional<Device> petscs = viennacl_device(pc->pmat)) return *petscs;
    Device device = Device::open(device_request(pc), place_on_node(), group->size());
    check(
        PetscInfo(pc, "Using %s, %s\n", device.traits().name.c_str(), device.traits().gpu ? "a GPU" : "a CPU device"));
    return device;
  };
  return {group, open};
}

}  // namespace gpupc
