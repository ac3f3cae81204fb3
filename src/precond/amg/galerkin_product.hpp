#pragma once
#include "linalg/parallel/distributed_product.hpp"

namespace gpupc {

// So many times the values of `a`, as entries of this shape. A small matrix is allowed more.
std::int64_t entries_for_growth(const OverlappedMatrix &a, double growth, BlockShape block);

// A plan for R A P, where the transpose of R has the pattern of P. All of it is collective.
class GalerkinProduct {
 public:
  // `coarse_nodes` numbers the prolongator's columns. The coarse pattern goes to the account of `coarse_device`.
  // Returns nothing if a product would be too dense.
  static std::optional<GalerkinProduct> find(const OverlappedMatrix &a, const Pattern &prolongator, BlockShape block,
                                             Numbering coarse_nodes, const Device &coarse_device);

  OverlappedMatrix of(const Matrix &restriction, const OverlappedMatrix &a, const Matrix &prolongator) const;

 private:
  GalerkinProduct(DistributedProduct right, SharedPattern contribution, Assembly coarse)
      : right_(std::move(right)), contribution_(std::move(contribution)), coarse_(std::move(coarse)) {}

  DistributedProduct right_;    // A P
  SharedPattern contribution_;  // of this rank's fine nodes to the coarse matrix
  Assembly coarse_;
};

// A prolongator, or A times it, is too dense beyond so many times the values of A.
constexpr double most_product_growth = 6;

}  // namespace gpupc
