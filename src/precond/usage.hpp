#pragma once
#include <cstdint>
#include <optional>

namespace gpupc {

// What a search knows of the solves to come.
struct Usage {
  std::optional<int> expected_solves;  // if the user has said so
  std::int64_t applications = 0;       // of the preconditioner so far, over all its set-ups
  bool tests_true_residual = false;    // the solver is known to, so that no preconditioner can make it stop early
};

}  // namespace gpupc
