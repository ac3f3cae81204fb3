// Row i of the result is the union of the rows k of `right`, over the entries (i, k) of `left`. A null `left` is the
// identity, and `kept`, if given, masks its entries. The rows of `right` need not be sorted.
//
// Each merging kernel runs twice. Without result_column it writes the rows' lengths to result_start, and with it their
// columns, at the offsets that result_start then holds.
#include "linalg/pattern.clh"

#define MERGE_PARAMETERS                                                                                   \
  PATTERN_PARAMETERS(left), global const uchar *kept, PATTERN_PARAMETERS(right), global int *result_start, \
      global int *result_column

// For each of its work-items, a team has room for so many of its row's columns, and time for so many entries of
// `right`. A row that needs more is long.
enum { COLUMNS_PER_LANE = 8, TERMS_PER_LANE = 128 };

// The columns that a team has found: a hash table of twice the room, and a list.
typedef struct {
  int room;  // a power of two
  local int *table, *list, *length;
} ColumnSet;

enum { EMPTY_SLOT = -1 };

// Returns false if there is no room. A work-item must then stop, so that the table never fills.
INLINE bool insert(ColumnSet set, int column) {
  for (uint slot = column * 0x9E3779B1U >> 16;; ++slot) {
    const int found = atomic_cmpxchg(set.table + (slot & (2 * set.room - 1)), EMPTY_SLOT, column);
    if (found == column) return true;
    if (found != EMPTY_SLOT) continue;
    const int place = atomic_inc(set.length);
    if (place < set.room) set.list[place] = column;
    return place < set.room;
  }
}

// A team of `lanes` work-items owns a row. The first run lists the long rows, in any order.
kernel void merge_short_rows(int rows, int lanes, MERGE_PARAMETERS, global int *long_row_count, global int *long_rows) {
  local int tables[2 * COLUMNS_PER_LANE * GROUP], lists[COLUMNS_PER_LANE * GROUP], lengths[GROUP];
  const int log_lanes = 31 - clz(lanes), lane = get_local_id(0) & (lanes - 1), team = get_local_id(0) >> log_lanes;
  const long i = get_global_id(0) >> log_lanes;
  const int room = COLUMNS_PER_LANE * lanes;
  const ColumnSet set = {room, tables + 2 * room * team, lists + room * team, lengths + team};
  for (int slot = get_local_id(0); slot < 2 * COLUMNS_PER_LANE * get_local_size(0); slot += get_local_size(0)) {
    tables[slot] = EMPTY_SLOT;
  }
  lengths[get_local_id(0)] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  const int begin = i >= rows    ? 0
                    : left_start ? left_start[i]
                                 : i,
            end = i >= rows    ? 0
                  : left_start ? left_start[i + 1]
                               : i + 1;
  // So many work-items share a row of `right`.
  int sharers = lanes;
  while (sharers > 1 && lanes < (long)sharers * (end - begin)) sharers /= 2;
  int terms_left = TERMS_PER_LANE;
  for (long at = (long)begin + lane / sharers; at < end && terms_left >= 0; at += lanes / sharers) {
    --terms_left;
    if (kept && !kept[at]) continue;
    const int k = left_start ? left_column[at] : at, last = right_start[k + 1];
    for (long term = (long)right_start[k] + lane % sharers; term < last && --terms_left >= 0; term += sharers) {
      if (!insert(set, right_column[term])) terms_left = -1;
    }
  }
  if (terms_left < 0) atomic_add(set.length, room + 1);
  barrier(CLK_LOCAL_MEM_FENCE);

  if (i >= rows) return;
  const int length = *set.length;
  if (!result_column && lane == 0) {
    result_start[i] = length;
    if (length > room) long_rows[atomic_inc(long_row_count)] = i;
  }
  for (int own = lane; result_column && length <= room && own < length; own += lanes) {
    int smaller = 0;
    for (int other = 0; other < length; ++other) smaller += set.list[other] < set.list[own];
    result_column[result_start[i] + smaller] = set.list[own];
  }
}

// A bit for each of some consecutive columns.
enum { WINDOW_WORDS = 4096, WINDOW_COLUMNS = 32 * WINDOW_WORDS };
// The first and last word with a bit, and the first column beyond the window.
enum { FIRST_WORD, LAST_WORD, NEXT_COLUMN, BOUNDS };

