#pragma once
#include "report.hpp"

namespace bench {

// New values for a task's matrix, as a coefficient grows in a part of the domain.
struct History {
  std::vector<double> doubled;  // the values for twice that coefficient; others lie on the line through them
  bool has_steps = false;       // twelve Newton steps follow, over which it grows 30 times more
};

struct MethodMaker {
  std::string description;
  bool compiles_kernels;
  std::function<std::unique_ptr<Method>()> make;
};

// A failure is the result's outcome.
Result measure(const Task &task, const History &history, const MethodMaker &maker);

}  // namespace bench
