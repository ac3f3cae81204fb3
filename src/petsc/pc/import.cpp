#include "petsc/pc/import.hpp"

#include "linalg/blocking.hpp"
#include "linalg/nonfinite.hpp"
#include "petsc/local_matrix.hpp"
#include "petsc/pc/choices.hpp"
#include "petsc/pc/grouping.hpp"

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

// `imported` is the matrix or a conversion of it.
int block_size_for(const Method &method, Mat matrix, Mat imported) {
  PetscInt declared = 1;
  check(MatGetBlockSize(matrix, &declared));
  const bool too_large = method.blocks == Blocks::as_declared_unless_large && declared > largest_block_size;
  const bool use = method.blocks != Blocks::as_stored && !too_large && layouts_of(matrix).rows->n % declared == 0;
  return use || storage_of(imported) != Storage::aij ? static_cast<int>(declared) : 1;
}

// For the types of which PETSc does not show all that lies in a rank's rows. Collective.
void convert_to_aij(Mat matrix, Ranks &ranks, Owned<Mat, MatDestroy> &converted) {
  ranks.check_in();
  std::optional<UpperRowsPermitted> as_before;  // the conversion withdraws that permission
  if (storage_of(matrix) == Storage::sbaij) as_before.emplace(matrix);
  check(MatConvert(matrix, MATMPIAIJ, MAT_INITIAL_MATRIX, converted.out()));
}

bool spans_ranks(PC pc) { return context_of(pc).method.has(Feature::coarse_levels) && size_of(comm_of(pc)) > 1; }

// The matrix of one set-up, which is the PC's or a conversion of that.
struct Source {
  Mat matrix;
  int block_size;
  Between between;
  Room room;
};

// Without coarse levels, multigrid is block Jacobi, and can save the room for its rows' couplings too.
bool uses_couplings(PC pc, const Source &source) { return spans_ranks(pc) && source.room != Room::scarce; }

// Whether the owner's diagonal part has all entries of its rows.
bool is_whole(const Group &group, const Source &source) {
  return size_of(comm_of(source.matrix)) == 1 || (group.groups() == 1 && source.between == Between::kept);
}

bool resident_solve_may_follow(PC pc, const Source &source) {
  return context_of(pc).options.resident && pc->mat == source.matrix && !why_not_resident(pc->mat, "the operator");
}

void note_pattern(PC pc, const Matrix &sent) {
  if (std::exchange(context_of(pc).setup->pattern, sent.pattern) != sent.pattern) {
    check(PetscInfo(pc, "The pattern is new\n"));
  }
}

// `sent` is the group's diagonal part. `beside` has the rest of its rows, if that is known and needed.
std::optional<Failure> set_up_on_owner(PC pc, const Source &source, const Matrix &sent, const Choices &choices,
                                       std::optional<OffDiagonal> beside) {
  Context &context = context_of(pc);
  Setup &setup = *context.setup;
  const Group &group = setup.group();
  Slabs::Scope slabs = setup.workspace.open(sent);
  configure(setup.preconditioner, setup.device.here(), context.method, choices, matrix_kind(pc));
  if (source.room == Room::scarce && context.method.has(Feature::coarse_levels)) {
    dynamic_cast<Multilevel &>(*setup.preconditioner).do_without_coarse_levels();
  }
  DistributedMatrix parts{with_block_size(sent, source.block_size)};
  const bool sees_whole_rows = beside || is_whole(group, source);
  if (context.method.repairs_singular_matrices(choices) && sees_whole_rows) {
    const HostMatrix host = beside ? beside->host() : HostMatrix();
    parts.diagonal = setup.zero_rows.filled(parts.diagonal, beside ? &host : nullptr);
  } else {
    setup.zero_rows = {};
  }
  if (beside && uses_couplings(pc, source)) {
    parts = setup.couplings.add_to(parts.diagonal, std::move(*beside), {group, layouts_of(source.matrix).columns});
  }
  const std::optional<Failure> failure = setup.refresher.refresh(*setup.preconditioner, parts, context.options.refresh);
  const std::size_t for_the_operator = setup.kept_for_solves.empty() ? bytes_of(sent) : 0;
  setup.workspace.close(slabs, sent, *setup.preconditioner, for_the_operator);
  return failure;
}

// Block Jacobi never reads what lies beside its blocks, but NaN there is a failure all the same.
std::optional<PlacedFailure> find_nonfinite_coupling(Mat matrix) {
  Mat off_diagonal = local_parts(matrix).off_diagonal;
  const std::optional<int> row =
      off_diagonal ? find_nonfinite_row(LocalMatrix(matrix, off_diagonal).host()) : std::nullopt;
  if (!row) return std::nullopt;
  return PlacedFailure{{Failure::Kind::nonfinite_entry, *row}, layouts_of(matrix).rows->rstart};
}

