#include "linalg/fingerprint.hpp"

#include "linalg/fingerprint.h"
#include "linalg/row_team.hpp"

namespace gpupc {

PatternFingerprint fingerprint_of(const Pattern &pattern) {
  const Device &device = pattern.device();
  const Buffer<cl_uint> on_device = device.zeros<cl_uint>(FINGERPRINT_SLOTS);
  launch_on_row_teams(device.kernel("linalg/fingerprint", {}, "take_fingerprint"), pattern, pattern.columns(),
                      pattern.on_device().arguments(), on_device);
  const std::vector<int> slots = device.download<int>(on_device);
  const auto row_in = [&](int slot) {
    return slots[slot] > 0 ? std::optional(pattern.rows() - slots[slot]) : std::nullopt;
  };
  const bool twins_cancel = slots[FINGERPRINT_LOW_HASH] == 0 && slots[FINGERPRINT_HIGH_HASH] == 0;
  return {twins_cancel && pattern.rows() == pattern.columns(), slots[FINGERPRINT_LONGEST_ROW],
          row_in(FINGERPRINT_WITHOUT_DIAGONAL), row_in(FINGERPRINT_UNSORTED)};
}

}  // namespace gpupc
