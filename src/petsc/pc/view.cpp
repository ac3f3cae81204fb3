// What a PC tells of itself: PCView for people, and PCGPUGetFigure for programs.
#include "petsc/pc/view.hpp"

#include <iomanip>

#include "gpupc.h"
#include "petsc/pc/options.hpp"
#include "petsc/pc/outer_presolve.hpp"

namespace gpupc {
namespace {

std::string megabytes(std::size_t bytes) {
  return concat(std::fixed, std::setprecision(3), 1e-6 * static_cast<double>(bytes), " MB");
}

// The same on all ranks.
Report describe_settings(PC pc) {
  const Context &context = context_of(pc);
  Report report;
  parameters_in_force(pc).describe(report);
  describe_ignored(context.options, report);
  if (context.setup && context.setup->failure) {
    report.add_line("failed: ", *context.setup->failure);
  } else if (context.held_error) {
    report.add_line("failed: ", context.held_error->text);
  }
  if (context.setup && !context.last_solve.path.empty()) report.add_line("last solve: ", context.last_solve.path);
  if (!reaches_into_outer_types(pc)) {
    report.add_line(nested_option, " is false: an outer PC, if there is one, copies vectors for each application");
  }
  return report;
}

std::size_t bytes_of_resident_matmult(PC pc) {
  const auto &kept = context_of(pc).setup->kept_for_solves;
  const auto own = kept.find(id_of(pc));
  if (own == kept.end()) return 0;
  std::size_t bytes = 0;
  for (const auto &copy : own->second.of_ksp.copies) bytes += copy ? copy->product().cost().bytes : 0;
  return bytes;
}

void describe_group(const Group &group, Report &report) {
  report.add_figure("group_ranks", group.size());
  if (group.size() == 1) return;
  const std::string &why_messages = group.window().why_messages();
  report.add_line("group: ", group.size(), " ranks share the device through ", group.is_owner() ? "this" : "another",
                  " one, by ", why_messages.empty() ? "shared memory" : "messages, as " + why_messages);
}

void describe_device(PC pc, Report &report) {
  const Setup &setup = *context_of(pc).setup;
  const bool is_here = setup.device.is_here();
  const std::size_t device_bytes = is_here ? setup.device.here().bytes_held() : 0;
  const std::size_t vector_bytes = is_here ? setup.vectors->device().here().bytes_held() : 0;
  if (is_here) {
    report.add_line("device memory: ", megabytes(device_bytes), ", and ", megabytes(vector_bytes), " in vectors");
  }
  report.add_figure("device_bytes", device_bytes);
  report.add_figure("vector_bytes", vector_bytes);
  if (setup.failure) return;

  const std::size_t apply_bytes = is_here ? setup.preconditioner->cost().bytes : 0;
  const std::size_t matmult_bytes = is_here ? bytes_of_resident_matmult(pc) : 0;
  if (is_here) {
    report.add_line("traffic: ", megabytes(apply_bytes), " an application",
                    matmult_bytes > 0 ? concat(", ", megabytes(matmult_bytes), " a MatMult") : "");
  }
  report.add_figure("apply_bytes", apply_bytes);
  report.add_figure("matmult_bytes", matmult_bytes);
}

Report describe_rank(PC pc) {
  const Setup &setup = *context_of(pc).setup;
  const LastSolve &last_solve = context_of(pc).last_solve;
  Report report{{}, setup.figures};
  if (setup.device.is_here()) {
    const DeviceTraits &device = setup.device.here().traits();
    report = describe_decisions(setup);
    const ThreadCount &threads = host_threads();
    report.lines.insert(
        report.lines.begin(),
        {concat("device: ", device.name, device.gpu ? " (GPU)" : " (CPU device, not a GPU)"),
         concat("host threads: ", threads.count, threads.why_not_more.empty() ? "" : ", as ", threads.why_not_more)});
  }
  report.add_figure("host_threads", host_threads().count);
  describe_group(setup.group(), report);
  describe_device(pc, report);
  if (setup.failure) return report;
  report.add_figure("resident", last_solve.resident);
  if (!last_solve.path.empty()) report.add_line("vectors copied in the last solve: ", last_solve.copied_vectors);
  return report;
}

std::string describe_spread(PC pc) {
  const Group &group = context_of(pc).setup->group();
  const int ranks = group.all()->count();
  const bool has_levels = context_of(pc).method.has(Feature::coarse_levels);
  if (!has_levels && drops_couplings(pc)) return concat("block Jacobi over ", ranks, " ranks");
  if (group.groups() == 1) return concat("one matrix of ", ranks, " ranks");
  const std::string owners = concat(group.groups(), group.ranks_share() ? " groups" : " ranks");
  return has_levels ? concat("levels that span ", owners, ", with block Jacobi smoothers")
                    : "block Jacobi over " + owners;
}

std::map<std::string, double> figures_of(PC pc) {
  const Context *context = find_context(pc);
  if (!context) throw_petsc_error(PETSC_ERR_ARG_WRONG, concat("A PC of type ", type_of(pc), " has no such figure"));
  if (!context->setup) throw_petsc_error(PETSC_ERR_ARG_WRONGSTATE, "Call PCSetUp() first");
  return describe_rank(pc).figures;
}

double figure_of(PC pc, const std::string &name) {
  const auto figures = figures_of(pc);
  if (const auto found = figures.find(name); found != figures.end()) return found->second;
  std::string names;
  for (const auto &figure : figures) names += " " + figure.first;
  throw Error(Cause::argument, concat("This set-up has no figure '", name, "'. It has:", names));
}

std::string figure_name(PC pc, int index) {
  if (index < 0) throw Error(Cause::argument, concat("The index of a figure starts at 0, and cannot be ", index));
  const auto figures = figures_of(pc);
  return index < static_cast<int>(figures.size()) ? std::next(figures.begin(), index)->first : "";
}

}  // namespace

Report describe_decisions(const Setup &setup) {
  Report report;
  setup.zero_rows.describe(report);
  setup.refresher.describe(report);
  setup.preconditioner->describe(report);
  if (setup.preconditioner->magnifies_errors()) {
    report.add_line("it magnifies some errors, so a solve converges only with a small true residual");
  }
  return report;
}

void view(PC pc, PetscViewer viewer) {
  if (type_of(viewer) != PETSCVIEWERASCII) return;
  const auto print = [&](const std::string &line) { check(PetscViewerASCIIPrintf(viewer, "  %s\n", line.c_str())); };
  for (const std::string &line : describe_settings(pc).lines) print(line);
  if (!context_of(pc).setup) return;

  int rank = 0, ranks = 1;
  PetscViewerFormat format = PETSC_VIEWER_DEFAULT;
  check_mpi(MPI_Comm_rank(comm_of(pc), &rank));
  check_mpi(MPI_Comm_size(comm_of(pc), &ranks));
  check(PetscViewerGetFormat(viewer, &format));
  const Report own = describe_rank(pc);
  const std::string spread = describe_spread(pc);
  if (ranks == 1 || format != PETSC_VIEWER_ASCII_INFO_DETAIL) {
    if (ranks > 1) print(spread + "; rank 0 follows (::ascii_info_detail shows all)");
    for (const std::string &line : own.lines) print(line);
    return;
  }
  print(spread);
  check(PetscViewerASCIIPushSynchronized(viewer));
  for (const std::string &line : own.lines) {
    check(PetscViewerASCIISynchronizedPrintf(viewer, "  [%d] %s\n", rank, line.c_str()));
  }
  check(PetscViewerFlush(viewer));
  check(PetscViewerASCIIPopSynchronized(viewer));
}

}  // namespace gpupc

PetscErrorCode PCGPUGetFigure(PC pc, const char name[], PetscReal *value) {
  return gpupc::guarded([&] {
    if (!name || !value) gpupc::throw_petsc_error(PETSC_ERR_ARG_NULL, "The name or the pointer for the result is null");
    *value = gpupc::figure_of(pc, name);
  });
}

PetscErrorCode PCGPUGetFigureName(PC pc, int index, char name[], size_t size) {
  return gpupc::guarded([&] {
    const std::string found = gpupc::figure_name(pc, index);
    if (!name || size <= found.size()) gpupc::throw_petsc_error(PETSC_ERR_ARG_SIZ, "There is no room for the name");
    gpupc::check(PetscStrncpy(name, found.c_str(), size));
  });
}
