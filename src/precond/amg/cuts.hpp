#pragma once
#include "linalg/parallel/overlap.hpp"
#include "precond/failure.hpp"

namespace gpupc {

// Remembers how strong a matrix's couplings were when aggregates were made for it. If later values all but seal a
// region, or free one that was held, a cycle with those aggregates ends a solve early and wrong, so no count of
// iterations can tell. The matrices must store all their entries, on one pattern.
class CutDetector {
 public:
  explicit CutDetector(const OverlappedMatrix &a);

  // Collective.
  Obstacle why_aggregates_fail(const OverlappedMatrix &a) const;

 private:
  // See kernels/precond/amg/cuts.cl.
  Buffer<std::uint8_t> octaves_;
  Buffer<std::uint16_t> fixed_rows_;
};

}  // namespace gpupc
