#pragma once
#include <optional>

#include "sparse/reduction.hpp"

namespace gpupc {

struct Term {
  Complex factor;
  Buffer vector;  // may be empty
};

// w = constant + the sum of the terms. A term with a zero factor is not read, so its old contents have no effect.
struct Combination {
  std::array<Term, 3> terms;
  Complex constant;
};

// Operations on device vectors of one length. A Krylov step is a few passes over memory and a few waits for the
// host, so two things are done to save some of each:
// - Combinations are put off. If a norm of the last one's result follows, both are one pass, and the combination
//   before it runs while the host waits for that norm.
// - A dot product that followed a vector's norm last time is computed along with its norm next time.
class VectorSpace {
 public:
  VectorSpace(const Device &device, int size, bool complex);

  const Device &device() const { return device_; }
  int size() const { return size_; }
  std::size_t bytes() const { return variant_.vector_bytes(size_); }
  Buffer allocate();
  // Keeps a few vectors for the next solve: allocating and freeing make the host wait for the device.
  void recycle(Buffer vector);
  void upload(const Buffer &to, const void *from, int column = 0);
  void download(const Buffer &from, void *to, int column = 0);

  void combine(const Combination &sum, const Buffer &w);
  // Launches what was put off. Call it before other kernels touch these vectors.
  void flush();
  void add_many(const std::vector<Term> &terms, const Buffer &w);
  void multiply_entries(const Buffer &x, const Buffer &y, const Buffer &w);
  // w_i = x at index_i; x may have any length.
  void gather(const Buffer &index, const Buffer &x, const Buffer &w);

  double squared_norm(const Buffer &x);
  // Call it between solves: a dot product rounds differently when it comes with a norm, and solves must repeat.
  void forget_habits() { usual_dot_ = {}, just_measured_ = {}; }
  Complex dot(const Buffer &x, const Buffer &y, bool conjugated);
  // The sums of x_i conj(y_i), or x_i y_i, and of |y_i|^2. An empty y is all ones.
  SumPair dot_and_norm(const Buffer &x, const Buffer &y, bool conjugated);
  std::vector<Complex> dot_many(const Buffer &w, const std::vector<Buffer> &others, bool conjugated);
  // The 1-norm and the maximum norm.
  std::pair<double, double> magnitudes(const Buffer &x);

 private:
  struct Assignment {
    Combination sum;
    Buffer w;
    bool reads(const Buffer &vector) const;
  };
  void launch_oldest();
  Kernel &kernel(std::string_view name) const { return device_.kernel(Program::vector, variant_, name); }

  Device device_;
  Variant variant_;
  int size_;
  Reduction reduction_;
  std::vector<Buffer> spare_;
  std::vector<Assignment> put_off_;
  Buffer just_measured_;                  // the vector whose norm was the last operation
  std::pair<Buffer, Buffer> usual_dot_;   // what followed such a norm
  std::optional<Complex> known_product_;  // of usual_dot_
};

}  // namespace gpupc
