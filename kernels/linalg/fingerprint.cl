#include "linalg/fingerprint.h"
#include "linalg/pattern.clh"
#include "linalg/row_team.clh"

INLINE ulong pair_hash(uint smaller, uint larger) {
  ulong bits = (upsample(smaller, larger) + 1) * 0x9E3779B97F4A7C15UL;
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93UL;
  return bits ^ bits >> 32;
}

// Adds what the pattern shows to the slots of `print`, which start at zero. Its rows need not be sorted, though a
// missing diagonal is found only in those that are. A team owns a row.
kernel void take_fingerprint(ROW_TEAM_PARAMETERS, int columns, PATTERN_PARAMETERS(pattern), global uint *print) {
  local uint of_group[FINGERPRINT_SLOTS];
  const RowTeam team = ROW_TEAM(pattern_start);
  const int i = team.row;
  for (int slot = get_local_id(0); slot < FINGERPRINT_SLOTS; slot += get_local_size(0)) of_group[slot] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  uint low = 0, high = 0;
  for (long at = team.begin + team.lane; at < team.end; at += lanes) {
    const int j = pattern_column[at], previous = at > team.begin ? pattern_column[at - 1] : -1;
    const ulong hash = pair_hash(min(i, j), max(i, j));
    const uint sign = (j > i) - (j < i);
    low += sign * (uint)hash;
    high += sign * (uint)(hash >> 32);
    if (j <= previous || j >= columns) atomic_max(of_group + FINGERPRINT_UNSORTED, rows - i);
  }
  atomic_add(of_group + FINGERPRINT_LOW_HASH, low);
  atomic_add(of_group + FINGERPRINT_HIGH_HASH, high);
  if (team.has_row && team.lane == 0) {
    atomic_max(of_group + FINGERPRINT_LONGEST_ROW, team.end - team.begin);
    if (find_entry(pattern_start, pattern_column, i, i) < 0)
      atomic_max(of_group + FINGERPRINT_WITHOUT_DIAGONAL, rows - i);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int slot = get_local_id(0); slot < FINGERPRINT_SLOTS; slot += get_local_size(0)) {
    if (slot <= FINGERPRINT_HIGH_HASH) {
      atomic_add(print + slot, of_group[slot]);
    } else {
      atomic_max(print + slot, of_group[slot]);
    }
  }
}
