#pragma once
#include <cstdint>

namespace gpupc {

enum class Phase : std::uint8_t {
  build,
  analysis,
  matrix_upload,
  factor,
  invert,
  pack,
  vector_upload,
  vector_download,
  halo,
  probe,
  aggregate,
  prolongator,
  galerkin,
  coarse_solve,
  decouple,
  matching,
  matrix_check,
  count
};

enum class PhaseEdge { begin, end };

// Reports the span of a phase to the host program's profiler, if one listens.
class PhaseScope {
 public:
  static inline void (*listener)(Phase phase, PhaseEdge edge) = nullptr;

  explicit PhaseScope(Phase phase) : phase_(phase) {
    if (listener) listener(phase_, PhaseEdge::begin);
  }
  ~PhaseScope() {
    if (listener) listener(phase_, PhaseEdge::end);
  }
  PhaseScope(const PhaseScope &) = delete;
  PhaseScope &operator=(const PhaseScope &) = delete;

 private:
  Phase phase_;
};

}  // namespace gpupc
