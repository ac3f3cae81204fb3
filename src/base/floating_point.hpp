#pragma once
#include <cfenv>

namespace gpupc {

// Turns floating-point traps off for a scope. Drivers and their compilers overflow and divide by zero on purpose,
// which would end a program that traps, as PETSc's -fp_trap does. Threads that start in the scope inherit this.
class TrapsSuspended {
 public:
  TrapsSuspended() { std::feholdexcept(&saved_); }
  ~TrapsSuspended() { std::fesetenv(&saved_); }
  TrapsSuspended(const TrapsSuspended &) = delete;
  TrapsSuspended &operator=(const TrapsSuspended &) = delete;

 private:
  std::fenv_t saved_{};
};

}  // namespace gpupc
