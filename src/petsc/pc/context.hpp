// The state behind a PC. All types are one implementation, with different methods.
#pragma once
#include <petsc/private/pcimpl.h>

#include <set>

#include "petsc/couplings.hpp"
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

// What set-ups have made. PCReset drops it.
struct Setup {
  Setup(const Device &shared, std::shared_ptr<Ranks> own_ranks)
      : device(shared.with_own_account()), ranks(std::move(own_ranks)) {}

  Device device;
  std::shared_ptr<Ranks> ranks;
  SharedPattern pattern;                                     // of the last matrix's diagonal block
  std::pair<PetscObjectId, PetscObjectState> nonzero_state;  // of that block, with its id
  Couplings couplings;                                       // for a preconditioner that spans the ranks
  ZeroRows zero_rows;
  std::unique_ptr<Preconditioner> preconditioner;
  Refresher refresher;
  Workspace workspace;
  std::int64_t applications = 0;
  bool is_steered = false;             // by a solve that is under way
  std::optional<std::string> failure;  // the same on all ranks
  // Kept from a set-up to the PC's first use, since only that shows whether the solve is resident.
  std::optional<UploadedMatrix> uploaded;
  // While solves are resident. By the PC that they are for: this one, or an outer one.
  std::map<PetscObjectId, KeptForSolves> kept_for_solves;
  std::shared_ptr<VectorPool> vectors;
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
  Owned<Vec, VecDestroy> weights;
  std::unique_ptr<Setup> setup;
  std::optional<PetscErrorText> held_error;  // see held_errors.hpp; there may then be no set-up
  LastSolve last_solve;
  // Of the KSP that used the PC last.
  bool solver_tests_true_residual = false, solver_met_its_tolerance = false;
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

inline Usage usage_of(const Context &context) {
  return {context.options.choices.usage.expected_solves, context.setup->applications,
          context.solver_tests_true_residual};
}

// For the PC's next set-up. The KSP's norm must have been settled, as it is from the start of KSPSetUp on.
inline void note_norm(Context &context, KSP ksp) {
  KSPNormType norm = KSP_NORM_DEFAULT;
  check(KSPGetNormType(ksp, &norm));
  context.solver_tests_true_residual = norm == KSP_NORM_UNPRECONDITIONED;
}

// What the next set-up will use. The getters and the view report these.
inline Parameters parameters_in_force(PC pc) {
  return context_of(pc).method.parameters_for(context_of(pc).options.choices, matrix_kind(pc));
}

}  // namespace gpupc
