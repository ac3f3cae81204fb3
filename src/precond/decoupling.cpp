#include "precond/decoupling.hpp"

#include <algorithm>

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
int find_pressure(const DistributedMatrix &a, const Scalars &inverse_diagonal) {
  const Matrix &own = a.diagonal;
  const int rows = own.pattern->rows();
  Kernel &kernel = own.device().kernel(kernel_file, own.config(), "measure_diffusion");
  Reduction reduction(own.device());
  const Grid grid = reduction.prepare(kernel, rows, own.values.field(), own.block.rows);
  kernel.launch(grid, rows, own.arguments(), inverse_diagonal, reduction.partial_results());
  reduction.fetch();
  std::vector<double> diffusion(own.block.rows);
  for (int k = 0; k < own.block.rows; ++k) diffusion[k] = ranks_of(a.halo)->sum(reduction.sums(k)[0].real());
  return static_cast<int>(std::max_element(diffusion.begin(), diffusion.end()) - diffusion.begin());
}

Decoupling decouple(const DistributedMatrix &a, int pressure_index, const Vector &given_weights,
                    const Scalars &inverse_diagonal, const SharedPattern &identity) {
  const Field field = a.diagonal.values.field();
  const int rows = identity->rows(), size = a.diagonal.block.rows;
  Decoupling result{Matrix::allocate(identity, {1, size}, field), Matrix::allocate(identity, {size, 1}, field), a, a};
  Kernel &weigh = a.diagonal.device().kernel(kernel_file, a.diagonal.config(), "find_weights");
  weigh.launch(weigh.cover(rows), rows, pressure_index, given_weights.values(), inverse_diagonal, result.weights.values,
               result.unit.values);
  extract_pressure(a.diagonal, pressure_index, result.weights, result.columns.diagonal, result.pressure.diagonal);
  if (a.halo) {
    extract_pressure(a.off_diagonal, pressure_index, result.weights, result.columns.off_diagonal,
                     result.pressure.off_diagonal);
  }
  return result;
}

}  // namespace gpupc
