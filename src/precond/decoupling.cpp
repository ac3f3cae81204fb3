#include "precond/decoupling.hpp"

#include <algorithm>
#include <numeric>

#include "device/reduction.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/decoupling";

void extract_pressure(const Matrix &a, int pressure_index, const Matrix &weights, Matrix &columns, Matrix &pressure) {
  columns = Matrix::allocate(a.pattern, {a.block.rows, 1}, a.values.field());
  pressure = Matrix::allocate(a.pattern, {1, 1}, a.values.field());
  Kernel &kernel = a.device().kernel(kernel_file, a.config(), "extract_pressure");
  kernel.launch(kernel.cover(a.pattern->entries()), a.pattern->rows(), a.arguments(), pressure_index, weights.values,
                columns.values, pressure.values);
}

}  // namespace

// The pressure diffuses, so neighbours follow each other. Saturations are carried downstream only.
std::vector<int> by_falling_diffusion(const DistributedMatrix &a, const Scalars &inverse_diagonal) {
  const Matrix &own = a.diagonal;
  const int rows = own.pattern->rows();
  Kernel &kernel = own.device().kernel(kernel_file, own.config(), "measure_diffusion");
  Reduction reduction(own.device());
  const Grid grid = reduction.prepare(kernel, rows, own.values.field(), own.block.rows);
  kernel.launch(grid, rows, own.arguments(), inverse_diagonal, reduction.partial_results());
  reduction.fetch();
  std::vector<double> diffusion(own.block.rows);
  for (int k = 0; k < own.block.rows; ++k) diffusion[k] = ranks_of(a.halo)->sum(reduction.sums(k)[0].real());
  std::vector<int> unknowns(own.block.rows);
  std::iota(unknowns.begin(), unknowns.end(), 0);
  std::stable_sort(unknowns.begin(), unknowns.end(), [&](int i, int j) { return diffusion[i] > diffusion[j]; });
  // Saturations diffuse far less than this fraction of what the pressure does, and velocities about as much.
  constexpr double least_fraction = 0.25;
  while (diffusion[unknowns.back()] < least_fraction * diffusion[unknowns.front()]) unknowns.pop_back();
  return unknowns;
}

StorageTerms storage_terms(const OverlappedMatrix &a, int pressure_index, const SharedPattern &identity) {
  // Where the pressure's own storage is larger, the mean pressure is no weak mode.
  constexpr double most_left = 0.1;
  const Matrix &square = a.square;
  const Pattern &by_columns = square.pattern_as_read(Transpose::yes);
  const Matrix blocks = Matrix::allocate(identity, square.block, square.values.field());
  Reduction reduction(square.device());
  reduction.run(square.device().kernel(kernel_file, square.config(), "sum_block_columns"), a.own_nodes(),
                square.values.field(), a.own_nodes(), by_columns.on_device().arguments(), square.arguments(),
                pressure_index, most_left, blocks.values);
  const double conserving = a.ranks().sum(reduction.sums()[0].real());
  return {blocks, 2 * conserving * square.block.rows > static_cast<double>(a.total_size())};
}

PressureTransfer pressure_transfer(const Matrix &a, int pressure_index, const Vector &given_weights,
                                   const Scalars &inverse_diagonal, const SharedPattern &identity) {
  const Field field = a.values.field();
  const int rows = identity->rows(), size = a.block.rows;
  PressureTransfer result{Matrix::allocate(identity, {1, size}, field), Matrix::allocate(identity, {size, 1}, field)};
  Kernel &weigh = a.device().kernel(kernel_file, a.config(), "find_weights");
  weigh.launch(weigh.cover(rows), rows, pressure_index, given_weights.values(), inverse_diagonal, result.weights.values,
               result.unit.values);
  return result;
}

Decoupling decouple(const DistributedMatrix &a, int pressure_index, const Matrix &weights) {
  Decoupling result{a, a};
  extract_pressure(a.diagonal, pressure_index, weights, result.columns.diagonal, result.pressure.diagonal);
  if (a.halo) {
    extract_pressure(a.off_diagonal, pressure_index, weights, result.columns.off_diagonal,
                     result.pressure.off_diagonal);
  }
  return result;
}

}  // namespace gpupc
