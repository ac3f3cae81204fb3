#pragma once
#include <cstdint>
#include <optional>

namespace gpupc {

// What ends a solve. A preconditioner can make one end early only through the preconditioned residual.
enum class Stopping { unknown, preconditioned_residual, true_residual, other };

// What a search knows of the solves to come.
struct Usage {
  std::optional<int> expected_solves;  // if the user has said so
  std::int64_t applications = 0;       // of the preconditioner so far, over all its set-ups
  Stopping stopping = Stopping::unknown;

  bool tests_true_residual() const { return stopping == Stopping::true_residual; }
};

}  // namespace gpupc
