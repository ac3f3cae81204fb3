#include "petsc/halo.hpp"

#include "base/phase.hpp"
#include "linalg/vector_operations.hpp"
#include "petsc/collectives.hpp"

namespace gpupc {
namespace {

std::vector<PetscInt> ownership_ranges(PetscLayout layout) { return {layout->range, layout->range + layout->size + 1}; }

}  // namespace

Halo::Halo(const Device &device, PetscLayout columns, std::vector<PetscInt> ghosts)
    : device_(device), ghosts_(std::move(ghosts)), ownership_ranges_(ownership_ranges(columns)) {
  // A forest over the whole vector tells which entries are wanted. The one that is kept has only those as roots.
  Owned<PetscSF, PetscSFDestroy> whole;
  const auto leaves = static_cast<PetscInt>(ghosts_.size());
  check(PetscSFCreate(columns->comm, whole.out()));
  check(PetscSFSetGraphLayout(whole, columns, leaves, nullptr, PETSC_COPY_VALUES, ghosts_.data()));
  const PetscInt *degree = nullptr;
  check(PetscSFComputeDegreeBegin(whole, &degree));
  check(PetscSFComputeDegreeEnd(whole, &degree));
  std::vector<int> wanted;
  std::vector<PetscInt> root_of(columns->n), leaf_root(leaves);
  for (int i = 0; i < columns->n; ++i) {
    root_of[i] = static_cast<PetscInt>(wanted.size());
    if (degree[i] > 0) wanted.push_back(i);
  }
  check(PetscSFBcastBegin(whole, MPIU_INT, root_of.data(), leaf_root.data(), MPI_REPLACE));
  check(PetscSFBcastEnd(whole, MPIU_INT, root_of.data(), leaf_root.data(), MPI_REPLACE));

  const PetscSFNode *owners = nullptr;
  check(PetscSFGetGraph(whole, nullptr, nullptr, nullptr, &owners));
  std::vector<PetscSFNode> remote(owners, owners + leaves);
  for (PetscInt leaf = 0; leaf < leaves; ++leaf) remote[leaf].index = leaf_root[leaf];
  check(PetscSFCreate(columns->comm, forest_.out()));
  check(PetscSFSetGraph(forest_, static_cast<PetscInt>(wanted.size()), leaves, nullptr, PETSC_COPY_VALUES,
                        remote.data(), PETSC_COPY_VALUES));
  check(PetscSFSetUp(forest_));

  on_all_ranks(columns->comm, [&] {
    host_shared_.resize(wanted.size());
    host_ghosts_.resize(leaves);
    shared_index_ = device.upload(wanted);
    device_shared_ = Vector(device, petsc_field, static_cast<int>(host_shared_.size()));
    device_ghosts_ = Vector(device, petsc_field, static_cast<int>(host_ghosts_.size()));
  });
}

bool Halo::serves(PetscLayout columns, const std::vector<PetscInt> &ghosts) const {
  return columns->comm == comm_of(PetscSF{forest_}) && ghosts == ghosts_ &&
         ownership_ranges(columns) == ownership_ranges_;
}

Vector Halo::gather_ghosts(const Vector &owned, const std::function<void()> &meanwhile) {
  const PhaseScope phase(Phase::halo);
  gather(shared_index_, owned, device_shared_);
  device_.read_first(device_shared_.values(), host_shared_.data(), device_shared_.bytes(), meanwhile);
  device_.queue().commands.flush();
  check(PetscSFBcastBegin(forest_, MPIU_SCALAR, host_shared_.data(), host_ghosts_.data(), MPI_REPLACE));
  check(PetscSFBcastEnd(forest_, MPIU_SCALAR, host_shared_.data(), host_ghosts_.data(), MPI_REPLACE));
  device_.write(device_ghosts_.values(), host_ghosts_.data(), device_ghosts_.bytes());
  return device_ghosts_;
}

void Halo::add_to_owners(const Vector &ghosts, const Vector &owned, const std::function<void()> &meanwhile) {
  const PhaseScope phase(Phase::halo);
  device_.read_first(ghosts.values(), host_ghosts_.data(), device_ghosts_.bytes(), meanwhile);
  device_.queue().commands.flush();
  std::fill(host_shared_.begin(), host_shared_.end(), 0);
  check(PetscSFReduceBegin(forest_, MPIU_SCALAR, host_ghosts_.data(), host_shared_.data(), MPIU_SUM));
  check(PetscSFReduceEnd(forest_, MPIU_SCALAR, host_ghosts_.data(), host_shared_.data(), MPIU_SUM));
  device_.write(device_shared_.values(), host_shared_.data(), device_shared_.bytes());
  scatter_add(shared_index_, device_shared_, owned);
}

}  // namespace gpupc
