// PCView.
#include <iomanip>

#include "petsc/pc.hpp"

namespace gpupc {
namespace {

std::string megabytes(std::size_t bytes) {
  return text(std::fixed, std::setprecision(3), 1e-6 * static_cast<double>(bytes), " MB");
}

std::string method(const Settings &settings) {
  if (settings.isai) {
    return text("approximate inverses, power ", settings.power ? text(settings.power) : "automatic",
                settings.relaxations >= 0 ? text(", ", settings.relaxations, " relaxations") : "");
  }
  if (settings.solve_sweeps == 0) return "exact triangular solves";
  return text(settings.solve_sweeps, " Jacobi steps", settings.tile ? text(" with tiles of ", settings.tile) : "");
}

std::vector<std::string> settings_lines(const Context &context) {
  const Options &options = context.options;
  const Settings &settings = options.settings;
  const bool cholesky = context.setup ? context.setup->preconditioner->settings().cholesky : context.kind == Kind::icc;
  return {text("factors: ", cholesky ? "ICC(" : "ILU(", settings.fill, "), ", options.ordering, " order, ",
               settings.sweeps ? text(settings.sweeps, " Chow-Patel sweeps") : "exact",
               settings.sweeps && settings.warm_start ? " with warm start" : ""),
          text("shift type: ", MatFactorShiftTypes[shift_type(options, cholesky && context.kind != Kind::ilu)],
               settings.zero_pivot ? text(", zero pivot ", *settings.zero_pivot) : ""),
          text("applied by: ", method(settings), ", in ", settings.single ? "single" : "double", " precision")};
}

std::vector<std::string> rank_lines(const Setup &setup) {
  const Preconditioner &preconditioner = *setup.preconditioner;
  const Settings &settings = preconditioner.settings();
  const SetupReport &report = preconditioner.report();
  const Analysis &analysis = preconditioner.analysis();
  const DeviceTraits &device = setup.device.traits();
  const bool colours = settings.order == Order::multicolour && settings.fill == 0;
  std::vector<std::string> lines{text("device: ", device.name, device.gpu ? " (GPU)" : " (CPU device, not a GPU)"),
                                 text("pattern: ", analysis.rows(), " rows of block size ", analysis.variant.block_size,
                                      ", ", analysis.factors.entries() + analysis.rows(), " entries in the factors, ",
                                      analysis.levels.count(), colours ? " colours" : " levels"),
                                 text("device memory: ", megabytes(setup.device.bytes_held()), ", and ",
                                      megabytes(setup.space->device().bytes_held()), " in vectors")};
  if (setup.preconditioner == setup.in_natural_order)
    lines.emplace_back("natural order, as the multicolor one met a zero pivot");
  if (report.shift != 0) lines.push_back(text("diagonal shifted by ", report.shift));
  if (report.repaired_pivots) lines.push_back(text("zero pivots shifted by ", settings.shift_amount));
  if (settings.sweeps > 0) {
    lines.push_back(text("sweep residual: ", report.sweep_residual, report.warm ? ", from the last factors" : "",
                         report.sweeps_diverged ? "; the sweeps diverged, so exact factors are used" : ""));
  }
  if (report.failure) return lines;
  if (settings.isai) {
    lines.push_back(text("inverses: power ", report.isai.power, ", ", report.isai.relaxations, " relaxations, ",
                         report.inverse_entries, " entries",
                         settings.power == 0 ? text(", error ", std::setprecision(2), report.isai.error) : "",
                         report.isai.exact_solves ? "; that is too large, so exact triangular solves are used" : ""));
  }
  if (settings.single && !report.single) lines.emplace_back("stored in double precision, as the values need it");
  const std::size_t product = setup.stand_in ? setup.stand_in->bytes() + 2 * setup.space->bytes() : 0;
  lines.push_back(text("traffic: ", megabytes(preconditioner.solver().bytes_moved()), " an application",
                       product ? text(", ", megabytes(product), " a MatMult") : ""));
  return lines;
}

}  // namespace

void view(PC pc, PetscViewer viewer) {
  if (type_of(viewer) != PETSCVIEWERASCII) return;
  const Context &context = context_of(pc);
  const auto print = [&](const std::string &line) { check(PetscViewerASCIIPrintf(viewer, "  %s\n", line.c_str())); };
  for (const std::string &line : settings_lines(context)) print(line);
  if (!context.setup) return;
  if (!context.setup->failure.empty()) print("failed: " + context.setup->failure);
  if (!context.last_solve.empty()) print("last solve: " + context.last_solve);

  int rank = 0, ranks = 1;
  PetscViewerFormat format = PETSC_VIEWER_DEFAULT;
  check_mpi(MPI_Comm_rank(comm_of(pc), &rank));
  check_mpi(MPI_Comm_size(comm_of(pc), &ranks));
  check(PetscViewerGetFormat(viewer, &format));
  if (ranks == 1 || format != PETSC_VIEWER_ASCII_INFO_DETAIL) {
    if (ranks > 1) print(text("block Jacobi over ", ranks, " ranks; rank 0 follows (::ascii_info_detail shows all)"));
    for (const std::string &line : rank_lines(*context.setup)) print(line);
    return;
  }
  print(text("block Jacobi over ", ranks, " ranks"));
  check(PetscViewerASCIIPushSynchronized(viewer));
  for (const std::string &line : rank_lines(*context.setup)) {
    check(PetscViewerASCIISynchronizedPrintf(viewer, "  [%d] %s\n", rank, line.c_str()));
  }
  check(PetscViewerFlush(viewer));
  check(PetscViewerASCIIPopSynchronized(viewer));
}

}  // namespace gpupc
