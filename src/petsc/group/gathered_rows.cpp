#include "petsc/group/gathered_rows.hpp"

#include <algorithm>

#include "base/phase.hpp"
#include "petsc/local_matrix.hpp"

namespace gpupc {
namespace {

// The group's block column for a ghost, if it has one.
std::optional<int> column_within(const GroupLayout &columns, GlobalIndex ghost, int block_size) {
  const std::optional<int> column = columns.within_group(columns.renumbered(ghost * block_size));
  return column ? std::optional(*column / block_size) : std::nullopt;
}

enum class Part { diagonal, off_diagonal };

// Entries that follow each other in the merged rows, and in one part.
struct Stretch {
  Part part;
  int first, count;
};

// All that a rank's merged rows depend on.
struct Key {
  Checksums patterns;
  std::vector<int> column_of_ghost;  // within the group; negative if it is left out
  int first_column, columns;
  BlockShape block;
  Symmetry stored;

  auto tied() const { return std::tie(patterns, column_of_ghost, first_column, columns, block, stored); }
};

HostPattern merge(const Key &key, PatternView diagonal, PatternView off_diagonal, GlobalRows rows,
                  std::vector<Stretch> &stretches) {
  struct Entry {
    int column, at;
    Part part;
  };
  if (key.stored != Symmetry::general) require_upper_triangle(diagonal, rows);
  HostPattern merged(diagonal.rows, key.columns);
  merged.start[0] = 0;
  merged.column.reserve(diagonal.entries() + std::size_t{1} * off_diagonal.entries());
  std::vector<Entry> entries;
  for (int row = 0; row < diagonal.rows; ++row) {
    entries.clear();
    for (int at = diagonal.start[row]; at < diagonal.start[row + 1]; ++at) {
      const int column = diagonal.column[at];
      if (column < 0 || column >= diagonal.columns) refuse_columns_of(row, rows);
      entries.push_back({key.first_column + column, at, Part::diagonal});
    }
    for (int at = off_diagonal.start[row]; at < off_diagonal.start[row + 1]; ++at) {
      const int column = key.column_of_ghost[off_diagonal.column[at]];
      if (column >= 0) entries.push_back({column, at, Part::off_diagonal});
    }
    const auto fails_to_rise = [](const Entry &left, const Entry &right) { return left.column >= right.column; };
    const auto rises = [&] {
      return std::adjacent_find(entries.begin(), entries.end(), fails_to_rise) == entries.end();
    };
    if (!rises()) {
      std::sort(entries.begin(), entries.end(), std::not_fn(fails_to_rise));
      if (!rises()) refuse_columns_of(row, rows);
    }
    for (const Entry &entry : entries) {
      const Stretch *last = stretches.empty() ? nullptr : &stretches.back();
      if (!last || last->part != entry.part || last->first + last->count != entry.at) {
        stretches.push_back({entry.part, entry.at, 0});
      }
      ++stretches.back().count;
      merged.column.push_back(entry.column);
    }
    merged.start[row + 1] = static_cast<int>(merged.column.size());
  }
  return merged;
}

}  // namespace

SharedPattern send_pattern(const SharedDevice &device, HostPattern own) {
  const int rows = device.group().starts_of(own.start.size() - 1, "rows").back();
  const std::vector<int> first_entries = device.group().starts_of(own.column.size(), "stored entries");
  const int entries = first_entries.back();
  for (int &start : own.start) start += first_entries[device.group().members().rank()];
  DevicePattern arrays;
  if (device.is_here()) arrays = {device.here().allocate<int>(rows + 1), device.here().allocate<int>(entries)};
  const std::size_t known = device.is_here() ? 0 : 1;  // where the rank before ends
  device.write(arrays.start, {{own.start.data() + known, sizeof(int) * (own.start.size() - known)}});
  device.write(arrays.column, {{own.column.data(), sizeof(int) * own.column.size()}});
  return device.is_here() ? std::make_shared<Pattern>(device.here(), own.columns, std::move(arrays)) : nullptr;
}

struct GatheredRows::Merging {
  Key key;
  std::vector<Stretch> stretches = {};
  SharedPattern pattern = {};
};

Matrix GatheredRows::send(const SharedDevice &device, Mat matrix, Between between, Scalars room) {
  const PhaseScope phase(Phase::matrix_upload);
  const GroupLayout columns(device.group(), layouts_of(matrix).columns);
  LocalMatrix local(matrix, local_parts(matrix).diagonal);
  const HostMatrix diagonal = local.host();
  const int block_size = diagonal.block.rows;
  const OffDiagonal off_diagonal =
      between == Between::kept ? OffDiagonal::of(matrix) : OffDiagonal::empty(diagonal.pattern.rows, block_size);

  HostChecksums patterns;
  patterns.add_pattern(diagonal.pattern);
  patterns.add_pattern(off_diagonal.pattern.view());
  Key key{patterns.finish(), {}, columns.own_first() / block_size, columns.size() / block_size, diagonal.block,
          diagonal.stored};
  for (const GlobalIndex ghost : off_diagonal.ghosts) {
    key.column_of_ghost.push_back(column_within(columns, ghost, block_size).value_or(-1));
  }
  if (device.group().members().any(!merging_ || merging_->key.tied() != key.tied())) {
    merging_.reset();
    Merging made{std::move(key)};
    const GlobalRows rows{layouts_of(matrix).rows->rstart, block_size};
    made.pattern =
        send_pattern(device, merge(made.key, diagonal.pattern, off_diagonal.pattern.view(), rows, made.stretches));
    merging_ = std::make_shared<Merging>(std::move(made));
  }

  const auto &[_, stretches, pattern] = *merging_;
  std::vector<Run> runs;
  runs.reserve(stretches.size());
  const std::size_t scalars = diagonal.block.scalars();
  for (const Stretch &stretch : stretches) {
    const PetscScalar *values =
        stretch.part == Part::diagonal ? static_cast<const PetscScalar *>(diagonal.values) : off_diagonal.values.data();
    runs.push_back({values + scalars * stretch.first, sizeof(PetscScalar) * scalars * stretch.count});
  }
  if (device.is_here()) device.here().reserve_blocks(room, {petsc_field, diagonal.block}, pattern->entries());
  device.write(room, runs);
  return {pattern, diagonal.block, room, diagonal.stored};
}

OffDiagonal gather_off_diagonal(const Group &group, Mat matrix, Between between) {
  OffDiagonal own = OffDiagonal::of(matrix);
  if (!group.ranks_share()) return own;
  const GroupLayout rows(group, layouts_of(matrix).rows), columns(group, layouts_of(matrix).columns);
  const int block_size = own.block_size;
  const std::size_t scalars = BlockShape::square(block_size).scalars();

  std::vector<GlobalIndex> ghosts;
  std::vector<int> place_of_ghost;
  for (const GlobalIndex ghost : own.ghosts) {
    const bool is_merged = between == Between::kept && column_within(columns, ghost, block_size);
    place_of_ghost.push_back(is_merged ? -1 : static_cast<int>(ghosts.size()));
    if (!is_merged) ghosts.push_back(columns.renumbered(ghost * block_size) / block_size);
  }
  const int ghosts_before = group.starts_of(ghosts.size(), "ghosts")[group.members().rank()];
  std::vector<std::array<int, 2>> places;
  std::vector<PetscScalar> values;
  for (int row = 0; row < own.pattern.view().rows; ++row) {
    for (int at = own.pattern.start[row]; at < own.pattern.start[row + 1]; ++at) {
      const int ghost = place_of_ghost[own.pattern.column[at]];
      if (ghost < 0) continue;
      places.push_back({rows.own_first() / block_size + row, ghosts_before + ghost});
      values.insert(values.end(), &own.values[scalars * at], &own.values[scalars * at] + scalars);
    }
  }

  OffDiagonal all = OffDiagonal::empty(group.is_owner() ? rows.size() / block_size : 0, block_size);
  all.ghosts = group.gather(ghosts);
  all.values = group.gather(values);
  all.pattern.columns = static_cast<int>(all.ghosts.size());
  for (const auto &[row, column] : group.gather(places)) {
    ++all.pattern.start[row + 1];
    all.pattern.column.push_back(column);
  }
  sum_lengths(all.pattern.start);
  return all;
}

}  // namespace gpupc
