#pragma once
#include <map>

#include "precond/ilu/factors.hpp"

namespace gpupc {

// Incomplete sparse approximate inverses of both factors, less the identity. Their patterns are powers of the factors',
// and are kept while those stay the same.
class Isai {
 public:
  // Throws if the patterns do not fit on the device.
  Triangles invert(const Factors &with_order, int power);
  // Whether both patterns together have at most so many entries.
  bool fits(const Triangles &factors, int power, std::int64_t most_entries);

 private:
  // The pattern of one inverse, with the rows that are too long for one work-item.
  struct InversePattern {
    SharedPattern pattern;
    int longest_short_row = 0;
    Buffer<int> long_rows;
  };
  struct Power {
    std::int64_t entries = 0;                                    // of both; an estimate if they were refused
    std::int64_t limit = 0;                                      // under which they were sought
    std::map<const Pattern *, InversePattern> of_triangle = {};  // empty if they were refused
  };

  const Power &find_power(const Triangles &triangle_pair, int power, std::int64_t limit);
  static InversePattern find_long_rows(const SharedPattern &pattern, const KernelConfig &config);
  static Matrix invert_triangle(const Matrix &triangle, const InversePattern &shape);

  TrianglePatterns factor_patterns_;
  std::map<int, Power> powers_;
};

}  // namespace gpupc
