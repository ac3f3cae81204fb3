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
  count
};

// Reports the span of a phase to the host program's profiler, if one listens.
class PhaseScope {
 public:
  static inline void (*listener)(Phase phase, bool begins) = nullptr;

  explicit PhaseScope(Phase phase) : phase_(phase) {
    if (listener) listener(phase_, true);
  }
  ~PhaseScope() {
    if (listener) listener(phase_, false);
  }
  PhaseScope(const PhaseScope &) = delete;
  PhaseScope &operator=(const PhaseScope &) = delete;

 private:
  Phase phase_;
};

}  // namespace gpupc
