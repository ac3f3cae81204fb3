// Operations on vectors of one length and one right-hand side. They throw if the lengths differ. After a deferred error
// they do nothing, and their results are not finite.
#pragma once
#include "linalg/vector.hpp"
#include "linalg/vector_kernels.hpp"

namespace gpupc {

// A term with a zero factor, or with an empty vector, is left out: its vector is not read, so NaN there has no effect.
struct Term {
  Complex factor;
  Vector vector;
};

// w = constant + the sum of up to three terms. w may be one of their vectors.
void combine(const std::array<Term, 3> &terms, const Vector &w, Complex constant = 0);
inline void copy(const Vector &x, const Vector &w) { combine({Term{1, x}}, w); }
// w += the sum of any number of terms.
void add_many(const std::vector<Term> &terms, const Vector &w);
// w_i = x_i y_i
void multiply_entries(const Vector &x, const Vector &y, const Vector &w);
// Copies so many entries between two vectors, whose lengths may differ.
void copy_range(const Vector &x, int x_first, const Vector &w, int w_first, int count);

double squared_norm(const Vector &x);
Complex sum(const Vector &x);
// The sum of x_i y_i, perhaps with y conjugated.
Complex dot(const Vector &x, const Vector &y, Conjugate conjugate);
std::vector<Complex> dot_many(const Vector &x, const std::vector<Vector> &others, Conjugate conjugate);

struct DotAndNorm {
  Complex dot;  // of x and the conjugate of y
  double squared_norm_of_y;
};
DotAndNorm dot_and_norm(const Vector &x, const Vector &y);

struct Magnitudes {
  double sum;
  double largest;
};
Magnitudes magnitudes(const Vector &x);

// Makes the operations that follow round as they did the first time. See UpdateQueue::reset_prediction.
void reset_prediction(const Device &device);

}  // namespace gpupc
