#pragma once
#include "precond/ilu/factors.hpp"

namespace gpupc {

struct SolveError {
  double mean = 0;        // the root of the mean square
  bool has_peak = false;  // some entry is three times the probe's, which the mean of a large matrix would hide
};

// Measures the residual that approximate triangular solves leave on a fixed vector of random signs, under the scaling
// by the pivots.
class SolveErrorMeter {
 public:
  explicit SolveErrorMeter(const Factors &factors);

  // The worse of the two triangles'.
  SolveError error_of(const Triangles &factors, const Triangles &inverses, int steps) const;

 private:
  SolveError error_of(const Matrix &factor, const Matrix &inverse, int steps) const;
  // y = base + scale (I + T) x
  void multiply_unit_triangle(const Scalars &base, double scale, const Matrix &triangle, const Scalars &x,
                              const Scalars &y) const;
  SolveError measure_residual() const;

  Device device_;
  KernelConfig config_;
  int size_;
  Buffer<double> weights_;
  Scalars signs_, solution_, residual_;
};

}  // namespace gpupc
