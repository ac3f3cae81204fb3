#include "sparse/vector_space.hpp"

#include <cmath>

#include "opencl/phase.hpp"

namespace gpupc {
namespace {

constexpr std::size_t many = 8;  // as MANY in kernels/vector.cl

cl_double2 pair_of(Complex value) { return {{value.real(), value.imag()}}; }

auto arguments_of(const Term &term) {
  const bool used = term.vector && term.factor != 0.0;
  return std::make_tuple(pair_of(used ? term.factor : 0.0), used ? term.vector : Buffer());
}

template <class T>
auto as_tuple(const std::array<T, many> &array) {
  return std::apply([](const auto &...each) { return std::tie(each...); }, array);
}

}  // namespace

VectorSpace::VectorSpace(const Device &device, int size, bool complex)
    : device_(device), variant_{1, complex}, size_(size), reduction_(device, complex) {}

Buffer VectorSpace::allocate() {
  if (spare_.empty()) return device_.allocate(bytes());
  Buffer vector = std::move(spare_.back());
  spare_.pop_back();
  return vector;
}

void VectorSpace::recycle(Buffer vector) {
  if (vector && spare_.size() < 2) spare_.push_back(std::move(vector));
}

void VectorSpace::upload(const Buffer &to, const void *from, int column) const {
  const PhaseScope phase(Phase::vector_upload);
  device_.write(to, from, bytes(), column * bytes());
}

void VectorSpace::download(const Buffer &from, void *to, int column) const {
  const PhaseScope phase(Phase::vector_download);
  device_.read(from, to, bytes(), column * bytes());
}

void VectorSpace::combine(const Combination &sum, const Buffer &w) const {
  const auto &[x, y, z] = sum.terms;
  kernel("combine")((size_ + tune("CE", 2) - 1) / tune("CE", 2), size_, pair_of(sum.constant), arguments_of(x), arguments_of(y), arguments_of(z), w);
}

void VectorSpace::add_many(const std::vector<Term> &terms, const Buffer &w) const {
  for (std::size_t first = 0; first < terms.size(); first += many) {
    std::array<cl_double2, many> factors{};
    std::array<Buffer, many> vectors;
    for (std::size_t k = 0; k < std::min(many, terms.size() - first); ++k) {
      std::tie(factors[k], vectors[k]) = arguments_of(terms[first + k]);
    }
    kernel("add_many")(size_, size_, as_tuple(factors), as_tuple(vectors), w);
  }
}

void VectorSpace::multiply_entries(const Buffer &x, const Buffer &y, const Buffer &w) const {
  kernel("multiply_entries")(size_, size_, x, y, w);
}

void VectorSpace::gather(const Buffer &index, const Buffer &x, const Buffer &w) const {
  kernel("gather")(size_, size_, index, x, w);
}

SumPair VectorSpace::dot_and_norm(const Buffer &x, const Buffer &y, bool conjugated) {
  return reduction_.run(kernel("dot_and_norm"), size_, size_, x, y, conjugated);
}

std::vector<Complex> VectorSpace::dot_many(const Buffer &w, const std::vector<Buffer> &others, bool conjugated) {
  Kernel &dots = kernel("dot_many");
  const Grid grid = reduction_.grid(dots, size_ / 2 + size_ % 2);
  const Buffer &partial = reduction_.partial((others.size() + many - 1) / many * many / 2 * grid.groups);
  for (std::size_t first = 0; first < others.size(); first += many) {
    std::array<Buffer, many> vectors;
    std::copy_n(&others[first], std::min(many, others.size() - first), vectors.begin());
    dots(grid, size_, w, as_tuple(vectors), conjugated, static_cast<int>(first / 2), partial);
  }
  const std::vector<SumPair> pairs = reduction_.totals(grid.groups, (others.size() + 1) / 2);
  std::vector<Complex> sums(others.size());
  for (std::size_t k = 0; k < sums.size(); ++k) sums[k] = pairs[k / 2][k % 2];
  return sums;
}

std::pair<double, double> VectorSpace::magnitudes(const Buffer &x) {
  Kernel &measure = kernel("magnitudes");
  Grid grid = measure.cover(size_);
  grid.groups = std::min<std::size_t>(grid.groups, device_.traits().compute_units);
  const std::size_t items = grid.groups * grid.group_size;
  measure(grid, size_, x, reduction_.partial(items));
  double sum = 0, largest = 0;
  for (const cl_double2 &own : device_.download<cl_double2>(reduction_.partial(items), items)) {
    sum += own.s[0];
    largest = std::max(largest, own.s[1]);
  }
  return {sum, std::isnan(sum) ? sum : largest};
}

}  // namespace gpupc
