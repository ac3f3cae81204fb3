#pragma once
#include "linalg/matrix.hpp"

namespace gpupc {

// A caller's block CSR matrix. Its arrays stay the caller's, and its rows need not be sorted.
struct HostMatrix {
  PatternView pattern;
  BlockShape block;
  Field field = Field::real;
  const void *values = nullptr;
  Symmetry stored = Symmetry::general;
};

// Throws unless each row that has entries starts at or beyond its diagonal.
void require_upper_triangle(PatternView pattern, GlobalRows rows);

// The device's copy of a caller's matrix. Keep this, and the caller's arrays, for as long as a set-up works on the
// pattern; `matrix` itself may outlive both. See PatternImport for `previous`. `first_row` makes rows
// global in messages. The values go into `room` if that has their size.
class MatrixImport {
 public:
  MatrixImport(const Device &device, const HostMatrix &host, const SharedPattern &previous, std::int64_t first_row = 0,
               PatternTest test = PatternTest::at_once, Scalars room = {});

  const Matrix &matrix() const { return matrix_; }
  // See PatternImport::confirm.
  bool confirm_pattern() { return pattern_->confirm(); }
  // In the caller's order.
  const Scalars &values_as_given() const { return values_as_given_; }

 private:
  std::optional<PatternImport> pattern_;
  Scalars values_as_given_;
  Matrix matrix_;
};

}  // namespace gpupc