// Sets the bits of row i's columns, from `first_column` on. The work-items form teams, each with a row of `right`.
INLINE void mark_columns(int i, int first_column, PATTERN_PARAMETERS(left), global const uchar *kept,
                         PATTERN_PARAMETERS(right), local uint *bits, local int *bounds) {
  const int begin = left_start ? left_start[i] : i, end = left_start ? left_start[i + 1] : i + 1;
  const int item = get_local_id(0), items = get_local_size(0);
  int teams = 1;
  while (teams < end - begin && teams < items) teams *= 2;
  const int lanes = items / teams;
  int first_word = WINDOW_WORDS, last_word = -1, next_column = INT_MAX;
  for (long at = (long)begin + item / lanes; at < end; at += teams) {
    if (kept && !kept[at]) continue;
    const int k = left_start ? left_column[at] : at;
    for (long term = (long)right_start[k] + item % lanes; term < right_start[k + 1]; term += lanes) {
      const int place = right_column[term] - first_column;
      if (place >= WINDOW_COLUMNS) {
        next_column = min(next_column, right_column[term]);
      } else if (place >= 0) {
        atomic_or(bits + place / 32, 1U << place % 32);
        first_word = min(first_word, place / 32);
        last_word = max(last_word, place / 32);
      }
    }
  }
  atomic_min(bounds + FIRST_WORD, first_word);
  atomic_max(bounds + LAST_WORD, last_word);
  atomic_min(bounds + NEXT_COLUMN, next_column);
}

// A work-group owns a strided set of the long rows. It takes a row's columns window by window.
kernel void merge_long_rows(MERGE_PARAMETERS, global const int *long_row_count, global const int *long_rows) {
  local uint bits[WINDOW_WORDS];
  local int bounds[BOUNDS], found[GROUP];
  const int item = get_local_id(0), items = get_local_size(0);
  if (get_group_id(0) >= *long_row_count) return;
  for (int word = item; word < WINDOW_WORDS; word += items) bits[word] = 0;

  long listed = get_group_id(0);
  int first_column = 0, length = 0;
  while (listed < *long_row_count) {
    const int i = long_rows[listed];
    if (item == 0) {
      bounds[FIRST_WORD] = WINDOW_WORDS;
      bounds[LAST_WORD] = -1;
      bounds[NEXT_COLUMN] = INT_MAX;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    mark_columns(i, first_column, left_start, left_column, kept, right_start, right_column, bits, bounds);
    barrier(CLK_LOCAL_MEM_FENCE);

    const int share = max(bounds[LAST_WORD] - bounds[FIRST_WORD], 0) / items + 1, next_column = bounds[NEXT_COLUMN];
    const int begin = bounds[FIRST_WORD] + item * share, end = min(begin + share, bounds[LAST_WORD] + 1);
    int own = 0;
    for (int word = begin; word < end; ++word) own += popcount(bits[word]);
    found[item] = own;
    barrier(CLK_LOCAL_MEM_FENCE);

    int place = length;
    for (int other = 0; other < items; ++other) {
      place += other < item ? found[other] : 0;
      length += found[other];
    }
    for (int word = begin; word < end; ++word) {
      for (uint left_over = bits[word]; left_over && result_column; left_over &= left_over - 1) {
        const int lowest_bit = 31 - clz(left_over & -left_over);
        result_column[result_start[i] + place++] = first_column + 32 * word + lowest_bit;
      }
      bits[word] = 0;
    }
    const bool row_is_done = next_column == INT_MAX;
    if (row_is_done && !result_column && item == 0) result_start[i] = length;
    first_column = row_is_done ? 0 : next_column;
    length = row_is_done ? 0 : length;
    listed += row_is_done ? get_num_groups(0) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

// The entries that are `kept`. It runs twice, as the merging kernels do. A work-item owns a row.
kernel void mask_rows(int rows, PATTERN_PARAMETERS(pattern), global const uchar *kept, global int *result_start,
                      global int *result_column) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  int length = 0;
  for (int at = pattern_start[i]; at < pattern_start[i + 1]; ++at) {
    if (kept[at] && result_column) result_column[result_start[i] + length] = pattern_column[at];
    length += kept[at] != 0;
  }
  if (!result_column) result_start[i] = length;
}

// Counts the entries of each column, and gives each entry its place among them, in any order. A work-item owns an
// entry.
kernel void count_columns(int entries, global const int *column, global int *counts, global int *place) {
  const long at = get_global_id(0);
  if (at < entries) place[at] = atomic_inc(counts + column[at]);
}

// The transposed pattern, with its rows unsorted. A work-item owns an entry.
kernel void scatter_rows(int rows, PATTERN_PARAMETERS(pattern), global const int *place,
                         global const int *transposed_start, global int *transposed_column) {
  const long at = get_global_id(0);
  if (at >= pattern_start[rows]) return;
  transposed_column[transposed_start[pattern_column[at]] + place[at]] = row_of(pattern_start, rows, at);
}
