#pragma once
#include "precond/ilu/factors.hpp"

namespace gpupc {

// Exact inverses of the factors' dense diagonal tiles, less the identity. A tile is a run of rows in the order of
// elimination, as many whole blocks as fit in `size` unknowns. The pattern is kept while the order and size stay.
class Tiles {
 public:
  Triangles invert(const Factors &factors, int size);

 private:
  struct Layout {
    std::shared_ptr<const LevelOrder> order;
    int size;
    Buffer<int> members;  // the factors' rows, tile by tile
    SharedPattern pattern;
  };

  static Layout lay_out(const Factors &factors, int size);
  Matrix invert_tiles(const Matrix &triangle) const;

  std::optional<Layout> layout_;
};

}  // namespace gpupc
