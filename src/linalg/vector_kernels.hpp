// The launches of kernels/linalg/vector_kernels.cl, on the first `size` scalars of their arrays. Use the functions of
// vector_operations.hpp, which check lengths and save passes.
#pragma once
#include <array>

#include "device/reduction.hpp"

namespace gpupc {

// An empty `values` stands for no term.
struct ScaledArray {
  Complex factor;
  Scalars values;
};

// target = constant + the sum of the terms.
struct Update {
  Scalars target;
  int size = 0;
  Complex constant;
  std::array<ScaledArray, 3> terms;

  bool reads(const Scalars &array) const;
};

namespace vector_kernels {

void combine(const Device &device, const Update &update);
void add_many(const Device &device, int size, const std::vector<ScaledArray> &terms, const Scalars &w);
void multiply_entries(const Device &device, int size, const Scalars &x, const Scalars &y, const Scalars &w);
void copy_range(const Device &device, int size, const Scalars &x, int x_first, const Scalars &w, int w_first);

// These leave their results for reduction.fetch().

// Also sums target_i conj(partner_i), for an empty partner 0, and |target_i|^2.
void combine_and_measure(Reduction &reduction, const Update &update, const Scalars &partner);
// Sums x_i y_i, perhaps with y conjugated, and |y_i|^2. An empty y is all ones.
void dot_and_norm(Reduction &reduction, int size, const Scalars &x, const Scalars &y, Conjugate conjugate);
// The product with others[k] is member k % 2 of round k / 2.
void dot_many(Reduction &reduction, int size, const Scalars &w, const std::vector<Scalars> &others,
              Conjugate conjugate);
// The sum of |x_i| in round 0, and the largest in round 1.
void magnitudes(Reduction &reduction, int size, const Scalars &x);

}  // namespace vector_kernels
}  // namespace gpupc
