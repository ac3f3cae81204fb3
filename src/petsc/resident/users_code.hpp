// The program may have kept pointers to the arrays of its vectors and matrices. So wherever its own code runs, it may
// read and write those without PETSc's knowledge.
#pragma once
#include <functional>
#include <optional>

#include "base/held_flag.hpp"

namespace gpupc {

enum class Author { petsc, user };

// Rises whenever the program's code may have run. What was read from an array at the present count is still there.
long users_code_runs();
// For a place that is reached from the program's code, unless a resident solve's own code leads there.
void note_users_code();

// Spans a call of the program's code in the midst of a resident solve. Meanwhile the caller's vectors have their values
// in their host arrays. Outside such a solve it only counts.
class UsersCode {
 public:
  UsersCode();
  ~UsersCode();
  UsersCode(const UsersCode &) = delete;
  UsersCode &operator=(const UsersCode &) = delete;

 private:
  std::optional<Raised> in_users_code_;
};

// Runs the program's code as a UsersCode. Collective. In a group, that code may touch any vector on any rank, so all
// have their values on the host meanwhile, and an error on one rank reaches all.
void run_users_code(const std::function<void()> &code);

}  // namespace gpupc
