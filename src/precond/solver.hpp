#pragma once
#include <array>

#include "precond/triangles.hpp"

namespace gpupc {

// What a solver is to apply: exact or approximate inverses of I + L, D and I + U.
struct Operands {
  Triangles factors;
  Triangles inverses;  // approximate ones, less the identity; without values if there are none
  Diagonal inverse_diagonal;
  int steps = 0;  // of relaxation
  bool exact = false;
};

enum class Part {
  whole,
  lower,  // without the diagonal
  upper   // likewise
};

// One way to apply factors to vectors in the caller's numbering. Its constructor does the pattern work.
class Solver {
 public:
  Solver() = default;
  Solver(const Solver &) = delete;
  Solver &operator=(const Solver &) = delete;
  virtual ~Solver() = default;

  // Whether the patterns that it was made for are those of `operands`.
  virtual bool suits(const Operands &operands) const = 0;
  // Faults go to `report`, in the slots of PackReport.
  virtual void load(const Operands &operands, bool single, const Buffer &report) = 0;
  // x must not be y.
  virtual void apply(Part part, const Buffer &x, const Buffer &y, int columns) = 0;
  // Of one whole application to one vector.
  virtual double flops() const = 0;
  virtual std::size_t bytes_moved() const = 0;
};

// Work vectors that grow to the most columns that were asked for.
class Scratch {
 public:
  explicit Scratch(const Analysis &analysis) : analysis_(analysis) {}

  const Buffer &operator()(int which, int columns) {
    const std::size_t bytes = analysis_.variant.with_columns(columns).vector_bytes(analysis_.rows());
    Buffer &vector = vectors_.at(which);
    if (!vector || vector.bytes() < bytes) analysis_.device.reserve(vector, bytes);
    return vector;
  }

 private:
  const Analysis &analysis_;
  std::array<Buffer, 2> vectors_;
};

}  // namespace gpupc
