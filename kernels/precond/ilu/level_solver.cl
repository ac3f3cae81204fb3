// Exact triangular solves: u_p = D_p b_p - sum over q of t_pq u_q, for a strict triangle T in block CSR with rows
// numbered by level. D may be absent. With `b_order`, b is in the caller's numbering; with `y`, u is also stored
// there. `lanes` neighbouring work-items own a row, each a strided part of it.
#include "linalg/csr.clh"
#include "linalg/pack.clh"
#include "linalg/row.clh"
#include "precond/ilu/level_solver.h"

// Writes T's values from `source`, and D's from `diagonal` if given. A work-item owns a row.
kernel void pack_rows(int rows, PATTERN_PARAMETERS(pattern), CSR_PARAMETERS(source), global const scalar *diagonal,
                      int diagonal_transposed, global stored *values, global stored *packed_diagonal,
                      global int *status) {
  const Csr source = CSR(source);
  const long p = get_global_id(0);
  if (p >= rows) return;
  for (long at = pattern_start[p]; at < pattern_start[p + 1]; ++at) {
    scalar block[BLOCK];
    fetch_block(source, p, pattern_column[at], block);
    pack_block(block, p, values + at * BLOCK, 1, status);
  }
  if (diagonal) pack_diagonal(diagonal, diagonal_transposed, p, packed_diagonal + p * BLOCK, 1, status);
}

#define SOLVE_PARAMETERS                                                                                     \
  global const int *restrict start, global const int *restrict column, global const stored *restrict values, \
      global const stored *restrict diagonal, int length, global const int *restrict b_order,                \
      global const scalar *restrict b, global scalar *u, global const int *restrict order, global scalar *y

INLINE void load_side(global const stored *diagonal, global const int *b_order, global const scalar *b, int length,
                      long p, scalar *side) {
  load_row(b, b_order ? b_order[p] : p, length, side);
  if (!diagonal) return;
  stored block[BLOCK];
  load_stored(diagonal + p * BLOCK, 1, block);
  scale_row(side, block);
}

