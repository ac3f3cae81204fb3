#pragma once
#include <vector>

#include "linalg/host_pattern.hpp"

namespace gpupc {

// Rows in levels, such that no two rows of a level are neighbours.
struct LevelSets {
  Indices order;  // the rows, level by level
  Indices inverse_order;
  std::vector<int> start;

  int count() const { return static_cast<int>(start.size()) - 1; }
};

// A greedy colouring of a symmetric graph. Its colours are also the levels of the order that they give.
LevelSets colour(PatternView graph);

// The levels of elimination in the order `elimination_order`; an empty one is the natural order. Renumbering the rows
// by level changes no factor, because neighbours keep their order.
LevelSets level_sets(PatternView graph, const Indices &elimination_order);

Indices inverse_permutation(const Indices &order);

}  // namespace gpupc
