#pragma once
#include <chrono>
#include <cmath>
#include <functional>
#include <memory>

#include "columns.hpp"
#include "system.hpp"

namespace bench {

struct Task {
  const System &system;
  std::vector<double> rhs;
  Columns near_null_space;  // empty if there is none but that of the system's coordinates
  std::string krylov;       // one of PETSc's KSP types
  double tolerance;         // on the unpreconditioned residual, relative to the right-hand side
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

  // Puts new values for the task's pattern into the matrix on the host.
  virtual void assemble(const std::vector<double> &values) = 0;
  // From the matrix on the host to a preconditioner that is ready, or that the next solve makes ready.
  virtual void set_up() = 0;
  // From the right-hand side on the host to x on the host. Returns the iterations.
  virtual int solve(int most_iterations) = 0;
  virtual std::vector<double> solution() const = 0;
  virtual Traffic traffic() { return {}; }
};

// `type` is a PC type. `options` are PETSc's.
std::unique_ptr<Method> petsc_method(const Task &task, const std::string &type, const std::string &options);
std::unique_ptr<Method> viennacl_method(const Task &task, const std::string &device_request);
enum class Format { csr, bsr };
std::unique_ptr<Method> cusparse_method(const Task &task, Format format);
// The method that `make` gives for the task with its rows in the multicolour order. Reordering is not timed.
std::unique_ptr<Method> in_multicolour_order(const Task &task,
                                             const std::function<std::unique_ptr<Method>(const Task &)> &make);

template <class Work>
double seconds(const Work &work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace bench