// Solves `level_count` levels from `level` on, `step` (1 or -1) apart. More than one needs a single work-group.
// With `needed`, nothing is done unless that is set.
kernel void solve_levels(SOLVE_PARAMETERS, int lanes, global const int *restrict level_start, int level,
                         int level_count, int step, global const int *needed) {
  local scalar scratch[ROW * GROUP];
  const int part = get_local_id(0) & (lanes - 1), shift = 31 - clz(lanes), per_group = get_local_size(0) >> shift;
  if (needed && !*needed) level_count = 0;
  for (; level_count > 0; --level_count, level += step) {
    const int end = level_start[level + 1];
    for (long first = level_start[level] + get_group_id(0) * per_group; first < end;
         first += get_num_groups(0) * per_group) {
      const long p = first + (get_local_id(0) >> shift);
      const bool leads = p < end && part == 0;
      scalar sum[ROW], entry[ROW];
      clear_row(sum);
      if (p < end) {
        for (long at = (long)start[p] + part; at < start[p + 1]; at += lanes) {
          stored block[BLOCK];
          load_stored(values + at * BLOCK, 1, block);
          load_row(u, column[at], length, entry);
          add_block_times(sum, block, entry);
        }
      }
      join_lanes(sum, lanes, leads, scratch, GROUP);
      if (leads) {
        load_side(diagonal, b_order, b, length, p, entry);
        for (int e = 0; e < ROW; ++e) entry[e] -= sum[e];
        store_row(entry, u, p, length);
        if (y) store_row(entry, y, order[p], length);
      }
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

// The sync-free solve, in one launch. Each double of u starts as PENDING, a NaN that is never stored as a result, and
// readers poll it until it changes. A value is thus its own flag, and needs no fence.
#define PENDING 0xFFFFFFFFFFFFFFFFUL
#define WORDS (COMPLEX ? 2 : 1)
#define MOST_POLLS (1 << 20)
#define HELD SYNC_FREE_ENTRIES_HELD(BS)

kernel void mark_pending(long words, global ulong *u) {
  if (get_global_id(0) < words) u[get_global_id(0)] = PENDING;
}

INLINE bool poll_row(volatile global const ulong *u, long row, int length, scalar *own) {
  bool ready = true;
  for (int e = 0; e < ROW; ++e) {
    const long at = row_index(row, length, e) * WORDS;
    const ulong first = u[at];
#if COMPLEX
    const ulong second = u[at + 1];
    own[e] = (double2)(as_double(first), as_double(second));
    ready &= second != PENDING;
#else
    own[e] = as_double(first);
#endif
    ready &= first != PENDING;
  }
  return ready;
}

INLINE ulong result_bits(double value) { return as_ulong(value) == PENDING ? PENDING >> 1 : as_ulong(value); }

INLINE void publish_row(const scalar *own, volatile global ulong *u, long row, int length) {
  for (int e = 0; e < ROW; ++e) {
    const long at = row_index(row, length, e) * WORDS;
    u[at] = result_bits(real_part(own[e]));
#if COMPLEX
    u[at + 1] = result_bits(own[e].y);
#endif
  }
}

// A work-group owns a strided set of chunks. A chunk is a first row and the lanes that each row has. It lies within
// one level, so a group never waits for itself.
// A wait that lasts too long sets *gave_up, which ends all others; solve_levels must then redo the solve.
kernel void solve_sync_free(SOLVE_PARAMETERS, global const int2 *restrict chunks, int chunk_count, int step,
                            volatile global int *gave_up) {
  local scalar scratch[ROW * SYNC_FREE_GROUP];
  bool patient = true;
  for (int turn = get_group_id(0); turn < chunk_count; turn += get_num_groups(0)) {
    const int chunk = step > 0 ? turn : chunk_count - 1 - turn;
    const int lanes = chunks[chunk].y, part = get_local_id(0) & (lanes - 1);
    const long p = chunks[chunk].x + (get_local_id(0) >> (31 - clz(lanes)));
    const bool active = p < chunks[chunk + 1].x, leads = active && part == 0;
    const long begin = active ? start[p] : 0, end = active ? start[p + 1] : 0;
    const int target = leads && y ? order[p] : 0;
    scalar sum[ROW], side[ROW];
    clear_row(sum);
    if (leads) load_side(diagonal, b_order, b, length, p, side);
    for (long first = begin + part; first < end; first += HELD * lanes) {
      int needs[HELD];
      stored block[HELD][BLOCK];
      scalar entry[HELD][ROW];
#pragma unroll
      for (int k = 0; k < HELD; ++k) {
        const long at = first + k * lanes;
        needs[k] = at < end ? column[at] : -1;
        for (int e = 0; e < BLOCK; ++e) block[k][e] = at < end ? values[at * BLOCK + e] : (stored)(0);
        clear_row(entry[k]);
      }
      for (int polls = 1; patient; ++polls) {
        bool ready[HELD], all_ready = true;
#pragma unroll
        for (int k = 0; k < HELD; ++k)
          ready[k] = needs[k] < 0 || poll_row((global ulong *)u, needs[k], length, entry[k]);
#pragma unroll
        for (int k = 0; k < HELD; ++k) {
          if (ready[k]) needs[k] = -1;
          all_ready &= ready[k];
        }
        if (all_ready) break;
        if (polls == MOST_POLLS) *gave_up = 1;
        if (polls % 1024 == 0) patient = !*gave_up;
      }
#pragma unroll
      for (int k = 0; k < HELD; ++k) add_block_times(sum, block[k], entry[k]);
    }
    join_lanes(sum, lanes, leads, scratch, SYNC_FREE_GROUP);
    if (leads) {
      for (int e = 0; e < ROW; ++e) side[e] -= sum[e];
      publish_row(side, (global ulong *)u, p, length);
      if (y) store_row(side, y, target, length);
    }
  }
}
