#pragma once
#include "linalg/parallel/distributed_operator.hpp"
#include "petsc/group/shared_device.hpp"

namespace gpupc {

// Which of a selection's entries take part. The others are zero.
enum class Reach { all_ranks, own_rank };

// The entries of a distributed vector that an index set names, as a matrix of zeros and ones.
class Selection {
 public:
  // In the place of an index, for an entry that is always zero.
  static constexpr PetscInt nothing = -1;

  // Both are collective. The indices are global.
  Selection(const SharedDevice &device, PetscLayout whole, const std::vector<PetscInt> &indices);
  Selection(const SharedDevice &device, PetscLayout whole, IS indices);

  // Whether it is, on this rank, what those arguments would make.
  bool serves(PetscLayout whole, IS indices) const;

  // The rest is for the groups' owners, which have the entries of all their ranks' sets.
  int size() const { return matrix_.shape().rows; }

  // All are collective.
  void restrict_to(const Vector &whole, const Vector &part, Reach reach = Reach::all_ranks);
  void add_restricted(const Vector &whole, const Vector &part) { matrix_.apply_add(part, 1, whole, part); }
  // result = base + the part in its places. `base` may be the result, or empty for zero.
  void prolong(const Vector &base, const Vector &part, const Vector &result, Reach reach = Reach::all_ranks);

 private:
  using Key = std::tuple<PetscObjectId, PetscObjectState, PetscInt, PetscInt>;
  static Key key_of(PetscLayout whole, IS indices);
  Operator &matrix_with(Reach reach);

  Key key_;
  SharedDevice device_;
  DistributedOperator matrix_;
  std::optional<MatrixOperator> within_ranks_;  // if that is not the diagonal part
};

}  // namespace gpupc
