#pragma once
#include "base/powers_of_two.hpp"
#include "device/tuning.hpp"
#include "linalg/pattern.hpp"

namespace gpupc {

// Launches a kernel that starts with ROW_TEAM_PARAMETERS of kernels/linalg/row_team.clh. On a GPU, a work-item gets
// about two entries of the pattern's mean row.
template <class... Arguments>
void launch_on_row_teams(Kernel &kernel, const Pattern &pattern, const Arguments &...arguments) {
  const int most = std::min(tuning::lanes_per_row_team, static_cast<int>(kernel.group_size()));
  const double mean_length = 1.0 * pattern.entries() / std::max(pattern.rows(), 1);
  const int lanes = pattern.device().traits().gpu ? ceil_power_of_two(mean_length / 2, most) : 1;
  kernel.launch(kernel.cover(static_cast<std::size_t>(pattern.rows()) * lanes), pattern.rows(), lanes, arguments...);
}

}  // namespace gpupc
