#pragma once
#include "linalg/matrix.hpp"
#include "linalg/vector.hpp"

namespace gpupc {

// Of one application to one right-hand side. The bytes count each stored matrix, padding included, and each vector.
struct Cost {
  double flops = 0;
  std::size_t bytes = 0;
  // Each of these waits for the one before it.
  int launches = 0;
  int levels = 0;  // of triangular solves, within launches

  Cost operator+(const Cost &other) const {
    return {flops + other.flops, bytes + other.bytes, launches + other.launches, levels + other.levels};
  }
  Cost &operator+=(const Cost &other) { return *this = *this + other; }
  friend Cost operator*(int count, const Cost &each) {
    return {count * each.flops, count * each.bytes, count * each.launches, count * each.levels};
  }
};

// A linear map between vectors on the device: a matrix, a preconditioner, or a composition of such. Applications throw
// if a vector's length does not fit. x must not be y. The transpose is not conjugated.
class Operator {
 public:
  Operator() = default;
  Operator(const Operator &) = delete;
  Operator &operator=(const Operator &) = delete;
  virtual ~Operator() = default;

  virtual Shape shape() const = 0;
  virtual Cost cost() const = 0;

  // y = Op x
  void apply(const Vector &x, const Vector &y, Transpose transpose = Transpose::no);
  // y = base + scale Op x. `base` may be y, or empty for zero.
  void apply_add(const Vector &base, double scale, const Vector &x, const Vector &y,
                 Transpose transpose = Transpose::no);

 protected:
  void require_fitting(const Vector &x, const Vector &y, Transpose transpose) const;
  // By default through a work vector.
  virtual void do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose);

 private:
  // Whether an application may exchange messages. Any other is one attempt, in the sense of base/deferred_errors.hpp.
  virtual bool communicates() const { return false; }
  virtual void do_apply(const Vector &x, const Vector &y, Transpose transpose) = 0;

  WorkVector product_;
};

}  // namespace gpupc
