#pragma once
#include "linalg/parallel/overlap.hpp"
#include "linalg/pattern_product.hpp"

namespace gpupc {

// A plan for this rank's rows of A B. It fetches the rows of B that belong to A's ghosts. All of it is collective.
class DistributedProduct {
 public:
  // `b` has this rank's rows. The numbering of its columns gains those that the product has too. Returns nothing if the
  // product has more than a rank's `most_entries` there. `kept` masks the entries of A.
  static std::optional<DistributedProduct> find(const OverlappedMatrix &a, const Pattern &b, Numbering &columns,
                                                std::int64_t most_entries, const EntryMask &kept = {});

  const SharedPattern &pattern() const { return pattern_; }
  // `a` is on the pattern of A's own rows.
  Matrix of(const Matrix &a, const Matrix &b) const;

 private:
  std::optional<EntryScatter> ghost_rows_;  // none on a single rank
  SharedPattern b_with_ghost_rows_;
  SharedPattern pattern_;
};

}  // namespace gpupc
