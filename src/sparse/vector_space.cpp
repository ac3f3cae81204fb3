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

auto arguments_of(const Combination &sum) {
  const auto &[x, y, z] = sum.terms;
  return std::make_tuple(pair_of(sum.constant), arguments_of(x), arguments_of(y), arguments_of(z));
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

void VectorSpace::upload(const Buffer &to, const void *from, int column) {
  flush();
  const PhaseScope phase(Phase::vector_upload);
  device_.write(to, from, bytes(), column * bytes());
}

void VectorSpace::download(const Buffer &from, void *to, int column) {
  flush();
  const PhaseScope phase(Phase::vector_download);
  device_.read(from, to, bytes(), column * bytes());
}

bool VectorSpace::Assignment::reads(const Buffer &vector) const {
  return std::any_of(sum.terms.begin(), sum.terms.end(), [&](const Term &term) { return term.vector == vector; });
}

void VectorSpace::combine(const Combination &sum, const Buffer &w) {
  just_measured_ = {};
  if (put_off_.size() == 2) launch_oldest();
  put_off_.push_back({sum, w});
}

// It leaves the queue only once it is launched, so a failed launch loses no value.
void VectorSpace::launch_oldest() {
  kernel("combine")(size_ / 2 + 1, size_, arguments_of(put_off_.front().sum), put_off_.front().w);
  put_off_.erase(put_off_.begin());
}

void VectorSpace::flush() {
  just_measured_ = {};
  while (!put_off_.empty()) launch_oldest();
}

double VectorSpace::squared_norm(const Buffer &x) {
  const Buffer partner = usual_dot_.first == x ? usual_dot_.second : Buffer();
  SumPair sums;
  if (put_off_.empty() || !(put_off_.back().w == x)) {
    sums = dot_and_norm(partner ? partner : x, x, true);
    sums[0] = std::conj(sums[0]);
  } else {
    const Assignment &first = put_off_.front(), &last = put_off_.back();
    const bool dependent = first.w == x || first.w == partner || first.reads(x) || last.reads(first.w);
    if (put_off_.size() == 2 && dependent) launch_oldest();
    Kernel &fused = kernel("combine_and_measure");
    const Grid grid = reduction_.grid(fused, size_);
    fused(grid, size_, arguments_of(put_off_.back().sum), x, partner, reduction_.partial(grid.groups));
    put_off_.pop_back();
    sums = reduction_.totals(grid.groups, 1, [&] { flush(); })[0];
  }
  just_measured_ = x;
  known_product_ = partner ? std::optional(sums[0]) : std::nullopt;
  return sums[1].real();
}

Complex VectorSpace::dot(const Buffer &x, const Buffer &y, bool conjugated) {
  if (x == just_measured_ && !(x == y) && (conjugated || !variant_.complex)) {
    if (known_product_ && usual_dot_ == std::pair(x, y)) return *known_product_;
    usual_dot_ = {x, y};
  }
  return dot_and_norm(x, y, conjugated)[0];
}

void VectorSpace::add_many(const std::vector<Term> &terms, const Buffer &w) {
  flush();
  for (std::size_t first = 0; first < terms.size(); first += many) {
    std::array<cl_double2, many> factors{};
    std::array<Buffer, many> vectors;
    for (std::size_t k = 0; k < std::min(many, terms.size() - first); ++k) {
      std::tie(factors[k], vectors[k]) = arguments_of(terms[first + k]);
    }
    kernel("add_many")(size_, size_, as_tuple(factors), as_tuple(vectors), w);
  }
}

void VectorSpace::multiply_entries(const Buffer &x, const Buffer &y, const Buffer &w) {
  flush();
  kernel("multiply_entries")(size_, size_, x, y, w);
}

void VectorSpace::gather(const Buffer &index, const Buffer &x, const Buffer &w) {
  flush();
  kernel("gather")(size_, size_, index, x, w);
}

SumPair VectorSpace::dot_and_norm(const Buffer &x, const Buffer &y, bool conjugated) {
  flush();
  return reduction_.run(kernel("dot_and_norm"), size_, size_, x, y, conjugated);
}

std::vector<Complex> VectorSpace::dot_many(const Buffer &w, const std::vector<Buffer> &others, bool conjugated) {
  flush();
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
  flush();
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
