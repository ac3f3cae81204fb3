// Aggregates around roots that are more than two strong edges apart. A work-item owns a row. Columns beyond the rows
// are ghosts, which take no part.
#include "linalg/pattern.clh"
#include "precond/amg/edge_kind.clh"

// A row's key is one of these two, or while it is undecided its priority, which lies between them.
#define NO_ROOT 0U
#define ROOT UINT_MAX
#define NO_AGGREGATE (-1)

// Looks random, and differs for all rows: each step is one-to-one on 31 bits.
INLINE uint priority(uint row) {
  const uint mask = 0x7FFFFFFFU;
  uint bits = row * 0x9E3779B1U & mask;
  bits = (bits ^ bits >> 15) * 0x85EBCA6BU & mask;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35U & mask;
  return (bits ^ bits >> 16) + 1;
}

// Rows with a strong edge compete. A hub is a root from the start.
kernel void start_keys(int rows, global const int *start, global const uchar *kind, global const int *coupled,
                       int longest_row, global uint *key) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  if (start[i + 1] - start[i] > longest_row) {
    key[i] = coupled[i] ? ROOT : NO_ROOT;
    return;
  }
  bool competes = false;
  for (int at = start[i]; at < start[i + 1] && !competes; ++at) competes = kind[at] == EDGE_STRONG;
  key[i] = competes ? priority(i) : NO_ROOT;
}

INLINE uint highest_around(int rows, long i, PATTERN_PARAMETERS(graph), global const uchar *kind,
                           global const uint *key) {
  uint highest = key[i];
  for (int at = graph_start[i]; at < graph_start[i + 1] && highest != ROOT; ++at) {
    if (kind[at] == EDGE_STRONG && graph_column[at] < rows) highest = max(highest, key[graph_column[at]]);
  }
  return highest;
}

// nearby_i = the highest key within one edge. After the `first` round, those that cannot change are left.
kernel void spread_keys(int rows, PATTERN_PARAMETERS(graph), global const uchar *kind, global const uint *key,
                        int first, global uint *nearby) {
  const long i = get_global_id(0);
  if (i >= rows || (!first && (nearby[i] == ROOT || nearby[i] == NO_ROOT))) return;
  nearby[i] = highest_around(rows, i, graph_start, graph_column, kind, key);
}

// The highest priority within two edges becomes a root, and rows that near a root give up. *unfinished_round is raised
// to this round's number if a row is still undecided.
kernel void decide_roots(int rows, PATTERN_PARAMETERS(graph), global const uchar *kind, global const uint *nearby,
                         int which_round, global uint *key, global int *unfinished_round) {
  local int undecided;
  if (get_local_id(0) == 0) undecided = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const long i = get_global_id(0);
  if (i < rows && key[i] != ROOT && key[i] != NO_ROOT) {
    const uint highest = highest_around(rows, i, graph_start, graph_column, kind, nearby);
    if (highest == key[i]) {
      key[i] = ROOT;
    } else if (highest == ROOT) {
      key[i] = NO_ROOT;
    } else {
      atomic_or(&undecided, 1);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0 && undecided) atomic_max(unfinished_round, which_round);
}

kernel void count_roots(int rows, global const uint *key, global int *count) {
  const long i = get_global_id(0);
  if (i < rows) count[i] = key[i] == ROOT;
}

// `number` holds the count of roots before each row. It becomes the row's aggregate.
kernel void number_roots(int rows, global const uint *key, global int *number) {
  const long i = get_global_id(0);
  if (i < rows && key[i] != ROOT) number[i] = NO_AGGREGATE;
}

// A row without an aggregate joins the one to which it has the most weight. It may also need a strong edge
// to that aggregate.
kernel void join_neighbours(int rows, PATTERN_PARAMETERS(graph), global const uchar *kind, int needs_strong,
                            global const double *weight, global const int *before, global int *after) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  int aggregate = before[i];
  double heaviest = 0;
  const int begin = graph_start[i];
  const int end = aggregate == NO_AGGREGATE ? lower_bound(graph_column, begin, graph_start[i + 1], rows) : begin;
  for (int at = begin; at < end; ++at) {
    const int offered = before[graph_column[at]];
    if (offered == NO_AGGREGATE || offered == aggregate || weight[at] == 0) continue;
    if (needs_strong && kind[at] != EDGE_STRONG) continue;
    double total = 0;
    for (int other = begin; other < end; ++other) total += before[graph_column[other]] == offered ? weight[other] : 0;
    if (total <= heaviest) continue;
    heaviest = total;
    aggregate = offered;
  }
  after[i] = aggregate;
}

kernel void count_members(int rows, global const int *aggregate, global int *count) {
  const long i = get_global_id(0);
  if (i < rows) count[i] = aggregate[i] != NO_AGGREGATE;
}

kernel void list_members(int rows, global const int *aggregate, global const int *start, global int *column) {
  const long i = get_global_id(0);
  if (i < rows && aggregate[i] != NO_AGGREGATE) column[start[i]] = aggregate[i];
}
