#include "linalg/parallel/overlap.hpp"

#include "base/phase.hpp"
#include "linalg/submatrix.hpp"

namespace gpupc {
namespace {

// Each entry in a ghost's row or column goes to the owner of its row, and to that of its column. The pattern's columns
// are the nodes from `first_column` on.
EntryScatter::Entries border_of(PatternView pattern, int first_column, const Numbering &numbering) {
  const Distribution &distribution = numbering.distribution();
  const int own = distribution.own();
  EntryScatter::Entries border;
  for (int i = 0; i < pattern.rows; ++i) {
    for (int at = pattern.start[i]; at < pattern.start[i + 1]; ++at) {
      const int j = first_column + pattern.column[at];
      if (i < own && j < own) continue;
      const EntryScatter::Place place{numbering.global(i), numbering.global(j)};
      const int row_owner = distribution.owner_of(place.row), column_owner = distribution.owner_of(place.column);
      border.add(at, row_owner, place);
      if (column_owner != row_owner) border.add(at, column_owner, place);
    }
  }
  return border;
}

Region own_corner(const Distribution &distribution) { return {{0, distribution.own()}, {0, distribution.own()}}; }

}  // namespace

Matrix OverlappedMatrix::own_rows() const {
  return halo ? Matrix{square.pattern->first_rows(own_nodes()), square.block, square.values} : square;
}

void OverlappedMatrix::fill_ghosts(const Memory &array, std::size_t node_bytes) const {
  if (halo) halo->fill_ghosts(array, node_bytes);
}

Assembly::Assembly(const Device &device, const Pattern &contribution, const Numbering &numbering) {
  if (numbering.distribution().ranks->count() == 1) return;
  plan(device, contribution, border_of(contribution.on_host(), 0, numbering), numbering.distribution());
}

Assembly::Assembly(const DistributedMatrix &parts) {
  if (!parts.halo) return;
  const PhaseScope phase(Phase::analysis);
  const Distribution &distribution = parts.halo->distribution();
  const Numbering numbering(distribution, parts.halo->ghosts());
  plan(parts.diagonal.device(), *parts.diagonal.pattern,
       border_of(parts.off_diagonal.pattern->on_host(), distribution.own(), numbering), distribution);
}

void Assembly::plan(const Device &device, const Pattern &inner, const EntryScatter::Entries &border,
                    const Distribution &distribution) {
  Numbering numbering(distribution);
  border_.emplace(device, border, numbering, numbering);
  square_ = pattern_of_sum(inner, own_corner(distribution), *border_->pattern());
  halo_ = Halo::of(device, numbering);
}

OverlappedMatrix Assembly::assemble(const Matrix &inner, const Matrix &border) const {
  if (!border_) return inner;
  return {sum_on(square_, inner, own_corner(halo_->distribution()), border_->deliver(border)), halo_};
}

OverlappedMatrix Overlapper::overlap(const DistributedMatrix &parts) {
  const std::tuple now{parts.diagonal.pattern, parts.off_diagonal.pattern, parts.halo};
  if (ranks_of(parts.halo)->any(!assembly_ || now != planned_for_)) {
    assembly_.emplace(parts);
    planned_for_ = now;
  }
  return assembly_->assemble(parts);
}

}  // namespace gpupc
