// The program may have kept pointers to the arrays of its vectors and matrices. So wherever its own code runs, it may
// read and write those without PETSc's knowledge.
#pragma once
#include <optional>

#include "base/held_flag.hpp"

namespace gpupc {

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

}  // namespace gpupc
