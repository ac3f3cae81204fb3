#include "precond/amg/parameters.hpp"

#include <array>

namespace gpupc {
namespace {

auto key_of(const MultigridSettings &own) {
  return std::tie(own.coarsening.threshold, own.coarsening.prolongator_steps, own.coarsening.most_gathered_rows,
                  own.most_coarse_rows, own.most_levels, own.reuse_aggregates, own.smoother, own.coarse_smoother,
                  own.smoothing_steps);
}

}  // namespace

const char *name_of(SmootherKind kind) {
  constexpr std::array names{"auto", "isai", "ilu", "jacobi"};
  return names.at(static_cast<std::size_t>(kind));
}

void AmgParameters::describe(Report &report) const {
  report.add_line("smoothed aggregation: threshold ", settings.coarsening.threshold_in_force(), ", nsmooths ",
                  settings.coarsening.prolongator_steps, ", aggregates ",
                  settings.reuse_aggregates ? "kept while they serve" : "made anew for new values");
  report.add_line("V(", settings.smoothing_steps, ",", settings.smoothing_steps, ") cycle: at most ",
                  settings.most_levels, " levels, down to ", settings.most_coarse_rows, " rows; smoother ",
                  name_of(settings.smoother), ", coarse smoother ", name_of(settings.coarse_smoother));
}

bool AmgParameters::operator==(const AmgParameters &other) const {
  return key_of(settings) == key_of(other.settings) && isai == other.isai && rough == other.rough &&
         near_null_space.values() == other.near_null_space.values();
}

}  // namespace gpupc
