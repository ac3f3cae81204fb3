#pragma once
#include <variant>

#include "linalg/pattern_product.hpp"
#include "precond/amg/parameters.hpp"
#include "precond/amg/tentative.hpp"

namespace gpupc {

// coarse = restriction A prolongator
struct Transfer {
  Matrix prolongator;
  Matrix restriction;
  Matrix coarse;
};

// The inverse of the matrix's block diagonal D, and the spectral radius of inverse(D) A.
struct JacobiIteration {
  Scalars inverse_diagonal;
  double radius;
};

// One step of smoothed aggregation. It holds the aggregates and all patterns, so that new values need only numeric
// kernels. The matrices must store all their entries, on a symmetric pattern, and have regular diagonal blocks.
class Coarsening {
 public:
  // The coarsening, or why there is none. The coarse pattern goes to the account of `coarse_device`.
  static std::variant<Coarsening, std::string> find(const Matrix &a, Symmetry symmetry, const Vector &modes,
                                                    const CoarseningParameters &parameters,
                                                    const Device &coarse_device);

  int prolongator_steps() const { return static_cast<int>(smoothed_.size()); }
  const Tentative &tentative() const { return tentative_; }
  // Whether most of the strong edges are the same for these values.
  bool suits(const Matrix &a) const;
  // For values on the pattern, and with the symmetry, that it was found for.
  Transfer transfer_for(const Matrix &a, const JacobiIteration &jacobi) const;

 private:
  bool find_patterns(const Matrix &a, int prolongator_steps, const Device &coarse_device);
  Matrix smooth(Matrix prolongator, const Matrix &a, Transpose transpose, const JacobiIteration &jacobi) const;
  Matrix restriction_for(const Matrix &prolongator, const Matrix &a, const JacobiIteration &jacobi) const;

  Symmetry symmetry_ = Symmetry::general;
  Tentative tentative_;
  double threshold_ = 0;
  EntryMask edges_;
  std::vector<SharedPattern> smoothed_;  // the prolongator's, after each step
  SharedPattern a_times_prolongator_, coarse_;
};

}  // namespace gpupc
