// BLOCK_COLUMNS is the mesh's dimension.
#include "linalg/block.clh"
#include "linalg/pattern.clh"

// An edge vector's component that is this small beside its length is rounding, on an edge that lies across that axis.
#define ACROSS_AXIS 1e-10

// Pi_ei = t_e / 2 for both ends i of edge e. The edge vectors t are given, or else they are G times the given
// coordinates; an edge that has lost an end then has none. A work-item owns an edge.
kernel void fill_interpolation(int edges, PATTERN_PARAMETERS(g), global const scalar *g_values, int has_coordinates,
                               global const scalar *given, global scalar *pi_values) {
  const long e = get_global_id(0);
  if (e >= edges) return;
  const long begin = g_start[e], end = g_start[e + 1];
  scalar half_vector[BLOCK];
  double length = 0;
  for (long c = 0; c < BLOCK; ++c) {
    scalar component = ZERO;
    if (!has_coordinates) {
      component = given[c * edges + e];
    } else if (end - begin == 2) {
      component = times(g_values[begin],
                        given[(long)BLOCK * g_column[begin] + c] - given[(long)BLOCK * g_column[begin + 1] + c]);
    }
    half_vector[c] = component / 2.0;
    length += magnitude(half_vector[c]);
  }
  for (int c = 0; c < BLOCK; ++c) {
    if (magnitude(half_vector[c]) <= ACROSS_AXIS * length) half_vector[c] = ZERO;
  }
  for (long at = begin; at < end; ++at) store_block(half_vector, pi_values, at);
}
