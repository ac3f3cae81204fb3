#include "petsc/discrete_gradient.hpp"

#include <algorithm>
#include <cmath>

#include "base/phase.hpp"
#include "petsc/group/gathered_rows.hpp"
#include "petsc/local_matrix.hpp"

namespace gpupc {
namespace {

// Libraries that interpolate the gradient leave so much rounding, beside a row's largest entry.
constexpr double rounding = 1e-8;

constexpr const char *cure =
    ". Call PCGPUAMSSetDiscreteGradient() with the gradient from the nodes to lowest-order edge elements, whose rows "
    "have -1 and 1 at an edge's ends";

// The nodes that the group's rows use and other groups own, in the owners' numbering, rising. All its ranks get them.
std::vector<GlobalIndex> ghosts_of_group(const Group &group, const GroupLayout &nodes, const OffDiagonal &beside) {
  std::vector<GlobalIndex> own;
  for (const GlobalIndex ghost : beside.ghosts) {
    if (!nodes.within_group(nodes.renumbered(ghost))) own.push_back(nodes.renumbered(ghost));
  }
  std::vector<GlobalIndex> all = group.gather(own);
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
  group.broadcast(all);
  return all;
}

struct End {
  int node;
  PetscScalar value;
};

// Leaves a row's ends in rising order. Those on a wall may be missing.
void reduce_to_ends(std::vector<End> &entries, GlobalIndex row) {
  double size = 0;
  for (const End &entry : entries) size += std::abs(entry.value);
  if (!std::isfinite(size))
    throw Error(Cause::argument, concat("The discrete gradient has NaN or Inf in row ", row, cure));
  const auto is_zero = [&](const End &entry) { return std::abs(entry.value) <= rounding * size; };
  entries.erase(std::remove_if(entries.begin(), entries.end(), is_zero), entries.end());
  if (entries.size() < 2) return;
  if (entries.size() > 2 || !is_zero({0, entries[0].value + entries[1].value})) {
    throw Error(Cause::argument, concat("Row ", row, " of the discrete gradient is no edge, as it has ", entries.size(),
                                        entries.size() > 2 ? " nonzeros" : " nonzeros that are not opposite", cure));
  }
  // So the constants are exactly in the null space.
  entries[1].value = -entries[0].value;
  if (entries[0].node > entries[1].node) std::swap(entries[0], entries[1]);
}

struct OwnRows {
  HostPattern pattern;
  BulkArray<PetscScalar> values = {};
};

// With the columns in the numbering of the group's nodes and ghosts.
OwnRows read_edges(Mat gradient, const OffDiagonal &beside, const GroupLayout &nodes,
                   const std::vector<GlobalIndex> &ghosts) {
  std::vector<int> node_of_ghost;
  for (const GlobalIndex ghost : beside.ghosts) {
    const GlobalIndex node = nodes.renumbered(ghost);
    const auto among_ghosts = std::lower_bound(ghosts.begin(), ghosts.end(), node) - ghosts.begin();
    node_of_ghost.push_back(nodes.within_group(node).value_or(nodes.size() + static_cast<int>(among_ghosts)));
  }
  LocalMatrix local(gradient, local_parts(gradient).diagonal);
  const PatternView diagonal = local.host().pattern;
  const auto *diagonal_values = static_cast<const PetscScalar *>(local.host().values);
  const GlobalIndex first_row = layouts_of(gradient).rows->rstart;

  OwnRows own{HostPattern(diagonal.rows, nodes.size() + static_cast<int>(ghosts.size()))};
  own.pattern.start[0] = 0;
  own.pattern.column.reserve(std::size_t{2} * diagonal.rows);
  own.values.reserve(std::size_t{2} * diagonal.rows);
  std::vector<End> ends;
  for (int row = 0; row < diagonal.rows; ++row) {
    ends.clear();
    for (int at = diagonal.start[row]; at < diagonal.start[row + 1]; ++at) {
      ends.push_back({nodes.own_first() + diagonal.column[at], diagonal_values[at]});
    }
    for (int at = beside.pattern.start[row]; at < beside.pattern.start[row + 1]; ++at) {
      ends.push_back({node_of_ghost[beside.pattern.column[at]], beside.values[at]});
    }
    reduce_to_ends(ends, first_row + row);
    for (const End &end : ends) {
      own.pattern.column.push_back(end.node);
      own.values.push_back(end.value);
    }
    own.pattern.start[row + 1] = static_cast<int>(own.values.size());
  }
  return own;
}

}  // namespace

SentGradient send_gradient(const SharedDevice &device, Mat gradient) {
  const PhaseScope phase(Phase::matrix_upload);
  const Group &group = device.group();
  const GroupLayout nodes(group, layouts_of(gradient).columns);
  SentGradient sent;
  bool has_edges = false;
  group.in_each([&] {
    const OffDiagonal beside = OffDiagonal::of(gradient);
    const std::vector<GlobalIndex> ghosts = ghosts_of_group(group, nodes, beside);
    OwnRows own = read_edges(gradient, beside, nodes, ghosts);
    has_edges = !own.values.empty();
    const SharedPattern pattern = send_pattern(device, std::move(own.pattern));
    if (device.is_here()) sent = {Matrix::allocate(pattern, {}, petsc_field), Numbering(nodes.among_owners(), ghosts)};
    device.write(sent.matrix.values, {{own.values.data(), sizeof(PetscScalar) * own.values.size()}});
  });
  const auto [rows, columns] = layouts_of(gradient);
  if (!group.all()->any(has_edges) && rows->N > 0 && columns->N > 0) {
    throw Error(Cause::argument, concat("The discrete gradient has only zeros", cure));
  }
  return sent;
}

}  // namespace gpupc
