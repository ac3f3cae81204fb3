// The maximum-product matching of a square matrix's rows to its columns, on the host.
#pragma once
#include <variant>
#include <vector>

#include "linalg/host_pattern.hpp"

namespace gpupc {

// Row i has column column_of[i]. Under the scales, the entries there have magnitude 1, and no other has more. Scales
// that would leave the range of doubles are all 1.
struct Matching {
  Indices column_of;
  std::vector<double> row_scale, column_scale;
};

// A row that remains without a column, since some rows have their nonzero entries in fewer columns than they are.
struct UnmatchedRow {
  int row;
};

// The magnitudes must be finite. If the diagonal is as good as any matching, it is the result.
std::variant<Matching, UnmatchedRow> maximum_product_matching(PatternView pattern,
                                                              const std::vector<double> &magnitudes);

}  // namespace gpupc
