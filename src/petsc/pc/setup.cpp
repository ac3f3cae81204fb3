#include "petsc/pc/setup.hpp"

#include "device/driver_error.hpp"
#include "linalg/blocking.hpp"
#include "linalg/nonfinite.hpp"
#include "linalg/vector_operations.hpp"
#include "petsc/local_matrix.hpp"
#include "petsc/mpi_ranks.hpp"
#include "petsc/ordering.hpp"
#include "petsc/pc/held_errors.hpp"
#include "petsc/pc/options.hpp"
#include "petsc/viennacl_vectors.hpp"

namespace gpupc {
namespace {

void require_accepted(const Context &context, Mat matrix) {
  const std::string accepted = concat(name_of(context.method), " takes square, assembled AIJ, BAIJ and SBAIJ matrices");
  if (storage_of(matrix) == Storage::other) {
    throw Error(Cause::unsupported, concat(accepted, ", but the preconditioning matrix has type ", type_of(matrix),
                                           ". Convert it with MatConvert(), or pass another as Pmat"));
  }
  const auto [rows, columns] = layouts_of(matrix);
  if (rows->N != columns->N || rows->n != columns->n) {
    throw Error(Cause::unsupported, concat(accepted, ", but the preconditioning matrix is ", rows->N, " x ", columns->N,
                                           " (", rows->n, " x ", columns->n, " on this rank)"));
  }
  if (!is_assembled_and_unfactored(matrix)) {
    throw Error(Cause::unsupported, accepted + ", but the preconditioning matrix is unassembled or factored in place");
  }
}

Device open_device(PC pc) {
  if (std::optional<Device> shared = viennacl_device(pc->pmat)) return *shared;
  NodePlace in_world;
  check_mpi(MPI_Comm_rank(PETSC_COMM_WORLD, &in_world.rank));
  Device device = Device::open(device_request(pc), node_place().value_or(in_world));
  check(PetscInfo(pc, "Using %s, %s\n", device.traits().name.c_str(), device.traits().gpu ? "a GPU" : "a CPU device"));
  return device;
}

int block_size_for(Method method, Mat matrix, const HostMatrix &host) {
  PetscInt declared = 1;
  check(MatGetBlockSize(matrix, &declared));
  // These three are free to work entry by entry instead. The others would be another preconditioner.
  const bool too_large =
      (method == Method::isai || method == Method::ilut || method == Method::amg) && declared > largest_block_size;
  const bool use = uses_declared_blocks(method) && !too_large && layouts_of(matrix).rows->n % declared == 0;
  return use ? static_cast<int>(declared) : host.block.rows;
}

std::string advice_for(Failure::Kind kind, Method method) {
  const bool matches_unasked = method == Method::isai || method == Method::ilut;
  const std::string if_weak =
      multilevel(method) ? "use gpuisai or gpuilut" : concat("set -pc_", name_of(method), "_matching");
  std::string matching = matches_unasked ? "" : concat(". If the diagonal has zeros or tiny entries, ", if_weak);
  switch (kind) {
    case Failure::Kind::zero_pivot:
      if (method == Method::jacobi) return matching;
      return matching + ". If the matrix is singular, set -pc_factor_shift_type nonzero" +
             (method == Method::ilut ? "" : ". If only its incomplete factors are, use gpuilut");
    case Failure::Kind::overflow:
      if (method == Method::jacobi) return ". Scale the matrix";
      return matching + ". To make the pivots larger, set -pc_factor_shift_type positive_definite";
    case Failure::Kind::missing_diagonal:
      return concat(". Store it, as a zero if need be, or ", matches_unasked ? "allow the matching" : if_weak);
    case Failure::Kind::singular_nonzeros:
    case Failure::Kind::singular_pattern:
    case Failure::Kind::nonfinite_entry: break;
  }
  return {};
}

std::string message_for(PC pc, const Failure &failure) {
  PetscLayout rows = layouts_of(pc->pmat).rows;
  const bool singular =
      failure.kind == Failure::Kind::singular_nonzeros || failure.kind == Failure::Kind::singular_pattern;
  const char *scope = singular && rows->size > 1 ? ". That is said of its rank's diagonal block" : "";
  return failure.message(rows->rstart) + scope + advice_for(failure.kind, context_of(pc).method);
}

// For -info.
void tell_decisions(PC pc) {
  const Context &context = context_of(pc);
  PetscBool wanted = PETSC_FALSE;
  check(PetscInfoEnabled(PC_CLASSID, &wanted));
  if (!wanted) return;
  Report report;
  describe_ignored(context.options, report);
  context.setup->preconditioner->describe(report);
  for (const std::string &line : report.lines) check(PetscInfo(pc, "%s\n", line.c_str()));
}

bool resident_solve_may_follow(PC pc) {
  return context_of(pc).options.resident && pc->mat == pc->pmat && !why_not_resident(pc->mat, "the operator");
}

Vector upload_weights(const Device &device, Vec weights) {
  PetscInt size = 0;
  check(VecGetLocalSize(weights, &size));
  Vector uploaded(device, petsc_field, static_cast<int>(size));
  device.write(uploaded.values(), ReadVec(weights).data(), uploaded.bytes());
  if (!std::isfinite(magnitudes(uploaded).sum)) throw Error(Cause::argument, "The weights have NaN or Inf");
  return uploaded;
}

// The user's choices, with those that PETSc's objects hold.
Choices choices_for_matrix(PC pc, Mat diagonal_part, int block_size) {
  Context &context = context_of(pc);
  const Device &device = context.setup->device;
  Choices choices = context.options.choices;
  if (choices.ordering && choices.ordering->kind == Ordering::Kind::custom) {
    choices.ordering->custom_order = [diagonal_part, name = choices.ordering->name()](int by_blocks_of) {
      return petsc_ordering(diagonal_part, name, by_blocks_of);
    };
  }
  if (const std::optional<PetscReal> tolerance = context.options.nonzero_diagonal) {
    const bool is_petscs = choices.ordering && choices.ordering->kind == Ordering::Kind::custom;
    choices.custom_columns = [diagonal_part, tolerance,
                              name = is_petscs ? choices.ordering->name() : MATORDERINGNATURAL] {
      return columns_for_nonzero_diagonal(diagonal_part, name, *tolerance);
    };
  }
  if (context.method == Method::amg) {
    choices.near_null_space = context.near_null_space.modes(device, pc->pmat, block_size, *context.setup->ranks);
  }
  if (context.weights) choices.weights = upload_weights(device, context.weights);
  return choices;
}

// For the types of which PETSc does not show all that lies in a rank's rows. Collective.
void convert_to_aij(Mat matrix, Ranks &ranks, Owned<Mat, MatDestroy> &converted) {
  ranks.check_in();
  std::optional<UpperRowsPermitted> as_before;  // the conversion withdraws that permission
  if (storage_of(matrix) == Storage::sbaij) as_before.emplace(matrix);
  check(MatConvert(matrix, MATMPIAIJ, MAT_INITIAL_MATRIX, converted.out()));
}

// Block Jacobi over the ranks. NaN beside the block is a failure all the same.
std::optional<Failure> set_up_on_own_block(Setup &setup, Mat matrix, const Matrix &diagonal) {
  if (const std::optional<Failure> failure = setup.preconditioner->set_up(diagonal)) return failure;
  Mat off_diagonal = local_parts(matrix).off_diagonal;
  const std::optional<int> row =
      off_diagonal ? find_nonfinite_row(LocalMatrix(matrix, off_diagonal).host()) : std::nullopt;
  if (row) return Failure{Failure::Kind::nonfinite_entry, *row};
  return std::nullopt;
}

std::optional<Failure> set_up_across_ranks(Setup &setup, Mat matrix, const Matrix &diagonal) {
  return dynamic_cast<Multilevel &>(*setup.preconditioner)
      .set_up(setup.couplings.add_to(diagonal, matrix, setup.ranks));
}

// Of memory on the device.
enum class Room { unknown, scarce };

// Collective, within Ranks::together. Returns this rank's failure, if it has one.
std::optional<Failure> set_up_preconditioner(PC pc, const std::shared_ptr<Ranks> &ranks, Room room) {
  Context &context = context_of(pc);
  require_accepted(context, pc->pmat);
  if (!context.setup) context.setup = std::make_unique<Setup>(open_device(pc), ranks);
  Setup &setup = *context.setup;
  if (room == Room::unknown) setup.device.forget_refusals();
  const SpareBuffers::Scope reusing = setup.device.reuse_buffers();
  setup.uploaded.reset();
  const auto size = static_cast<int>(layouts_of(pc->pmat).rows->n);
  if (!setup.vectors || setup.vectors->size() != size) {
    setup.vectors = std::make_shared<VectorPool>(setup.device.with_own_account(), petsc_field, size);
  }

  const bool spans_ranks = multilevel(context.method) && ranks->count() > 1;
  Owned<Mat, MatDestroy> converted;
  if (spans_ranks && !local_parts(pc->pmat).off_diagonal) convert_to_aij(pc->pmat, *ranks, converted);
  Mat matrix = converted ? converted : pc->pmat;

  // The pattern itself is tested, not pc->flag: another Mat may have the same one, and a changed one may not say so.
  Mat diagonal_part = local_parts(matrix).diagonal;
  LocalMatrix local(matrix, diagonal_part);
  int block_size = block_size_for(context.method, pc->pmat, local.host());
  if (spans_ranks) block_size = static_cast<int>(ranks->min(block_size));
  require_block_size(block_size);
  const MatrixImport import(setup.device, local.host(), setup.pattern, layouts_of(matrix).rows->rstart);
  if (import.matrix().pattern != setup.pattern) check(PetscInfo(pc, "The pattern is new\n"));
  setup.pattern = import.matrix().pattern;

  const Choices choices = choices_for_matrix(pc, diagonal_part, block_size);
  configure(setup.preconditioner, setup.device, context.method, choices, matrix_kind(pc));
  if (room == Room::scarce && multilevel(context.method)) {
    dynamic_cast<Multilevel &>(*setup.preconditioner).do_without_coarse_levels();
  }
  const Matrix diagonal = with_block_size(import.matrix(), block_size);
  const std::optional<Failure> failure =
      spans_ranks ? set_up_across_ranks(setup, matrix, diagonal) : set_up_on_own_block(setup, matrix, diagonal);
  tell_decisions(pc);
  if (failure && failure->row == Failure::on_another_rank) return std::nullopt;
  // These are errors in PETSc's own types too.
  if (failure && failure->is_in_the_pattern()) {
    throw Error(Cause::missing_diagonal, message_for(pc, *failure));
  }
  if (!converted && resident_solve_may_follow(pc)) setup.uploaded.emplace(pc->pmat, import);
  return failure;
}

void report_failure(PC pc, const Message &failure) {
  Setup &setup = *context_of(pc).setup;
  const auto kind = static_cast<Failure::Kind>(failure.kind);
  const bool zero_pivot = kind == Failure::Kind::zero_pivot || kind == Failure::Kind::singular_nonzeros;
  setup.failure = failure.text;
  setup.uploaded.reset();
  pc->failedreason = zero_pivot ? PC_FACTOR_NUMERIC_ZEROPIVOT : PC_FACTOR_OTHER;
  check(PetscInfo(pc, "%s\n", failure.text.c_str()));
  if (!pc->erroriffailure) return;
  if (!zero_pivot) return raise_or_hold(pc, {PETSC_ERR_FP, failure.text});
  const std::optional<FactorizerParameters> factorizer = factorizer_of(parameters_in_force(pc));
  raise_or_hold(pc,
                {factorizer && factorizer->cholesky ? PETSC_ERR_MAT_CH_ZRPVT : PETSC_ERR_MAT_LU_ZRPVT, failure.text});
}

void drop_set_up(PC pc) {
  context_of(pc).setup.reset();
  context_of(pc).near_null_space.drop_device_copy();
  require_setup(pc);
}

// After an error, nothing of this or an earlier set-up is left.
void set_up_on_all_ranks(PC pc, Room room) try {
  std::optional<Message> own_failure;
  const std::shared_ptr<Ranks> ranks = context_of(pc).setup ? context_of(pc).setup->ranks : mpi_ranks(comm_of(pc));
  ranks->together([&] {
    const std::optional<Failure> failure = set_up_preconditioner(pc, ranks, room);
    if (failure) own_failure = {message_for(pc, *failure), static_cast<int>(failure->kind)};
  });
  context_of(pc).setup->failure.reset();
  if (const std::optional<Message> failure = ranks->first_message(own_failure)) report_failure(pc, *failure);
} catch (...) {
  drop_set_up(pc);
  throw;
}

// What other processes leave of a device shows only when memory is refused. A second try knows that much, has freed
// all that the PC held, and does without coarse levels.
void set_up_within_memory(PC pc) {
  try {
    return set_up_on_all_ranks(pc, Room::unknown);
  } catch (...) {
    if (current_error().cause() != Cause::out_of_memory) throw;
  }
  check(PetscInfo(pc, "The device is short of memory, so the set-up starts again and takes less\n"));
  set_up_on_all_ranks(pc, Room::scarce);
}

}  // namespace

void set_up(PC pc) {
  pc->failedreason = PC_NOERROR;
  context_of(pc).held_error.reset();
  leave_lost_device(pc);
  run_or_hold_error(pc, [&] { set_up_within_memory(pc); });
}

Setup *ready(PC pc) {
  const Context &context = context_of(pc);
  if (!pc->setupcalled || (!context.setup && !context.held_error)) {
    require_setup(pc);
    check(PCSetUp(pc));
  }
  return context.held_error || context.setup->failure ? nullptr : context.setup.get();
}

void leave_lost_device(PC pc) {
  const Setup *setup = context_of(pc).setup.get();
  if (setup && setup->ranks->any(setup->device.is_lost())) drop_set_up(pc);
}

}  // namespace gpupc
