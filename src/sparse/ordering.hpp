#pragma once
#include "sparse/pattern.hpp"

namespace gpupc {

// Rows in levels, such that no two rows of a level are neighbours.
struct Levels {
  Indices order;  // the rows, level by level
  Indices rank;   // the inverse of `order`
  std::vector<int> start;

  int count() const { return static_cast<int>(start.size()) - 1; }
};

// A greedy colouring of a symmetric graph. Its colours are also the levels of the order that they give.
Levels colour(PatternView graph);

// The levels of elimination in the order `sequence`; an empty one is the natural order. Renumbering the rows by
// level changes no factor, because neighbours keep their order.
Levels schedule(PatternView graph, const Indices &sequence);

Indices inverse_permutation(const Indices &order);

}  // namespace gpupc
