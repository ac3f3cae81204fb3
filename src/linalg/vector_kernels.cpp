#include "linalg/vector_kernels.hpp"

#include <algorithm>

#include "linalg/vector_kernels.h"

namespace gpupc {

bool Update::reads(const Scalars &array) const {
  return std::any_of(terms.begin(), terms.end(), [&](const ScaledArray &term) { return term.values == array; });
}

namespace vector_kernels {
namespace {

constexpr std::size_t many = MANY_VECTORS;

Kernel &kernel_for(const Device &device, const Scalars &array, std::string_view name) {
  return device.kernel("linalg/vector_kernels", {array.field()}, name);
}

cl_double2 pair_of(Complex value) { return {{value.real(), value.imag()}}; }

// For COMBINATION_PARAMETERS.
auto combination_arguments(const Update &update) {
  const auto &[x, y, z] = update.terms;
  return std::make_tuple(pair_of(update.constant), pair_of(x.factor), x.values, pair_of(y.factor), y.values,
                         pair_of(z.factor), z.values);
}

}  // namespace

void combine(const Device &device, const Update &update) {
  constexpr int entries_per_item = 2;
  Kernel &kernel = kernel_for(device, update.target, "combine");
  kernel.launch(kernel.cover(update.size / entries_per_item + 1), update.size, combination_arguments(update),
                update.target);
}

void add_many(const Device &device, int size, const std::vector<ScaledArray> &terms, const Scalars &w) {
  Kernel &kernel = kernel_for(device, w, "add_many");
  for (std::size_t first = 0; first < terms.size(); first += many) {
    std::array<cl_double2, many> factors{};
    std::array<Scalars, many> vectors;
    for (std::size_t k = 0; k < std::min(many, terms.size() - first); ++k) {
      factors[k] = pair_of(terms[first + k].factor);
      vectors[k] = terms[first + k].values;
    }
    kernel.launch(kernel.cover(size), size, factors, vectors, w);
  }
}

void multiply_entries(const Device &device, int size, const Scalars &x, const Scalars &y, const Scalars &w) {
  Kernel &kernel = kernel_for(device, w, "multiply_entries");
  kernel.launch(kernel.cover(size), size, x, y, w);
}

void copy_range(const Device &device, int size, const Scalars &x, int x_first, const Scalars &w, int w_first) {
  Kernel &kernel = kernel_for(device, w, "copy_range");
  kernel.launch(kernel.cover(size), size, x, x_first, w, w_first);
}

void combine_and_measure(Reduction &reduction, const Update &update, const Scalars &partner) {
  Kernel &kernel = kernel_for(reduction.device(), update.target, "combine_and_measure");
  const Grid grid = reduction.prepare(kernel, update.size, update.target.field());
  kernel.launch(grid, update.size, combination_arguments(update), update.target, partner, reduction.partial_results());
}

void dot_and_norm(Reduction &reduction, int size, const Scalars &x, const Scalars &y, Conjugate conjugate) {
  Kernel &kernel = kernel_for(reduction.device(), x, "dot_and_norm");
  const Grid grid = reduction.prepare(kernel, size, x.field());
  kernel.launch(grid, size, x, y, conjugate == Conjugate::yes, reduction.partial_results());
}

void dot_many(Reduction &reduction, int size, const Scalars &w, const std::vector<Scalars> &others,
              Conjugate conjugate) {
  constexpr int entries_per_item = 2;
  const std::size_t launches = (others.size() + many - 1) / many;
  Kernel &kernel = kernel_for(reduction.device(), w, "dot_many");
  const Grid grid =
      reduction.prepare(kernel, (size + std::size_t{1}) / entries_per_item, w.field(), launches * many / 2);
  for (std::size_t first = 0; first < others.size(); first += many) {
    std::array<Scalars, many> vectors;
    std::copy_n(&others[first], std::min(many, others.size() - first), vectors.begin());
    const auto first_round = static_cast<int>(first / 2);
    kernel.launch(grid, size, w, vectors, conjugate == Conjugate::yes, first_round, reduction.partial_results());
  }
}

void magnitudes(Reduction &reduction, int size, const Scalars &x) {
  constexpr std::size_t rounds = 2;
  Kernel &kernel = kernel_for(reduction.device(), x, "magnitudes");
  const Grid grid = reduction.prepare(kernel, size, x.field(), rounds);
  kernel.launch(grid, size, x, reduction.partial_results());
}

}  // namespace vector_kernels
}  // namespace gpupc
