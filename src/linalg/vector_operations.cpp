#include "linalg/vector_operations.hpp"

#include <cmath>

#include "base/deferred_errors.hpp"
#include "base/error.hpp"
#include "linalg/update_queue.hpp"

namespace gpupc {
namespace {

// The values of an operand that must match `model`.
const Scalars &values_like(const Vector &model, const Vector &operand) {
  if (operand.size() != model.size() || operand.field() != model.field() || operand.right_hand_sides() != 1) {
    throw Error(Cause::argument, concat("An operation on one vector of ", model.size(), " entries was given ",
                                        operand.right_hand_sides(), " of ", operand.size(), ", or other scalars"));
  }
  return operand.values();
}

const Scalars &values_of(const Vector &vector) { return values_like(vector, vector); }

ScaledArray scaled_array(const Term &term, const Vector &model) {
  if (!term.vector || term.factor == 0.0) return {};
  return {term.factor, values_like(model, term.vector)};
}

std::array<Complex, 2> dot_and_norm_sums(const Vector &x, const Scalars &y, Conjugate conjugate) {
  return attempt_or(std::array<Complex, 2>{NAN, NAN}, [&] {
    Reduction &reduction = x.queue().reduction();
    vector_kernels::dot_and_norm(reduction, x.size(), values_of(x), y, conjugate);
    reduction.fetch();
    return reduction.sums();
  });
}

}  // namespace

void combine(const std::array<Term, 3> &terms, const Vector &w, Complex constant) {
  attempt([&] {
    w.queue().push({values_of(w),
                    w.size(),
                    constant,
                    {scaled_array(terms[0], w), scaled_array(terms[1], w), scaled_array(terms[2], w)}});
  });
}

void add_many(const std::vector<Term> &terms, const Vector &w) {
  std::vector<ScaledArray> arrays(terms.size());
  for (std::size_t k = 0; k < terms.size(); ++k) arrays[k] = scaled_array(terms[k], w);
  attempt([&] { vector_kernels::add_many(w.queue().device(), w.size(), arrays, values_of(w)); });
}

void multiply_entries(const Vector &x, const Vector &y, const Vector &w) {
  attempt([&] {
    vector_kernels::multiply_entries(w.queue().device(), w.size(), values_like(w, x), values_like(w, y), values_of(w));
  });
}

void copy_range(const Vector &x, int x_first, const Vector &w, int w_first, int count) {
  if (count > x.size() - x_first || count > w.size() - w_first) {
    throw Error(Cause::argument, concat("A range of ", count, " entries passes the end of a vector"));
  }
  attempt([&] { vector_kernels::copy_range(w.queue().device(), count, values_of(x), x_first, values_of(w), w_first); });
}

double squared_norm(const Vector &x) {
  return attempt_or<double>(NAN, [&] { return x.queue().squared_norm(values_of(x), x.size()); });
}

Complex sum(const Vector &x) { return dot_and_norm_sums(x, Scalars(), Conjugate::no)[0]; }

Complex dot(const Vector &x, const Vector &y, Conjugate conjugate) {
  const Scalars &other = values_like(x, y);
  if (conjugate == Conjugate::yes || x.field() == Field::real) {
    if (const std::optional<Complex> known = x.queue().predicted_dot(x.values(), other)) return *known;
  }
  return dot_and_norm_sums(x, other, conjugate)[0];
}

std::vector<Complex> dot_many(const Vector &x, const std::vector<Vector> &others, Conjugate conjugate) {
  std::vector<Scalars> arrays(others.size());
  for (std::size_t k = 0; k < others.size(); ++k) arrays[k] = values_like(x, others[k]);
  std::vector<Complex> products;
  attempt([&] {
    Reduction &reduction = x.queue().reduction();
    vector_kernels::dot_many(reduction, x.size(), values_of(x), arrays, conjugate);
    reduction.fetch();
    for (std::size_t round = 0; 2 * round < others.size(); ++round) {
      for (const Complex product : reduction.sums(round)) products.push_back(product);
    }
  });
  products.resize(others.size(), NAN);
  return products;
}

DotAndNorm dot_and_norm(const Vector &x, const Vector &y) {
  const auto [product, norm] = dot_and_norm_sums(x, values_like(x, y), Conjugate::yes);
  return {product, norm.real()};
}

Magnitudes magnitudes(const Vector &x) {
  return attempt_or(Magnitudes{HUGE_VAL, HUGE_VAL}, [&] {
    Reduction &reduction = x.queue().reduction();
    vector_kernels::magnitudes(reduction, x.size(), values_of(x));
    reduction.fetch();
    const double total = reduction.sums(0)[0].real();
    // A maximum passes over NaN, which the sum does not.
    return Magnitudes{total, std::isnan(total) ? total : reduction.maxima(1)[0]};
  });
}

void reset_prediction(const Device &device) {
  if (const auto queue = UpdateQueue::existing(device)) queue->reset_prediction();
}

}  // namespace gpupc
