#pragma once
#include "precond/analysis.hpp"

namespace gpupc {

// A strictly lower block triangle on the device, in full precision.
struct Triangle {
  TrianglePattern pattern;
  Buffer values;

  CsrMatrix matrix() const { return {pattern.rows->device, values}; }
  CsrMatrix transposed_matrix() const { return {pattern.rows->device, values, form::transposed}; }
};

// L and the transpose of U, or the like for their inverses. Symmetric ones share their values.
struct Triangles {
  Triangle lower;
  Triangle upper;

  static Triangles allocate(const Analysis &analysis, const TrianglePatterns &patterns, bool symmetric) {
    const auto values = [&](const TrianglePattern &pattern) {
      return analysis.device.allocate(analysis.variant.block_bytes() * pattern.outline().entries());
    };
    const Buffer first = values(patterns.lower);
    return {{patterns.lower, first}, {patterns.upper, symmetric ? first : values(patterns.upper)}};
  }

  bool symmetric() const { return lower.values == upper.values; }
  // The triangles of the transposed matrix.
  Triangles transposed() const { return {upper, lower}; }
  // The distinct ones.
  std::vector<Triangle Triangles::*> sides() const {
    if (symmetric()) return {&Triangles::lower};
    return {&Triangles::lower, &Triangles::upper};
  }
};

// A ~ (I + L) D (I + U).
struct Factors {
  Triangles triangles;
  Buffer diagonal;
  Buffer inverse_diagonal;
};

// |d_ii|^(-1/2) for each unknown: the scaling under which errors are measured.
inline Buffer diagonal_weights(const Analysis &analysis, const Buffer &diagonal) {
  const int rows = analysis.rows();
  Buffer weights = analysis.device.allocate(sizeof(double) * rows * analysis.variant.block_size);
  analysis.setup_kernel("diagonal_weights")(rows, rows, diagonal, weights);
  return weights;
}

}  // namespace gpupc
