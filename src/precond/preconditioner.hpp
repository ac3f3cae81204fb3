#pragma once
#include <optional>

#include "linalg/operator.hpp"
#include "precond/failure.hpp"
#include "precond/report.hpp"

namespace gpupc {

// The whole preconditioner is its right half after its left half.
enum class Half { left, right };

// An operator that stands for the inverse of a square matrix.
class Preconditioner : public Operator {
 public:
  // Repeats pattern work only if the pattern's pointer is new, and keeps none of the matrix's values. After a failure
  // or an exception it must be set up again before it is applied.
  virtual std::optional<Failure> set_up(const Matrix &a) = 0;
  // Of the last set-up.
  virtual void describe(Report &report) const = 0;

  void apply_half(Half half, const Vector &x, const Vector &y) {
    require_fitting(x, y, Transpose::no);
    do_apply_half(half, x, y);
  }

 private:
  virtual void do_apply_half(Half half, const Vector &x, const Vector &y) = 0;
};

// Reports what pack_within_range decided.
inline void describe_storage(Precision wanted, Precision stored, Report &report) {
  report.add_figure("single_precision", stored == Precision::fp32);
  if (stored != wanted) report.add_line("stored in double precision, as the values need it");
}

inline const char *name_of(Precision precision) { return precision == Precision::fp32 ? "single" : "double"; }

}  // namespace gpupc
