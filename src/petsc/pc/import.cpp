#include "petsc/pc/import.hpp"

#include "linalg/blocking.hpp"
#include "linalg/nonfinite.hpp"
#include "linalg/vector_operations.hpp"
#include "petsc/local_matrix.hpp"
#include "petsc/mpi_ranks.hpp"
#include "petsc/ordering.hpp"
#include "petsc/pc/options.hpp"
#include "petsc/viennacl_vectors.hpp"

namespace gpupc {
namespace {

void require_accepted(const Context &context, Mat matrix) {
  const std::string accepted = concat(context.method.name, " takes square, assembled AIJ, BAIJ and SBAIJ matrices");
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

int block_size_for(const Method &method, Mat matrix, const HostMatrix &host) {
  PetscInt declared = 1;
  check(MatGetBlockSize(matrix, &declared));
  const bool too_large = method.blocks == Blocks::as_declared_unless_large && declared > largest_block_size;
  const bool use = method.blocks != Blocks::as_stored && !too_large && layouts_of(matrix).rows->n % declared == 0;
  return use ? static_cast<int>(declared) : host.block.rows;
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
  std::optional<Ordering> &ordering = choices.factors.ordering;
  if (ordering && ordering->kind == Ordering::Kind::custom) {
    ordering->custom_order = [diagonal_part, name = ordering->name()](int by_blocks_of) {
      return petsc_ordering(diagonal_part, name, by_blocks_of);
    };
  }
  if (const std::optional<PetscReal> tolerance = context.options.nonzero_diagonal) {
    const bool is_petscs = ordering && ordering->kind == Ordering::Kind::custom;
    choices.matching.custom_columns = [diagonal_part, tolerance,
                                       name = is_petscs ? ordering->name() : MATORDERINGNATURAL] {
      return columns_for_nonzero_diagonal(diagonal_part, name, *tolerance);
    };
  }
  if (context.method.has(Feature::near_null_space)) {
    choices.near_null_space = context.near_null_space.modes(device, pc->pmat, block_size, *context.setup->ranks);
  }
  if (context.weights) choices.weights = upload_weights(device, context.weights);
  choices.usage = usage_of(context);
  return choices;
}

// For the types of which PETSc does not show all that lies in a rank's rows. Collective.
void convert_to_aij(Mat matrix, Ranks &ranks, Owned<Mat, MatDestroy> &converted) {
  ranks.check_in();
  std::optional<UpperRowsPermitted> as_before;  // the conversion withdraws that permission
  if (storage_of(matrix) == Storage::sbaij) as_before.emplace(matrix);
  check(MatConvert(matrix, MATMPIAIJ, MAT_INITIAL_MATRIX, converted.out()));
}

bool spans_ranks(const Context &context) {
  return context.method.has(Feature::coarse_levels) && context.setup->ranks->count() > 1;
}

// `sent` is the diagonal part of `matrix`, which is the PC's or a conversion of that.
std::optional<Failure> set_up_for(PC pc, Mat matrix, const Matrix &sent, int block_size, Room room) {
  Context &context = context_of(pc);
  Setup &setup = *context.setup;
  Slabs::Scope slabs = setup.workspace.open(sent);
  const Choices choices = choices_for_matrix(pc, local_parts(matrix).diagonal, block_size);
  configure(setup.preconditioner, setup.device, context.method, choices, matrix_kind(pc));
  if (room == Room::scarce && context.method.has(Feature::coarse_levels)) {
    dynamic_cast<Multilevel &>(*setup.preconditioner).do_without_coarse_levels();
  }
  std::optional<LocalMatrix> beside;
  if (Mat off_diagonal = local_parts(matrix).off_diagonal) beside.emplace(matrix, off_diagonal);
  const HostMatrix *off_diagonal = beside ? &beside->host() : nullptr;
  Matrix diagonal = with_block_size(sent, block_size);
  const bool sees_whole_rows = off_diagonal || setup.ranks->count() == 1;
  if (context.method.repairs_singular_matrices(choices) && sees_whole_rows) {
    diagonal = setup.zero_rows.filled(diagonal, off_diagonal);
  } else {
    setup.zero_rows = {};
  }
  const DistributedMatrix parts =
      spans_ranks(context) ? setup.couplings.add_to(diagonal, matrix, setup.ranks) : DistributedMatrix{diagonal};
  std::optional<Failure> failure = setup.refresher.refresh(*setup.preconditioner, parts, context.options.refresh);
  // Block Jacobi over the ranks never reads what lies beside its block, but NaN there is a failure all the same.
  if (!failure && !spans_ranks(context) && off_diagonal) {
    if (const std::optional<int> row = find_nonfinite_row(*off_diagonal))
      failure = {Failure::Kind::nonfinite_entry, *row};
  }
  const std::size_t for_the_operator = setup.kept_for_solves.empty() ? bytes_of(sent) : 0;
  setup.workspace.close(slabs, sent, *setup.preconditioner, for_the_operator);
  return failure;
}

}  // namespace

std::optional<Failure> import_and_set_up(PC pc, const std::shared_ptr<Ranks> &ranks, Room room) {
  Context &context = context_of(pc);
  require_accepted(context, pc->pmat);
  if (!context.setup) context.setup = std::make_unique<Setup>(open_device(pc), ranks);
  Setup &setup = *context.setup;
  if (room == Room::unknown) setup.device.forget_refusals();
  setup.uploaded.reset();
  const auto size = static_cast<int>(layouts_of(pc->pmat).rows->n);
  if (!setup.vectors || setup.vectors->size() != size) {
    setup.vectors = std::make_shared<VectorPool>(setup.device.with_own_account(), petsc_field, size);
  }

  Owned<Mat, MatDestroy> converted;
  if (spans_ranks(context) && !local_parts(pc->pmat).off_diagonal) convert_to_aij(pc->pmat, *ranks, converted);
  Mat matrix = converted ? converted : pc->pmat;

  Mat diagonal_part = local_parts(matrix).diagonal;
  LocalMatrix local(matrix, diagonal_part);
  int block_size = block_size_for(context.method, pc->pmat, local.host());
  if (spans_ranks(context)) block_size = static_cast<int>(ranks->min(block_size));
  require_block_size(block_size);

  // The pattern itself is tested: another Mat may have the same one, and a changed one may not say so. But if PETSc
  // knows of no change, the set-up does not wait for that test.
  std::pair nonzero_state{id_of(diagonal_part), PetscObjectState{}};
  check(MatGetNonzeroState(diagonal_part, &nonzero_state.second));
  const bool seems_same = std::exchange(setup.nonzero_state, nonzero_state) == nonzero_state;
  for (auto test = seems_same ? PatternTest::meanwhile : PatternTest::at_once;; test = PatternTest::at_once) {
    MatrixImport import(setup.device, local.host(), setup.pattern, layouts_of(matrix).rows->rstart, test,
                        setup.workspace.take_room_for_values());
    if (import.matrix().pattern != setup.pattern) check(PetscInfo(pc, "The pattern is new\n"));
    setup.pattern = import.matrix().pattern;
    const std::optional<Failure> failure = set_up_for(pc, matrix, import.matrix(), block_size, room);
    if (ranks->any(!import.confirm_pattern())) continue;
    if (!failure && !converted && resident_solve_may_follow(pc)) setup.uploaded.emplace(pc->pmat, import);
    return failure;
  }
}

}  // namespace gpupc
