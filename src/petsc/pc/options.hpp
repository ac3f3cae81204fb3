// The settings of gpupc.h, as functions and as options.
#pragma once
#include "petsc/pc/context.hpp"

namespace gpupc {

void read_own_options(PC pc, OptionItems PetscOptionsObject);
// What -gpupc_device asks for.
std::string device_request(PC pc);
// What -gpupc_group_size does.
int most_group_ranks(PC pc);

inline void describe_ignored(const Options &options, Report &report) {
  for (const std::string &setting : options.ignored) report.add_line("ignored: ", setting);
}

}  // namespace gpupc
