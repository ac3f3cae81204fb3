#include "petsc/resident/selection.hpp"

#include "petsc/collectives.hpp"
#include "petsc/halo.hpp"
#include "petsc/off_diagonal.hpp"

namespace gpupc {

Selection::Selection(const Device &device, PetscLayout whole, IS indices) : key_(key_of(whole, indices)) {
  DistributedMatrix matrix;
  std::vector<PetscInt> ghosts;
  on_all_ranks(whole->comm, [&] {
    PetscInt count = 0;
    check(ISGetLocalSize(indices, &count));
    const auto rows = static_cast<int>(count);
    const ReadIndices global(indices);
    const auto is_own = [&](int row) {
      return whole->rstart <= global.data()[row] && global.data()[row] < whole->rend;
    };

    const HostPattern own = build_pattern(rows, static_cast<int>(whole->n), [&](int row, const auto &emit) {
      if (is_own(row)) emit(static_cast<int>(global.data()[row] - whole->rstart));
    });
    const std::vector<PetscScalar> ones(own.column.size(), 1);
    matrix.diagonal = MatrixImport(device, {own.view(), BlockShape::square(1), petsc_field, ones.data()}, {}).matrix();

    std::vector<OffDiagonal::Entry> entries;
    for (int row = 0; row < rows; ++row) {
      if (!is_own(row)) entries.push_back({row, global.data()[row], 1});
    }
    const OffDiagonal others(rows, entries);
    matrix.off_diagonal = MatrixImport(device, others.host(), {}).matrix();
    ghosts = others.ghosts;
  });
  if (on_any_rank(whole->comm, !ghosts.empty())) matrix.exchange = std::make_shared<Halo>(device, whole, ghosts);
  on_all_ranks(whole->comm, [&] { matrix_.set_up(matrix); });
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