std::optional<PlacedFailure> set_up_for(PC pc, const Source &source, const Matrix &sent, const GroupLayout &rows) {
  const Context &context = context_of(pc);
  const Group &group = context.setup->group();
  const Choices choices = choices_for_matrix(pc, local_parts(source.matrix).diagonal, source.block_size);
  std::optional<OffDiagonal> beside;
  const bool looks_for_zero_rows =
      context.method.repairs_singular_matrices(choices) && local_parts(source.matrix).off_diagonal;
  if (!is_whole(group, source) && (uses_couplings(pc, source) || looks_for_zero_rows)) {
    group.in_each([&] { beside = gather_off_diagonal(group, source.matrix, source.between); });
  }
  std::optional<Failure> failure;
  group.on_owners([&] { failure = set_up_on_owner(pc, source, sent, choices, std::move(beside)); });
  if (failure) return PlacedFailure{*failure, rows.petsc_index(failure->row) - failure->row};
  return uses_couplings(pc, source) ? std::nullopt : find_nonfinite_coupling(source.matrix);
}

// The pattern itself is tested: another Mat may have the same one, and a changed one may not say so. But if PETSc knows
// of no change, the set-up does not wait for that test.
std::optional<PlacedFailure> set_up_from_own_arrays(PC pc, const Source &source, const GroupLayout &rows) {
  Setup &setup = *context_of(pc).setup;
  Mat diagonal_part = local_parts(source.matrix).diagonal;
  LocalMatrix local(source.matrix, diagonal_part);
  std::pair nonzero_state{id_of(diagonal_part), PetscObjectState{}};
  check(MatGetNonzeroState(diagonal_part, &nonzero_state.second));
  const bool seems_same = std::exchange(setup.nonzero_state, nonzero_state) == nonzero_state;
  for (auto test = seems_same ? PatternTest::meanwhile : PatternTest::at_once;; test = PatternTest::at_once) {
    MatrixImport import(setup.device.here(), local.host(), setup.pattern, layouts_of(source.matrix).rows->rstart, test,
                        setup.workspace.take_room_for_values());
    note_pattern(pc, import.matrix());
    const std::optional<PlacedFailure> failure = set_up_for(pc, source, import.matrix(), rows);
    if (setup.ranks().any(!import.confirm_pattern())) continue;
    if (!failure && resident_solve_may_follow(pc, source)) setup.uploaded.emplace(pc->pmat, import);
    return failure;
  }
}

std::optional<PlacedFailure> set_up_from_gathered_rows(PC pc, const Source &source, const GroupLayout &rows) {
  Setup &setup = *context_of(pc).setup;
  Matrix sent;
  setup.group().in_each([&] {
    sent = setup.rows.send(setup.device, source.matrix, source.between, setup.workspace.take_room_for_values());
  });
  note_pattern(pc, sent);
  const std::optional<PlacedFailure> failure = set_up_for(pc, source, sent, rows);
  // Only now, so that the other ranks take their checksums while the owner works.
  const bool is_the_operator = source.between == Between::kept && !setup.is_joint();
  if (is_the_operator && resident_solve_may_follow(pc, source)) setup.uploaded.emplace(pc->pmat, sent, setup.rows);
  return failure;
}

}  // namespace

std::optional<PlacedFailure> import_and_set_up(PC pc, const std::shared_ptr<Group> &group, Room room) {
  Context &context = context_of(pc);
  require_accepted(context, pc->pmat);
  if (!context.setup) group->in_each([&] { context.setup = std::make_unique<Setup>(open_device(pc, group)); });
  Setup &setup = *context.setup;
  if (room == Room::unknown && setup.device.is_here()) setup.device.here().forget_refusals();
  setup.uploaded.reset();
  const GroupLayout rows(*group, layouts_of(pc->pmat).rows);
  setup.own_rows = layouts_of(pc->pmat).rows->n;
  if (!setup.vectors || setup.vectors->size() != rows.size()) {
    setup.vectors = std::make_shared<SharedVectorPool>(setup.device.with_own_account(), rows.size());
  }

  Owned<Mat, MatDestroy> converted;
  if (spans_ranks(pc) && !local_parts(pc->pmat).off_diagonal) convert_to_aij(pc->pmat, setup.ranks(), converted);
  Source source{converted ? converted : pc->pmat, 1,
                !converted && drops_couplings(pc) ? Between::dropped : Between::kept, room};
  source.block_size = block_size_for(context.method, pc->pmat, source.matrix);
  if (spans_ranks(pc) || group->ranks_share()) {
    source.block_size = static_cast<int>(setup.ranks().min(source.block_size));
  }
  require_block_size(source.block_size);
  return group->ranks_share() ? set_up_from_gathered_rows(pc, source, rows) : set_up_from_own_arrays(pc, source, rows);
}

}  // namespace gpupc
