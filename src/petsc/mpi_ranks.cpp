#include "petsc/mpi_ranks.hpp"

#include <petscsf.h>

#include <array>
#include <climits>
#include <map>

namespace gpupc {
namespace {

using Forest = Owned<PetscSF, PetscSFDestroy>;

void plant(MPI_Comm comm, PetscInt roots, std::vector<PetscSFNode> &root_of_leaf, Forest &forest) {
  check(PetscSFCreate(comm, forest.out()));
  check(PetscSFSetGraph(forest, roots, static_cast<PetscInt>(root_of_leaf.size()), nullptr, PETSC_COPY_VALUES,
                        root_of_leaf.data(), PETSC_COPY_VALUES));
  check(PetscSFSetUp(forest));
}

// The items are the leaves, and each has a root of its own at its destination.
class ForestRoute final : public Route {
 public:
  ForestRoute(Ranks &ranks, MPI_Comm comm, const std::vector<int> &destinations) : ranks_(ranks) {
    std::map<int, PetscInt> next_root = reserve_roots(comm, destinations);
    std::vector<PetscSFNode> root_of_leaf(destinations.size());
    for (std::size_t k = 0; k < destinations.size(); ++k) {
      root_of_leaf[k] = {destinations[k], next_root[destinations[k]]++};
    }
    ranks_.check_in();
    plant(comm, arrivals_, root_of_leaf, forest_);
  }
  ~ForestRoute() override {
    for (auto &[bytes, type] : types_) MPI_Type_free(&type);
  }

  int arrivals() const override { return arrivals_; }

  void forward(const void *items, void *arrived, std::size_t item_bytes) override {
    MPI_Datatype item = type_of_size(item_bytes);
    ranks_.check_in();
    check(PetscSFReduceBegin(forest_, item, items, arrived, MPI_REPLACE));
    check(PetscSFReduceEnd(forest_, item, items, arrived, MPI_REPLACE));
  }

  void backward(const void *arrived, void *items, std::size_t item_bytes) override {
    MPI_Datatype item = type_of_size(item_bytes);
    ranks_.check_in();
    check(PetscSFBcastBegin(forest_, item, arrived, items, MPI_REPLACE));
    check(PetscSFBcastEnd(forest_, item, arrived, items, MPI_REPLACE));
  }

 private:
  // Each rank has a counter, from which the others take their ranges. Returns the first root at each destination.
  std::map<int, PetscInt> reserve_roots(MPI_Comm comm, const std::vector<int> &destinations) {
    std::map<int, PetscInt> by_destination;
    for (const int destination : destinations) ++by_destination[destination];
    std::vector<PetscSFNode> counters;
    std::vector<PetscInt> counts, firsts(by_destination.size());
    for (const auto &[destination, count] : by_destination) {
      counters.push_back({destination, 0});
      counts.push_back(count);
    }
    Forest forest;
    PetscInt total = 0;
    ranks_.check_in();
    plant(comm, 1, counters, forest);
    check(PetscSFFetchAndOpBegin(forest, MPIU_INT, &total, counts.data(), firsts.data(), MPI_SUM));
    check(PetscSFFetchAndOpEnd(forest, MPIU_INT, &total, counts.data(), firsts.data(), MPI_SUM));
    arrivals_ = static_cast<int>(total);
    for (std::size_t k = 0; k < counters.size(); ++k) by_destination[static_cast<int>(counters[k].rank)] = firsts[k];
    return by_destination;
  }

  MPI_Datatype type_of_size(std::size_t bytes) {
    if (const auto known = types_.find(bytes); known != types_.end()) return known->second;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    check_mpi(MPI_Type_contiguous(static_cast<int>(bytes / sizeof(int)), MPI_INT, &type));
    check_mpi(MPI_Type_commit(&type));
    return types_[bytes] = type;
  }

  Ranks &ranks_;
  int arrivals_ = 0;
  Forest forest_;
  std::map<std::size_t, MPI_Datatype> types_;  // by their bytes
};

class MpiRanks final : public Ranks {
 public:
  MpiRanks(MPI_Comm comm, int rank, int count) : Ranks(rank, count), comm_(comm) {}

 private:
  void do_reduce(double *values, int count, Combination combination) override {
    MPI_Op operation = combination == Combination::sum ? MPI_SUM : MPI_MAX;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, operation, comm_));
  }

  void do_all_gather(GlobalIndex own, GlobalIndex *all) override {
    check_mpi(MPI_Allgather(&own, 1, MPI_INT64_T, all, 1, MPI_INT64_T, comm_));
  }

  std::optional<Message> do_first_message(const std::optional<Message> &own) override {
    int sender = own ? rank() : count();
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &sender, 1, MPI_INT, MPI_MIN, comm_));
    if (sender == count()) return std::nullopt;

    Message message = own.value_or(Message());
    std::array<int, 2> header{message.kind, static_cast<int>(message.text.size())};
    check_mpi(MPI_Bcast(header.data(), 2, MPI_INT, sender, comm_));
    const auto [kind, length] = header;
    message.kind = kind;
    message.text.resize(length);
    check_mpi(MPI_Bcast(message.text.data(), length, MPI_CHAR, sender, comm_));
    return message;
  }

  std::unique_ptr<Route> do_route(const std::vector<int> &destinations) override {
    return std::make_unique<ForestRoute>(*this, comm_, destinations);
  }

  MPI_Comm comm_;
};

}  // namespace

std::shared_ptr<Ranks> mpi_ranks(MPI_Comm comm) {
  int rank = 0, count = 1;
  check_mpi(MPI_Comm_rank(comm, &rank));
  check_mpi(MPI_Comm_size(comm, &count));
  return count == 1 ? Ranks::alone() : std::make_shared<MpiRanks>(comm, rank, count);
}

}  // namespace gpupc
