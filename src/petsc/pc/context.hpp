// The state behind a PC. All types are one implementation, with different methods.
#pragma once
#include <petsc/private/pcimpl.h>

#include <set>

#include "petsc/couplings.hpp"
#include "petsc/edge_data.hpp"
#include "petsc/group/gathered_rows.hpp"
#include "petsc/near_null_space.hpp"
#include "petsc/pc/workspace.hpp"
#include "petsc/resident/plan.hpp"
#include "precond/methods.hpp"
#include "precond/refresh.hpp"
#include "precond/zero_rows.hpp"

namespace gpupc {

// What the user asked for.
struct Options {
  Choices choices;
  bool resident = true;
  std::optional<Depth> refresh;
  std::optional<PetscReal> nonzero_diagonal;  // the tolerance of PCFactorReorderForNonzeroDiagonal
  std::set<std::string> ignored;  // settings that would change what PETSc's own types compute, and have no effect here
};

// PETSc's orders of the rows of a group's ranks, one after another.
struct GatheredOrders {
  std::pair<std::string, std::shared_ptr<const GatheredRows::Merging>> made_for;  // with the ordering's name
  std::map<int, Indices> by_block_size;
};

// What set-ups have made. PCReset drops it. In a group, only the owner has the preconditioner and what goes with it.
struct Setup {
  explicit Setup(const SharedDevice &shared) : device(shared.with_own_account()) {}

  const Group &group() const { return device.group(); }
  Ranks &ranks() const { return *group().all(); }
  // Whether it is for the blocks of a whole group; see joint_blocks.hpp.
  bool is_joint() const { return group().is_apart(); }

  SharedDevice device;
  PetscInt own_rows = 0;
  GatheredRows rows;
  GatheredOrders orders;
  SharedPattern pattern;                                     // of the last matrix's diagonal block
  std::pair<PetscObjectId, PetscObjectState> nonzero_state;  // of that block, with its id
  Couplings couplings;                                       // for a preconditioner that spans the ranks
  ZeroRows zero_rows;
  std::unique_ptr<Preconditioner> preconditioner;
  Refresher refresher;
  Workspace workspace;
  // What all ranks of a group know of those.
  std::map<std::string, double> figures;
  bool has_kept_something = false;
  std::int64_t applications = 0;
  bool is_steered = false;             // by a solve that is under way
  std::optional<std::string> failure;  // the same on all ranks
  // Kept from a set-up to the PC's first use, since only that shows whether the solve is resident.
  std::optional<UploadedMatrix> uploaded;
  // While solves are resident. By the PC that they are for: this one, or an outer one.
  std::map<PetscObjectId, KeptForSolves> kept_for_solves;
  std::shared_ptr<SharedVectorPool> vectors;
  WorkVector batch_in, batch_out;  // for PCMatApply
};

// How the last solve ran, for the view. For a PC inside one of the outer types, this is the outermost solve.
struct LastSolve {
  std::string path;
  bool resident = false;
  long copied_vectors = 0;  // on this rank, in either direction
};

struct Context {
  explicit Context(const Method &own_method) : method(own_method) {}

  const Method &method;
  Options options;
  // These belong to a matrix, so PCReset drops them too.
  NearNullSpace near_null_space;
  OwnedVec weights;
  EdgeData edge_data;
  std::unique_ptr<Setup> setup;
  // Of a block of bjacobi or asm; see joint_blocks.hpp.
  std::shared_ptr<Group> blocks_group;
  bool is_used_jointly = false;
  std::optional<PetscErrorText> held_error;  // see held_errors.hpp; there may then be no set-up
  LastSolve last_solve;
  // Of the KSP that used the PC last.
  Stopping stopping = Stopping::unknown, stopping_of_last_solve = Stopping::unknown;
  bool solver_met_its_tolerance = false;
};

inline Context &context_of(PC pc) { return *static_cast<Context *>(pc->data); }
// Null unless `pc` is of one of our types.
Context *find_context(PC pc);
// On this rank.
bool our_pcs_exist();

// Makes the next PCSetUp run even if the matrix is unchanged.
inline void require_setup(PC pc) { pc->setupcalled = {}; }

// Of the PC's matrix, if it has one yet.
MatrixKind matrix_kind(PC pc);

// The types that stand in for PETSc's own factorizations have a block for each rank, also within a group.
inline bool drops_couplings(PC pc) {
  const Method &method = context_of(pc).method;
  return (method.has(Feature::factors) && !method.has(Feature::singular)) || !OffDiagonal::is_shown(pc->pmat);
}

inline Usage usage_of(const Context &context) {
  return {context.options.choices.usage.expected_solves, context.setup->applications, context.stopping};
}

// The KSP's norm must have been settled, as it is from the start of KSPSetUp on.
Stopping stopping_of(KSP ksp);

// What the next set-up will use. The getters and the view report these.
inline Parameters parameters_in_force(PC pc) {
  return context_of(pc).method.parameters_for(context_of(pc).options.choices, matrix_kind(pc));
}

}  // namespace gpupc
