// Private members that are used here: the table of an outer PC, whose set-ups and applications are wrapped.
#include "petsc/pc/joint_blocks.hpp"

#include "petsc/hooks.hpp"
#include "petsc/local_matrix.hpp"
#include "petsc/mpi_ranks.hpp"
#include "petsc/pc/grouping.hpp"
#include "petsc/pc/presolve.hpp"
#include "petsc/pc/setup.hpp"
#include "petsc/pc/solver_tree.hpp"
#include "petsc/resident/callbacks.hpp"
#include "petsc/resident/krylov.hpp"

namespace gpupc {
namespace {

// Whether its solve is one application of our PC, with nothing that would be a sum over one block's entries.
bool only_applies_ours(const Solver &block) {
  if (!find_context(block.pc) || !is_preonly(block.ksp) || size_of(comm_of(block.pc)) > 1) return false;
  MatNullSpace null_space = nullptr, transposed_null_space = nullptr;
  PetscBool is_scaled = PETSC_FALSE;
  check(MatGetNullSpace(block.pc->mat, &null_space));
  check(MatGetTransposeNullSpace(block.pc->mat, &transposed_null_space));
#if PETSC_VERSION_LT(3, 26, 0)
  check(KSPGetDiagonalScale(block.ksp, &is_scaled));
#endif
  return !null_space && !transposed_null_space && !is_scaled && !has_monitor(block.ksp) &&
         !has_users_callback(block.ksp) && !has_users_presolve(block.pc);
}

// The same for blocks that can have one set-up, and exact as a double. It is 0 for one that must have its own.
double kind_of(const std::vector<Solver> &blocks) {
  if (blocks.size() != 1 || !only_applies_ours(blocks[0])) return 0;
  PC pc = blocks[0].pc;
  const Context &context = context_of(pc);
  Report report;
  parameters_in_force(pc).describe(report);
  std::string text = concat(context.method.name, type_of(pc->pmat), layouts_of(pc->pmat).rows->bs,
                            static_cast<int>(stored_symmetry(pc->pmat)), context.options.resident,
                            context.options.nonzero_diagonal.has_value(), context.weights != nullptr,
                            context.options.choices.matching.wanted.value_or(false), pc->erroriffailure);
  for (const std::string &line : report.lines) text += line;
  constexpr std::size_t exact_in_a_double = std::size_t{1} << 52;
  return static_cast<double>(1 + std::hash<std::string>()(text) % exact_in_a_double);
}

// Collective within the group.
void set_up_jointly(PC outer, const Solver &block) {
  Context &context = context_of(block.pc);
  Ranks &members = context.blocks_group->members();
  const bool has_joined = context.held_error || (context.setup && context.setup->is_joint());
  if (members.any(!has_joined)) drop_set_up(block.pc);
  pass_on_reuse(outer, block.pc);
  PetscBool is_reused = PETSC_FALSE;
  check(PCGetReusePreconditioner(block.pc, &is_reused));
  if (members.any(!block.pc->setupcalled || (!is_reused && lags_behind_matrix(block.pc)))) require_setup(block.pc);
  set_up_part(outer, block);
}

template <auto operation>
constexpr const char *key_of = nullptr;
template <>
constexpr const char *key_of<&_PCOps::setuponblocks> = "GPUPCBlocksOwnSetUp_C";
template <>
constexpr const char *key_of<&_PCOps::apply> = "GPUPCBlocksOwnApply_C";
template <>
constexpr const char *key_of<&_PCOps::applytranspose> = "GPUPCBlocksOwnApplyTranspose_C";
template <>
constexpr const char *key_of<&_PCOps::applysymmetricleft> = "GPUPCBlocksOwnApplyLeft_C";
template <>
constexpr const char *key_of<&_PCOps::applysymmetricright> = "GPUPCBlocksOwnApplyRight_C";
template <>
constexpr const char *key_of<&_PCOps::matapply> = "GPUPCBlocksOwnMatApply_C";
#if GPUPC_HAS_MATAPPLYTRANSPOSE
template <>
constexpr const char *key_of<&_PCOps::matapplytranspose> = "GPUPCBlocksOwnMatApplyTranspose_C";
#endif

template <auto operation, class... Arguments>
PetscErrorCode run_jointly(PC outer, Arguments... arguments) {
  return guarded([&] {
    const JointBlocks joint(outer);
    check(Hook{key_of<operation>, &run_jointly<operation, Arguments...>}.replaced(outer)(outer, arguments...));
  });
}

template <auto operation, class... Arguments>
void wrap(PC outer) {
  auto &entry = outer->ops[0].*operation;
  if (entry) Hook{key_of<operation>, &run_jointly<operation, Arguments...>}.install(outer, entry);
}

PetscErrorCode set_up_outer(PC outer);
constexpr Hook set_up_hook{"GPUPCOuterOwnSetUp_C", &set_up_outer};

// bjacobi fills its table in its first set-up.
PetscErrorCode set_up_outer(PC outer) {
  return guarded([&] {
    const bool is_first = !outer->setupcalled;
    check(set_up_hook.replaced(outer)(outer));
    if (!is_first) return;
    wrap<&_PCOps::setuponblocks>(outer);
    wrap<&_PCOps::apply, Vec, Vec>(outer);
    wrap<&_PCOps::applytranspose, Vec, Vec>(outer);
    wrap<&_PCOps::applysymmetricleft, Vec, Vec>(outer);
    wrap<&_PCOps::applysymmetricright, Vec, Vec>(outer);
    wrap<&_PCOps::matapply, Mat, Mat>(outer);
#if GPUPC_HAS_MATAPPLYTRANSPOSE
    wrap<&_PCOps::matapplytranspose, Mat, Mat>(outer);
#endif
  });
}

}  // namespace

JointBlocks::JointBlocks(PC outer) {
  if (!has_blocks_on_ranks(outer) || is_known_to_lack_ours(outer)) return;
  const std::vector<Solver> blocks = parts_of(outer);
  const std::shared_ptr<Ranks> ranks = mpi_ranks(comm_of(outer));
  const double kind = kind_of(blocks), highest = ranks->max(kind);
  if (highest == 0 || ranks->min(kind) != highest) return;
  Context &context = context_of(blocks[0].pc);
  if (ranks->any(!context.blocks_group)) context.blocks_group = form_group(comm_of(outer), blocks[0].pc);
  if (!context.blocks_group->ranks_share()) return;
  block_.share(blocks[0].pc);
  used_jointly_.emplace(context.is_used_jointly);
  set_up_jointly(outer, blocks[0]);
}

void use_blocks_jointly(PC outer) {
  if (has_blocks_on_ranks(outer)) set_up_hook.install(outer, outer->ops->setup);
}

}  // namespace gpupc
