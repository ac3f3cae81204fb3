#include "petsc/pc/pc.hpp"

#include "petsc/local_matrix.hpp"
#include "petsc/package.hpp"
#include "petsc/pc/apply.hpp"
#include "petsc/pc/edge_functions.hpp"
#include "petsc/pc/factor_options.hpp"
#include "petsc/pc/grouping.hpp"
#include "petsc/pc/multigrid_options.hpp"
#include "petsc/pc/options.hpp"
#include "petsc/pc/presolve.hpp"
#include "petsc/pc/setup.hpp"
#include "petsc/pc/view.hpp"
#include "petsc/resident/solve.hpp"

namespace gpupc {
namespace {

int living_pcs = 0;

PetscErrorCode reset(PC pc) {
  Context &context = context_of(pc);
  context.setup.reset();
  context.blocks_group.reset();
  context.held_error.reset();
  context.last_solve = {};
  context.near_null_space = {};
  return guarded([&] {
    context.weights.share(nullptr);
    context.edge_data.clear();
    abandon_resident_solve();
  });
}

PetscErrorCode destroy(PC pc) {
  --living_pcs;
  delete static_cast<Context *>(std::exchange(pc->data, nullptr));
  return guarded([&] {
    remove_factor_functions(pc);
    remove_multigrid_functions(pc);
    remove_edge_functions(pc);
    abandon_resident_solve();
  });
}

}  // namespace

Context *find_context(PC pc) {
  if (!pc || as_object(pc)->classid != PC_CLASSID)
    throw_petsc_error(PETSC_ERR_ARG_WRONG, "The first argument is not a PC");
  return pc->ops->destroy == destroy ? &context_of(pc) : nullptr;
}

Stopping stopping_of(KSP ksp) {
  // Such a solver smooths, or estimates eigenvalues for one that does.
  constexpr PetscInt few_iterations = 20;
  KSPNormType norm = KSP_NORM_DEFAULT;
  PCSide side = PC_LEFT;
  PetscInt most_iterations = 0;
  check(KSPGetNormType(ksp, &norm));
  check(KSPGetPCSide(ksp, &side));
  check(KSPGetTolerances(ksp, nullptr, nullptr, nullptr, &most_iterations));
  if (norm == KSP_NORM_UNPRECONDITIONED) return Stopping::true_residual;
  const bool is_other = norm == KSP_NORM_NONE || side == PC_SYMMETRIC || most_iterations <= few_iterations;
  return is_other ? Stopping::other : Stopping::preconditioned_residual;
}

bool our_pcs_exist() { return living_pcs > 0; }

MatrixKind matrix_kind(PC pc) {
  if (!pc->pmat) return {};
  PetscBool known = PETSC_FALSE, spd = PETSC_FALSE;
  check(MatIsSPDKnown(pc->pmat, &known, &spd));
  return {storage_of(pc->pmat) == Storage::sbaij, known && spd};
}

void create(PC pc, const Method &method) {
  initialize_package();
  pc->data = new Context(method);
  ++living_pcs;
  pc->ops->destroy = destroy;
  pc->ops->reset = reset;
  pc->ops->setup = [](PC self) { return guarded([&] { set_up(self); }, "PCSetUp_GPU"); };
  pc->ops->setfromoptions = [](PC self, OptionItems items) {
    const auto read_all = [&] {
      read_factor_options(self, items);
      read_multigrid_options(self, items);
      read_own_options(self, items);
      prepare_device(self);
    };
    return guarded(read_all, "PCSetFromOptions_GPU");
  };
  pc->ops->view = [](PC self, PetscViewer viewer) { return guarded([&] { view(self, viewer); }, "PCView_GPU"); };
  install_presolve(pc);
  install_applications(*pc->ops);
  compose_factor_functions(pc);
  compose_multigrid_functions(pc);
  compose_edge_functions(pc);
}

}  // namespace gpupc
