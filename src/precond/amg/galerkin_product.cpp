#include "precond/amg/galerkin_product.hpp"

#include "linalg/matrix_product.hpp"

namespace gpupc {
namespace {

// A coarse matrix that is denser than this costs more than the level above it.
constexpr double most_coarse_growth = 2;
// A product with this few values takes no longer than its launch.
constexpr double few_values = 3e5;

}  // namespace

std::int64_t entries_for_growth(const OverlappedMatrix &a, double growth, BlockShape block) {
  const double values = static_cast<double>(a.square.block.scalars()) * a.square.pattern->entries();
  return static_cast<std::int64_t>(std::max(growth * values, few_values) / static_cast<double>(block.scalars()));
}

std::optional<GalerkinProduct> GalerkinProduct::find(const OverlappedMatrix &a, const Pattern &prolongator,
                                                     BlockShape block, Numbering coarse_nodes,
                                                     const Device &coarse_device) {
  auto right =
      DistributedProduct::find(a, prolongator, coarse_nodes, entries_for_growth(a, most_product_growth, block));
  if (!right) return std::nullopt;
  const std::int64_t most_entries = entries_for_growth(a, most_coarse_growth, BlockShape::square(block.columns));
  const SharedPattern contribution =
      product_pattern(coarse_device, *prolongator.transposed(), *right->pattern(), most_entries);
  if (a.ranks().any(!contribution)) return std::nullopt;
  return GalerkinProduct(std::move(*right), contribution, Assembly(coarse_device, *contribution, coarse_nodes));
}

OverlappedMatrix GalerkinProduct::of(const Matrix &restriction, const OverlappedMatrix &a,
                                     const Matrix &prolongator) const {
  return coarse_.assemble(product_on(contribution_, restriction, right_.of(a.own_rows(), prolongator)));
}

}  // namespace gpupc
