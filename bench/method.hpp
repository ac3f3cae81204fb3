#pragma once
#include <chrono>
#include <cmath>
#include <memory>

#include "system.hpp"

namespace bench {

struct Task {
  const System &system;
  std::vector<double> rhs;
  std::string krylov;  // one of PETSc's KSP types
  double tolerance;    // on the unpreconditioned residual, relative to the right-hand side
  int most_iterations;
};

// What is not known stays NaN.
struct Traffic {
  double memory_mb = NAN;     // on the device, without Krylov vectors
  double apply_rate = NAN;    // GB/s
  double product_rate = NAN;  // GB/s
};

// A preconditioned solver. Failures throw.
class Method {
 public:
  Method() = default;
  Method(const Method &) = delete;
  Method &operator=(const Method &) = delete;
  virtual ~Method() = default;

  // From the matrix on the host to a preconditioner that is ready. A second call has new values on the same pattern.
  virtual void set_up() = 0;
  // From the right-hand side on the host to x on the host. Returns the iterations.
  virtual int solve(int most_iterations, std::vector<double> &x) = 0;
  virtual Traffic traffic() { return {}; }
};

// `type` is a PC type, or "jacobi" for point-block Jacobi on the device. `options` are PETSc's.
std::unique_ptr<Method> petsc_method(const Task &task, const std::string &type, const std::string &options);
std::unique_ptr<Method> viennacl_method(const Task &task, const std::string &device_request);
std::unique_ptr<Method> cusparse_method(const Task &task, bool blocks);

template <class Work>
double seconds(const Work &work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace bench
