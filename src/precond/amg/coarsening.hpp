#pragma once
#include <variant>

#include "linalg/parallel/distributed_product.hpp"
#include "precond/amg/agglomeration.hpp"
#include "precond/amg/parameters.hpp"
#include "precond/amg/tentative.hpp"

namespace gpupc {

// coarse = restriction A prolongator. A rank has the prolongator's rows, and the restriction's columns, for its own
// fine nodes. The other dimension of both has the own nodes and the ghosts of the halo, which is null on a single rank.
struct Transfer {
  Matrix prolongator;
  Matrix restriction;
  std::shared_ptr<Halo> halo;
  OverlappedMatrix coarse;
};

// The inverse of the matrix's block diagonal D, and the spectral radius of inverse(D) A.
struct JacobiIteration {
  Scalars inverse_diagonal;
  double radius;
};

// One step of smoothed aggregation. It holds the aggregates and all patterns, so that new values need only numeric
// kernels. The matrices must store all their entries, on a symmetric pattern, and have regular diagonal blocks.
// All of it is collective.
class Coarsening {
 public:
  // The coarsening, or why there is none. The coarse pattern goes to the account of `coarse_device`.
  static std::variant<Coarsening, std::string> find(const OverlappedMatrix &a, Symmetry symmetry, const Vector &modes,
                                                    const CoarseningParameters &parameters,
                                                    const Device &coarse_device);

  int prolongator_steps() const { return static_cast<int>(smoothing_.size()); }
  const Matrix &tentative() const { return tentative_; }
  // Of the own coarse nodes. Empty for the constants.
  const Vector &coarse_modes() const { return coarse_modes_; }
  // Whether most of the strong edges are the same for these values.
  bool suits(const OverlappedMatrix &a) const;
  // For values on the pattern, and with the symmetry, that it was found for.
  Transfer transfer_for(const OverlappedMatrix &a, const JacobiIteration &jacobi) const;

 private:
  void find_tentative(const OverlappedMatrix &a, const Vector &modes, const CoarseningParameters &parameters);
  bool find_patterns(const OverlappedMatrix &a, int prolongator_steps, const Device &coarse_device);
  Matrix smooth(Matrix prolongator, const OverlappedMatrix &a, Transpose transpose,
                const JacobiIteration &jacobi) const;
  Matrix restriction_for(const Matrix &prolongator, const OverlappedMatrix &a, const JacobiIteration &jacobi) const;

  Symmetry symmetry_ = Symmetry::general;
  double threshold_ = 0;
  EntryMask edges_;
  std::optional<Agglomeration> agglomeration_;
  Matrix tentative_;
  Vector coarse_modes_;

  std::vector<DistributedProduct> smoothing_;  // each step of the prolongator's
  std::shared_ptr<Halo> transfer_halo_;
  std::optional<DistributedProduct> a_times_prolongator_;
  SharedPattern contribution_;  // of this rank's fine nodes to the coarse matrix
  std::optional<Assembly> coarse_;
};

}  // namespace gpupc
