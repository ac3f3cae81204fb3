#pragma once
#include "linalg/matrix.hpp"
#include "linalg/pattern_product.hpp"

namespace gpupc {

// What the smoothing of the prolongator does with weak couplings.
enum class WeakEdges { kept, lumped };

// The graph that aggregates are made from. kernels/precond/amg/strength.cl has the definitions.
struct StrengthGraph {
  SharedPattern pattern;
  // A longer row is a hub, such as a well. It is always the root of an aggregate.
  int longest_row = 0;
  Buffer<std::uint16_t> coupled;  // for each block row, a bit for each scalar row
  Buffer<double> weight;
  EntryMask strong;
  EntryMask kept;  // in the smoothing of the prolongator
};

// The matrix must store all its entries, on a symmetric pattern, and its diagonal blocks must be regular.
StrengthGraph strength_graph(const Matrix &a, double threshold, WeakEdges weak_edges);

}  // namespace gpupc
