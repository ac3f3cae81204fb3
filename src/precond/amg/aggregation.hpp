#pragma once
#include "precond/amg/strength.hpp"

namespace gpupc {

// A pattern with an entry (i, J) if row i is in aggregate J. Rows without edges are in none.
// The aggregates are numbered in the order of their roots, and depend on nothing but the graph. They stay within the
// rank.
SharedPattern aggregate(const StrengthGraph &graph);

}  // namespace gpupc
