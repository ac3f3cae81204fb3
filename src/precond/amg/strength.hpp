// All of this is collective.
#pragma once
#include "linalg/parallel/overlap.hpp"
#include "linalg/pattern_product.hpp"

namespace gpupc {

// What the smoothing of the prolongator does with weak couplings.
enum class WeakEdges { kept, lumped };

// The graph that aggregates are made from. kernels/precond/amg/strength.cl has the definitions.
struct StrengthGraph {
  SharedPattern pattern;  // of the own rows
  // A longer row is a hub, such as a well. It is always the root of an aggregate.
  int longest_row = 0;
  Buffer<int> coupled;  // for each block row, a bit for each scalar row
  Buffer<double> weight;
  Buffer<double> heaviest;  // of each row
  EntryMask edges;          // the kinds of kernels/precond/amg/edge_kind.clh
};

// 1 / sqrt(|a_ii|) for each scalar row, the ghosts included.
Buffer<double> diagonal_scale(const OverlappedMatrix &a);

// For scalars, all of them stored: whether a coupling far outweighs the geometric mean of its two diagonal entries.
// None does in a definite matrix, in any units.
bool has_outweighed_diagonal(const OverlappedMatrix &a);

// The matrix must store all its entries, on a symmetric pattern, and its diagonal blocks must be regular.
StrengthGraph strength_graph(const OverlappedMatrix &a, double threshold, WeakEdges weak_edges);

}  // namespace gpupc
