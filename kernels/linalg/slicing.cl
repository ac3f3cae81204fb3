#include "linalg/pattern.clh"
#include "linalg/slices.clh"

// The rows that are sorted and cut together. Within it, rows and positions count from 0.
typedef struct {
  int first_row;
  int rows;
  local int *length;
  local ushort *sorted;
} Window;

// Consecutive positions of a window.
typedef struct {
  int first;
  int count;
} Range;

// The slices of a window. Their `first` counts from the window's start.
typedef struct {
  global int4 *slices;
  int count;
  int total_width;
} Cuts;

INLINE void add_slice(Cuts *cuts, Window window, Range rows, int lanes_per_row, int longest, Range empty_rows) {
  const int shape = rows.count << SLICE_ROWS_BIT | empty_rows.count << SLICE_EMPTY_ROWS_BIT |
                    (31 - clz(lanes_per_row)) << SLICE_LOG_LANES_BIT | empty_rows.first << SLICE_FIRST_EMPTY_ROW_BIT;
  const int width = ((long)longest + lanes_per_row - 1) / lanes_per_row;
  cuts->slices[cuts->count++] = (int4)(cuts->total_width, width, window.first_row + rows.first, shape);
  cuts->total_width += width;
}

// Longest first, and stable, so that rows of one length stay neighbours. It is a bitonic sort by the whole work-group.
INLINE void sort_by_length(Window window) {
  for (int size = 2; size <= WINDOW_ROWS; size *= 2) {
    for (int distance = size / 2; distance > 0; distance /= 2) {
      for (int pair = get_local_id(0); pair < WINDOW_ROWS / 2; pair += get_local_size(0)) {
        const int low = 2 * pair - (pair & (distance - 1)), a = window.sorted[low], b = window.sorted[low + distance];
        const bool a_is_first = window.length[a] > window.length[b] || (window.length[a] == window.length[b] && a < b);
        if (a_is_first == ((low & size) == 0)) continue;
        window.sorted[low] = b;
        window.sorted[low + distance] = a;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
}

// After the sort, the `filled` rows with entries come first and the empty ones after them. The lane of the k-th filled
// row will also write the k-th empty one. If those two are twins (2 m and 2 m + 1), one store writes both, so this
// reorders the empty rows to make twins meet:
//
//   lengths  0 3 2 0 0 0     sorted  1 2 | 0 3 4 5   stays as it is: 1 meets 0, and 2 meets 3
//   lengths  0 2 3 0 0 0     sorted  2 1 | 0 3 4 5   becomes  2 1 | 3 0 4 5
//
// The whole work-group calls it. A twin that is taken loses its length of 0.
INLINE void pair_empty_rows(Window window, int filled) {
  enum { TAKEN = -1, NO_TWIN = WINDOW_ROWS };
  const int empty = window.rows - filled;
  for (int k = get_local_id(0); k < empty; k += get_local_size(0)) {
    const int twin = k < filled ? window.sorted[k] ^ 1 : NO_TWIN;
    const bool meets = twin < window.rows && window.length[twin] == 0;
    if (meets) window.length[twin] = TAKEN;
    window.sorted[filled + k] = meets ? twin : NO_TWIN;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = 0, next_single = 0; k < empty && get_local_id(0) == 0; ++k) {
    if (window.sorted[filled + k] != NO_TWIN) continue;
    while (window.length[next_single] != 0) ++next_single;
    window.sorted[filled + k] = next_single++;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE int count_filled_rows(Window window) {
  int filled = 0;
  for (int step = WINDOW_ROWS; step > 0; step /= 2) {
    if (filled + step <= window.rows && window.length[window.sorted[filled + step - 1]] > 0) filled += step;
  }
  return filled;
}

INLINE Range take_empty_rows(Window window, int *next_empty) {
  const Range taken = {*next_empty, min((int)SLICE_LANES, window.rows - *next_empty)};
  *next_empty += taken.count;
  return taken;
}

// Returns whether some row has several lanes.
INLINE bool cut_by_length(Window window, int filled, int next_empty, int widest, int most_lanes, Cuts *cuts) {
  bool shares_rows = false;
  for (int first = 0; first < filled;) {
    const int longest = window.length[window.sorted[first]];
    int lanes = 1;
    while (lanes * widest < longest && lanes < most_lanes) lanes *= 2;
    const Range rows = {first, min(SLICE_LANES / lanes, filled - first)};
    add_slice(cuts, window, rows, lanes, longest, take_empty_rows(window, &next_empty));
    first += rows.count;
    shares_rows |= lanes > 1;
  }
  // The empty rows that are left fill slices of width 0, two to a lane.
  while (next_empty < window.rows) {
    const Range rows = take_empty_rows(window, &next_empty);
    add_slice(cuts, window, rows, 1, 0, take_empty_rows(window, &next_empty));
  }
  return shares_rows;
}

INLINE void cut_in_place(Window window, Cuts *cuts) {
  for (int first = 0; first < window.rows; first += SLICE_LANES) {
    const Range rows = {first, min((int)SLICE_LANES, window.rows - first)}, none = {0, 0};
    int longest = 0;
    for (int row = first; row < first + SLICE_LANES; ++row) longest = max(longest, window.length[row]);
    add_slice(cuts, window, rows, 1, longest, none);
  }
}

#define CUT_PARAMETERS                                                                                            \
  int rows, global const int *start, global const int *inverse_order, global int4 *by_window, global int *counts, \
      global int *widths

// Row i has the length of the pattern's row inverse_order[i]. The whole work-group calls it.
INLINE Window load_window(int rows, global const int *start, global const int *inverse_order, local int *length,
                          local ushort *order) {
  const int first_row = get_group_id(0) * WINDOW_ROWS;
  const Window window = {first_row, min((int)WINDOW_ROWS, rows - first_row), length, order};
  for (int row = get_local_id(0); row < WINDOW_ROWS; row += get_local_size(0)) {
    const int p = pattern_row(row < window.rows ? first_row + row : -1, inverse_order);
    length[row] = row < window.rows ? start[p + 1] - start[p] : 0;
    if (order) order[row] = row;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return window;
}

// In these two a work-group owns a window. It leaves the slices from its first row's place in `by_window` on, and their
// number and total width in `counts` and `widths`.
kernel void cut_windows_in_place(CUT_PARAMETERS) {
  local int length[WINDOW_ROWS];
  const Window window = load_window(rows, start, inverse_order, length, 0);
  if (get_local_id(0) == 0) {
    Cuts cuts = {by_window + window.first_row, 0, 0};
    cut_in_place(window, &cuts);
    counts[get_group_id(0)] = cuts.count;
    widths[get_group_id(0)] = cuts.total_width;
  }
}

// *shared_rows is lowered if a row has several lanes.
kernel void cut_windows_by_length(CUT_PARAMETERS, int widest, int most_lanes, int writes_empty_rows,
                                  global ushort *sorted, global int *shared_rows) {
  local int length[WINDOW_ROWS];
  local ushort order[WINDOW_ROWS];
  const Window window = load_window(rows, start, inverse_order, length, order);
  sort_by_length(window);
  const int filled = count_filled_rows(window);
  barrier(CLK_LOCAL_MEM_FENCE);
  pair_empty_rows(window, filled);
  for (int k = get_local_id(0); k < window.rows; k += get_local_size(0)) sorted[window.first_row + k] = order[k];
  if (get_local_id(0) == 0) {
    Cuts cuts = {by_window + window.first_row, 0, 0};
    const int first_empty = writes_empty_rows ? filled : window.rows;
    if (cut_by_length(window, filled, first_empty, widest, most_lanes, &cuts)) atomic_min(shared_rows, 0);
    counts[get_group_id(0)] = cuts.count;
    widths[get_group_id(0)] = cuts.total_width;
  }
}

// Puts the windows' slices one after another, given the sums of the earlier windows' counts and widths. A work-group
// owns a window.
kernel void join_windows(global const int4 *by_window, global const int *slices_before, global const int *width_before,
                         global int4 *slices) {
  const long window = get_group_id(0);
  for (int k = get_local_id(0); k < slices_before[window + 1] - slices_before[window]; k += get_local_size(0)) {
    slices[slices_before[window] + k] = by_window[window * WINDOW_ROWS + k] + (int4)(width_before[window], 0, 0, 0);
  }
}

// Writes the slices' columns, or with `short_offsets` their 16-bit distances from the row; *too_far is lowered if one
// does not fit. The pattern's row p is row order[p] of the vectors. A work-item owns a lane.
kernel void pack_slice_columns(SLICES_PARAMETERS(), PATTERN_PARAMETERS(pattern), global const int *order,
                               global const int *inverse_order, int short_offsets, global int *columns,
                               global int *too_far) {
  const Lane own = lane_of(get_global_id(0), slice_count, slices, sorted);
  const int p = pattern_row(own.row, inverse_order);
  const long begin = pattern_start[p], end = own.row < 0 ? begin : pattern_start[p + 1];
  bool fits = true;
  for (int k = 0; k < own.width; ++k) {
    const long at = begin + (long)k * own.lanes + own.part, to = (own.first + k) * SLICE_LANES + own.lane;
    const int column = at >= end ? NO_COLUMN : order ? order[pattern_column[at]] : pattern_column[at];
    if (short_offsets) {
      fits = fits && (column == NO_COLUMN || abs(column - own.row) <= SHRT_MAX);
      ((global short *)columns)[to] = column == NO_COLUMN ? NO_SHORT_OFFSET : column - own.row;
    } else {
      columns[to] = column;
    }
  }
  if (!fits) atomic_min(too_far, 0);
}
