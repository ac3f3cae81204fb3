#pragma once
#include "precond/amg/agglomeration.hpp"
#include "precond/amg/coarsening.hpp"
#include "precond/amg/galerkin_product.hpp"
#include "precond/amg/parameters.hpp"
#include "precond/amg/tentative.hpp"

namespace gpupc {

// The matrices must have regular diagonal blocks, and keep the symmetry that it was found for.
class SmoothedAggregation final : public Coarsening {
 public:
  // The coarse pattern goes to the account of `coarse_device`.
  static FoundCoarsening find(const LevelMatrix &fine, Symmetry symmetry, const CoarseningParameters &parameters,
                              const Device &coarse_device);

  const Matrix &tentative() const { return tentative_; }
  Transfer transfer_for(const OverlappedMatrix &fine, const JacobiIteration &jacobi) const override;
  LevelMatrix coarse_matrix(const LevelMatrix &fine, const Transfer &transfer,
                            const DeviceStatus &repairs) const override;
  std::optional<std::string> remark() const override;

 private:
  void find_tentative(const LevelMatrix &fine);
  bool find_patterns(const OverlappedMatrix &a, int prolongator_steps, const Device &coarse_device);
  Matrix smooth(Matrix prolongator, const OverlappedMatrix &a, Transpose transpose,
                const JacobiIteration &jacobi) const;
  Matrix restriction_for(const Matrix &prolongator, const OverlappedMatrix &a, const JacobiIteration &jacobi) const;

  Symmetry symmetry_ = Symmetry::general;
  CoarseningParameters parameters_;
  EntryMask edges_;
  std::optional<Agglomeration> agglomeration_;
  Matrix tentative_;
  Vector coarse_modes_;  // of the own coarse nodes

  std::vector<DistributedProduct> smoothing_;  // each step of the prolongator's
  std::shared_ptr<Halo> transfer_halo_;
  std::optional<GalerkinProduct> galerkin_;
};

}  // namespace gpupc
