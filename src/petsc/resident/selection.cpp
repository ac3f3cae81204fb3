#include "petsc/resident/selection.hpp"

#include <algorithm>

#include "petsc/off_diagonal.hpp"

namespace gpupc {
namespace {

struct Selected {
  GlobalIndex index;  // the owners'
  GlobalIndex is_of_own_rank;
};

std::vector<Selected> gather_indices(const Group &group, PetscLayout whole, const std::vector<PetscInt> &indices) {
  const GroupLayout layout(group, whole);
  std::vector<Selected> own(indices.size());
  std::transform(indices.begin(), indices.end(), own.begin(), [&](PetscInt index) {
    return Selected{index == Selection::nothing ? index : layout.renumbered(index),
                    index >= whole->rstart && index < whole->rend};
  });
  return group.gather(own);
}

Matrix diagonal_part(const Device &device, const Distribution &whole, const std::vector<Selected> &selected,
                     Reach reach) {
  const HostPattern own = build_pattern(static_cast<int>(selected.size()), whole.own(), [&](int row, const auto &emit) {
    const auto [index, is_of_own_rank] = selected[row];
    if (reach == Reach::own_rank ? is_of_own_rank : whole.owns(index)) emit(static_cast<int>(index - whole.first()));
  });
  const std::vector<PetscScalar> ones(own.column.size(), 1);
  return MatrixImport(device, {own.view(), BlockShape::square(1), petsc_field, ones.data()}, {}).matrix();
}

DistributedMatrix selecting_matrix(const Device &device, const Distribution &whole,
                                   const std::vector<Selected> &selected) {
  DistributedMatrix matrix{diagonal_part(device, whole, selected, Reach::all_ranks)};
  const auto rows = static_cast<int>(selected.size());
  std::vector<OffDiagonal::Entry> entries;
  for (int row = 0; row < rows; ++row) {
    const GlobalIndex index = selected[row].index;
    if (index != Selection::nothing && !whole.owns(index)) entries.push_back({row, index, 1});
  }
  if (!whole.ranks->any(!entries.empty())) return matrix;
  const OffDiagonal others = OffDiagonal::of_entries(rows, entries);
  matrix.off_diagonal = MatrixImport(device, others.host(), {}).matrix();
  matrix.halo = std::make_shared<Halo>(device, whole, others.ghosts);
  return matrix;
}

}  // namespace

Selection::Selection(const SharedDevice &device, PetscLayout whole, IS indices)
    : Selection(device, whole, indices_in(indices)) {
  key_ = key_of(whole, indices);
}

Selection::Selection(const SharedDevice &device, PetscLayout whole, const std::vector<PetscInt> &indices)
    : device_(device.on(whole->comm)) {
  const Group &group = device_.group();
  group.all()->together([&] {
    std::vector<Selected> selected;
    group.in_each([&] { selected = gather_indices(group, whole, indices); });
    group.on_owners([&] {
      const Distribution columns = GroupLayout(group, whole).among_owners();
      matrix_.set_up(selecting_matrix(device_.here(), columns, selected));
      const auto is_of_another_member = [&](const Selected &one) {
        return !one.is_of_own_rank && columns.owns(one.index);
      };
      if (std::none_of(selected.begin(), selected.end(), is_of_another_member)) return;
      within_ranks_.emplace().set_up(diagonal_part(device_.here(), columns, selected, Reach::own_rank));
    });
  });
}

Selection::Key Selection::key_of(PetscLayout whole, IS indices) {
  return {id_of(indices), state_of(indices), whole->rstart, whole->rend};
}

bool Selection::serves(PetscLayout whole, IS indices) const { return key_ == key_of(whole, indices); }

Operator &Selection::matrix_with(Reach reach) {
  if (reach == Reach::all_ranks) return matrix_;
  return within_ranks_ ? *within_ranks_ : matrix_.diagonal();
}

void Selection::restrict_to(const Vector &whole, const Vector &part, Reach reach) {
  matrix_with(reach).apply(whole, part);
}

void Selection::prolong(const Vector &base, const Vector &part, const Vector &result, Reach reach) {
  matrix_with(reach).apply_add(base, 1, part, result, Transpose::yes);
}

}  // namespace gpupc
