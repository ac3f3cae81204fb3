// The greedy colouring of a symmetric graph: each row takes the least colour that no earlier neighbour has.
#include "linalg/pattern.clh"

// A row's colour is stored as that plus 1.
#define UNCOLOURED 0

// A work-item owns a row, and waits for its earlier neighbours. A group that has waited for `most_rounds`, or that runs
// out of colours, sets *given_up, which ends all others. Otherwise *colour_count is raised to the number of colours.
kernel void colour_rows(int rows, PATTERN_PARAMETERS(graph), int most_rounds, volatile global int *colour,
                        volatile global int *given_up, global int *colour_count) {
  local int waiting_in_round, highest;
  const long i = get_global_id(0);
  const bool leads = get_local_id(0) == 0;
  int at = i < rows ? graph_start[i] : 0;
  const int end = i < rows ? lower_bound(graph_column, at, graph_start[i + 1], i) : 0;
  int neighbour = at < end ? graph_column[at] : 0;
  bool is_done = i >= rows;
  ulong taken = 0;
  if (leads) waiting_in_round = highest = 0;

  for (int which_round = 1;; ++which_round) {
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    while (at < end) {
      const int known = colour[neighbour];
      if (known == UNCOLOURED) break;
      taken |= 1UL << (known - 1);
      if (++at < end) neighbour = graph_column[at];
    }
    if (!is_done && at == end) {
      const int own = popcount(taken ^ (taken + 1));
      if (~taken == 0) *given_up = true;
      colour[i] = own;
      atomic_max(&highest, own);
      is_done = true;
    }
    if (!is_done) waiting_in_round = which_round;
    // The flag is read seldom, since each look costs as much as a round.
    if (leads && which_round % 16 == 0 && (which_round >= most_rounds || *given_up)) {
      *given_up = true;
      atomic_max(&highest, INT_MAX);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (waiting_in_round < which_round || highest == INT_MAX) break;
  }
  if (leads) atomic_max(colour_count, highest);
}

// A stable counting sort by colour. A work-item owns a run of `run` rows, and for each colour c the counter
// next[c runs + its run]. Without `order` the counters rise from zero to the counts. With it they start at the
// positions that the counts have given.
kernel void sort_by_colour(int rows, int run, int runs, global const int *colour, global int *next, global int *order,
                           global int *inverse_order) {
  const long own_run = get_global_id(0), end = min((own_run + 1) * run, (long)rows);
  for (long i = own_run * run; i < end; ++i) {
    const int position = next[(long)(colour[i] - 1) * runs + own_run]++;
    if (!order) continue;
    order[position] = i;
    inverse_order[i] = position;
  }
}
