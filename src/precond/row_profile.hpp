#pragma once
#include "linalg/parallel/distributed_matrix.hpp"

namespace gpupc {

// How far values are from earlier ones on the same pattern, over all ranks.
struct ValueChange {
  // The largest factors by which a row has grown or shrunk: in any of its measures, and in its size. They are infinite
  // if a diagonal entry has changed its sign.
  double of_any_measure;
  double of_size;
  // The fraction of the rows that have changed their sign, or clearly the proportions of their entries.
  double reshaped;
};

// Eight bytes for each row of a matrix, from one pass over it. kernels/precond/row_profile.cl has the measures.
class RowProfile {
 public:
  explicit RowProfile(const DistributedMatrix &a);

  bool is_on_pattern_of(const DistributedMatrix &a) const { return key_ == key_of(a); }
  // Collective.
  ValueChange change_since(const RowProfile &earlier, Ranks &ranks) const;

 private:
  using Key = std::tuple<SharedPattern, SharedPattern, BlockShape>;
  static Key key_of(const DistributedMatrix &a) {
    return {a.diagonal.pattern, a.off_diagonal.pattern, a.diagonal.block};
  }

  Key key_;
  KernelConfig config_;
  Buffer<cl_short4> rows_;
};

}  // namespace gpupc
