#pragma once
#include "precond/triangles.hpp"

namespace gpupc {

// Exact inverses of the factors' dense diagonal tiles. A tile is a run of rows in the order that the user asked
// for, as many whole blocks as fit in `size` unknowns.
class Tiles {
 public:
  Tiles(const Analysis &analysis, int size);

  Triangles invert(const Triangles &factors) const;

 private:
  const Analysis &analysis_;
  int size_;
  Buffer members_;
  TrianglePattern pattern_;
};

}  // namespace gpupc
