// PCSetUp: the first call, a new pattern, or new values.
#include <petsc/private/matimpl.h>

#include "petsc/pc.hpp"
#include "petsc/viennacl_vectors.hpp"

namespace gpupc {
namespace {

void require_accepted(const Context &context, Mat matrix) {
  const std::string accepted = text(context.name(), " takes square, assembled AIJ, BAIJ and SBAIJ matrices");
  if (storage_of(matrix) == Storage::other) {
    throw Error(Cause::unsupported, text(accepted, ", but the preconditioning matrix has type ", type_of(matrix),
                                         ". Convert it with MatConvert(), or pass another as Pmat"));
  }
  if (matrix->rmap->N != matrix->cmap->N || matrix->rmap->n != matrix->cmap->n) {
    throw Error(Cause::unsupported,
                text(accepted, ", but the preconditioning matrix is ", matrix->rmap->N, " x ", matrix->cmap->N, " (",
                     matrix->rmap->n, " x ", matrix->cmap->n, " on this rank)"));
  }
  if (!matrix->assembled || matrix->factortype != MAT_FACTOR_NONE) {
    throw Error(Cause::unsupported, accepted + ", but the preconditioning matrix is unassembled or factored in place");
  }
}

Device open_device(PC pc) {
  if (std::optional<Device> shared = viennacl_device(pc->pmat)) return *shared;
  int place = node_place().rank;
  if (place < 0) check_mpi(MPI_Comm_rank(PETSC_COMM_WORLD, &place));
  Device device = Device::open(device_request(pc), place);
  check(PetscInfo(pc, "Using %s, %s\n", device.traits().name.c_str(), device.traits().gpu ? "a GPU" : "a CPU device"));
  return device;
}

Settings settings_for(const Context &context, Mat matrix) {
  const Options &options = context.options;
  PetscBool known = PETSC_FALSE, spd = PETSC_FALSE;
  check(MatIsSPDKnown(matrix, &known, &spd));
  Settings settings = options.settings;
  settings.cholesky =
      context.kind == Kind::icc || storage_of(matrix) == Storage::sbaij || (context.kind == Kind::isai && known && spd);
  switch (shift_type(options, settings.cholesky && context.kind != Kind::ilu)) {
    case MAT_SHIFT_NONZERO: settings.shift = Shift::nonzero; break;
    case MAT_SHIFT_POSITIVE_DEFINITE: settings.shift = Shift::positive_definite; break;
    case MAT_SHIFT_INBLOCKS: settings.shift = Shift::in_blocks; break;
    default: settings.shift = Shift::none;
  }
  settings.allow_missing_diagonal = options.diagonal_fill || options.shift.value_or(MAT_SHIFT_NONE) != MAT_SHIFT_NONE;
  settings.order = options.ordering == MATORDERINGNATURAL ? Order::natural
                   : options.ordering == "multicolor"     ? Order::multicolour
                                                          : Order::given;
  return settings;
}

// gpuisai uses the blocks of an AIJ matrix that has a block size; the others follow PCILU and PCICC.
int factor_block_size(const Context &context, Mat matrix, const HostMatrix &host) {
  PetscInt size = 1;
  check(MatGetBlockSize(matrix, &size));
  const bool use = context.kind == Kind::isai && size <= largest_block_size && matrix->rmap->n % size == 0;
  return use ? static_cast<int>(size) : host.variant.block_size;
}

// One of PETSc's orderings, by blocks. Where PETSc orders scalars, a block goes where its first row does.
Indices petsc_ordering(Mat part, const std::string &name, int block_size) {
  const auto rows = static_cast<int>(part->rmap->n / block_size);
  if (rows == 0) return {};
  Owned<IS, ISDestroy> by_row, by_column;
  check(MatGetOrdering(part, name.c_str(), by_row.out(), by_column.out()));
  PetscBool same = PETSC_FALSE;
  if (by_row && by_column) check(ISEqualUnsorted(by_row, by_column, &same));
  if (!same) {
    throw Error(Cause::unsupported, text("The ordering ", name, " does not order rows and columns alike. ",
                                         "Use natural, multicolor, rcm, nd, 1wd or qmd"));
  }
  PetscInt count = 0;
  const PetscInt *indices = nullptr;
  Indices order;
  order.reserve(rows);
  std::vector<bool> placed(rows);
  check(ISGetLocalSize(by_row, &count));
  check(ISGetIndices(by_row, &indices));
  for (PetscInt k = 0; k < count; ++k) {
    const auto row = static_cast<int>(count == rows ? indices[k] : indices[k] / block_size);
    if (row >= 0 && row < rows && !placed[row]) placed[row] = true, order.push_back(row);
  }
  check(ISRestoreIndices(by_row, &indices));
  if (static_cast<int>(order.size()) != rows) {
    throw Error(Cause::unsupported, text("The ordering ", name, " is no permutation of this matrix's rows"));
  }
  return order;
}

std::optional<Failure> factor_locally(PC pc) {
  Context &context = context_of(pc);
  require_accepted(context, pc->pmat);
  if (!context.setup) context.setup = std::make_unique<Setup>(open_device(pc));
  Setup &setup = *context.setup;
  const Settings settings = settings_for(context, pc->pmat);
  const LocalParts parts = local_parts(pc->pmat);
  LocalMatrix local(pc->pmat, parts.diagonal);
  const HostMatrix &host = local.host();
  const int block_size = factor_block_size(context, pc->pmat, host);

  // The pattern itself is compared, not pc->flag: another Mat may have the same one, and a changed one may not say so.
  setup.copy.update(host);
  const auto key =
      std::make_tuple(setup.copy.survey(), host.variant.block_size, block_size, host.form, context.options.ordering);
  const auto analyse = [&](const Settings &wanted) {
    check(PetscInfo(pc, "Analysing a new pattern\n"));
    Indices order;
    if (wanted.order == Order::given) order = petsc_ordering(parts.diagonal, context.options.ordering, block_size);
    return std::make_shared<Preconditioner>(setup.device, host, setup.copy, block_size, wanted, std::move(order),
                                            pc->pmat->rmap->rstart);
  };
  if (!setup.as_asked || !(key == setup.analysed_for) || !setup.as_asked->suits(settings)) {
    setup.preconditioner = setup.as_asked = setup.in_natural_order = nullptr;
    setup.as_asked = analyse(settings);
    setup.analysed_for = key;
  }
  if (!setup.space || setup.space->size() != pc->pmat->rmap->n) {
    setup.space = std::make_shared<VectorSpace>(setup.device.with_own_account(), static_cast<int>(pc->pmat->rmap->n),
                                                complex_scalars);
  }

  setup.preconditioner = setup.as_asked;
  const std::optional<Failure> failure = setup.preconditioner->factor(host, setup.copy, settings).failure;
  // Saddle-point matrices are often numbered so that their zero diagonal entries fill in before they are reached.
  if (failure && failure->kind == Failure::Kind::zero_pivot && settings.order == Order::multicolour &&
      context.options.ordering_is_default) {
    check(PetscInfo(pc, "The multicolor order met a zero pivot, so the natural one is tried\n"));
    Settings natural = settings;
    natural.order = Order::natural;
    if (!setup.in_natural_order) setup.in_natural_order = analyse(natural);
    setup.preconditioner = setup.in_natural_order;
    setup.preconditioner->factor(host, setup.copy, natural);
  }
  const SetupReport &report = setup.preconditioner->report();
  if (report.shift != 0) check(PetscInfo(pc, "Shifted the diagonal by %g\n", report.shift));
  if (report.repaired_pivots) check(PetscInfo(pc, "Added %g to zero pivots\n", settings.shift_amount));
  if (report.sweeps_diverged) check(PetscInfo(pc, "The sweeps diverged, so the factors are exact\n"));
  if (report.failure || !parts.coupling) return report.failure;
  const std::optional<int> row = LocalMatrix(pc->pmat, parts.coupling).find_nonfinite();
  return row ? std::optional<Failure>({Failure::Kind::nonfinite_entry, *row}) : std::nullopt;
}

// The kind as one character, then the message.
std::string describe(const Failure &failure, PetscInt first_row) {
  return static_cast<char>(failure.kind) + failure.message(first_row);
}

void report_failure(PC pc, const std::string &description) {
  Context &context = context_of(pc);
  const bool zero_pivot = static_cast<Failure::Kind>(description[0]) == Failure::Kind::zero_pivot;
  context.setup->failure = description.substr(1);
  pc->failedreason = zero_pivot ? PC_FACTOR_NUMERIC_ZEROPIVOT : PC_FACTOR_OTHER;
  check(PetscInfo(pc, "%s\n", context.setup->failure.c_str()));
  if (!pc->erroriffailure) return;
  const bool cholesky = context.setup->preconditioner->settings().cholesky;
  raise(!zero_pivot ? PETSC_ERR_FP
        : cholesky  ? PETSC_ERR_MAT_CH_ZRPVT
                    : PETSC_ERR_MAT_LU_ZRPVT,
        context.setup->failure);
}

void factor_and_share(PC pc) {
  Context &context = context_of(pc);
  pc->failedreason = PC_NOERROR;
  std::optional<Failure> failure;
  on_all_ranks(comm_of(pc), [&] { failure = factor_locally(pc); });
  Setup &setup = *context.setup;
  setup.failure.clear();
  const std::string description = first_message(comm_of(pc), failure ? describe(*failure, pc->pmat->rmap->rstart) : "");
  if (!description.empty()) return report_failure(pc, description);

  // The values are on the device now, so a resident solve takes its operator from this upload.
  if (!context.options.resident || context.last_solve_copied || pc->mat != pc->pmat) return;
  if (!first_message(comm_of(pc), DeviceOperator::obstacle(pc->mat)).empty()) return;
  if (!setup.stand_in) setup.stand_in = std::make_shared<DeviceOperator>(setup.device);
  setup.stand_in->update(pc->mat, &setup.copy);
}

}  // namespace

void set_up(PC pc) {
  Context &context = context_of(pc);
  try {
    factor_and_share(pc);
    context.setup->copy.drop_values();
  } catch (...) {
    context.setup.reset();
    require_setup(pc);
    throw;
  }
}

}  // namespace gpupc
