#include "petsc/resident/selection.hpp"

#include "petsc/mpi_ranks.hpp"
#include "petsc/off_diagonal.hpp"

namespace gpupc {
namespace {

DistributedMatrix selecting_matrix(const Device &device, const Distribution &whole, IS indices) {
  PetscInt count = 0;
  check(ISGetLocalSize(indices, &count));
  const auto rows = static_cast<int>(count);
  const ReadIndices global(indices);

  const HostPattern own = build_pattern(rows, whole.own(), [&](int row, const auto &emit) {
    if (whole.owns(global.data()[row])) emit(static_cast<int>(global.data()[row] - whole.first()));
  });
  const std::vector<PetscScalar> ones(own.column.size(), 1);
  DistributedMatrix matrix{
      MatrixImport(device, {own.view(), BlockShape::square(1), petsc_field, ones.data()}, {}).matrix()};

  std::vector<OffDiagonal::Entry> entries;
  for (int row = 0; row < rows; ++row) {
    if (!whole.owns(global.data()[row])) entries.push_back({row, global.data()[row], 1});
  }
  if (!whole.ranks->any(!entries.empty())) return matrix;
  const OffDiagonal others(rows, entries);
  matrix.off_diagonal = MatrixImport(device, others.host(), {}).matrix();
  matrix.halo = std::make_shared<Halo>(device, whole, others.ghosts);
  return matrix;
}

}  // namespace

Selection::Selection(const Device &device, PetscLayout whole, IS indices) : key_(key_of(whole, indices)) {
  const std::shared_ptr<Ranks> ranks = mpi_ranks(whole->comm);
  ranks->together([&] { matrix_.set_up(selecting_matrix(device, distribution_of(ranks, whole), indices)); });
}

Selection::Key Selection::key_of(PetscLayout whole, IS indices) {
  return {id_of(indices), state_of(indices), whole->rstart, whole->rend};
}

bool Selection::serves(PetscLayout whole, IS indices) const { return key_ == key_of(whole, indices); }

Operator &Selection::matrix_with(Reach reach) { return reach == Reach::all_ranks ? matrix_ : matrix_.diagonal(); }

void Selection::restrict_to(const Vector &whole, const Vector &part, Reach reach) {
  matrix_with(reach).apply(whole, part);
}

void Selection::prolong(const Vector &base, const Vector &part, const Vector &result, Reach reach) {
  matrix_with(reach).apply_add(base, 1, part, result, Transpose::yes);
}

}  // namespace gpupc
