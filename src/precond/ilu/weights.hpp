#pragma once
#include "precond/ilu/factors.hpp"

namespace gpupc {

// |d_ii|^(-1/2) for each unknown: the scaling under which errors are measured.
inline Buffer<double> diagonal_weights(const Factors &factors) {
  const int rows = factors.rows();
  auto weights = factors.device().allocate<double>(static_cast<std::size_t>(rows) * factors.block_size());
  Kernel &kernel = factors.device().kernel("precond/ilu/weights", factors.config(), "diagonal_weights");
  kernel.launch(kernel.cover(rows), rows, factors.diagonal, weights);
  return weights;
}

}  // namespace gpupc
