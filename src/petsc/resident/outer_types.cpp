// Private members that are read here: a PC's matrices, and multigrid's levels, whose getters make a second smoother or
// fail for what is not there.
#include "petsc/resident/outer_types.hpp"

#include <petsc/private/pcmgimpl.h>

#include <algorithm>

#include "petsc/resident/block_solves.hpp"
#include "petsc/resident/field_split.hpp"
#include "petsc/resident/hidden_members.hpp"
#include "petsc/resident/stock_code.hpp"
#include "precond/failure.hpp"

namespace gpupc {
namespace {

using Trait = OuterType::Trait;

std::vector<Mat> no_matrices(PC, Transpose) { return {}; }
std::vector<Vec> no_vectors(PC) { return {}; }
Obstacle no_obstacle(PC, Transpose) { return std::nullopt; }
bool always(PC) { return true; }

template <class StandIn>
std::shared_ptr<Subdomains> make() {
  return std::make_shared<StandIn>();
}

// Several blocks on a rank are copies, which change only with the outer PC.
bool has_one_block(PC pc) { return solvers_of_blocks(pc).size() == 1; }

std::vector<Solver> composite_parts(PC pc) {
  PetscInt count = 0;
  check(PCCompositeGetNumberPC(pc, &count));
  std::vector<Solver> parts(count);
  for (PetscInt k = 0; k < count; ++k) check(PCCompositeGetPC(pc, k, &parts[k].pc));
  return parts;
}

std::vector<Mat> composite_matrices(PC pc, Transpose) {
  PCCompositeType combination = PC_COMPOSITE_ADDITIVE;
  check(PCCompositeGetType(pc, &combination));
  if (combination == PC_COMPOSITE_ADDITIVE || combination == PC_COMPOSITE_SPECIAL) return {};
  PetscBool uses_amat = PETSC_FALSE;
  check(PCGetUseAmat(pc, &uses_amat));
  return {uses_amat ? pc->mat : pc->pmat};
}

// From the coarsest to the finest.
std::vector<PC_MG_Levels *> levels_of(PC multigrid) {
  const auto &data = *static_cast<PC_MG *>(multigrid->data);
  return data.levels ? std::vector(data.levels, data.levels + data.levels[0]->levels) : std::vector<PC_MG_Levels *>();
}

std::vector<Solver> level_solvers(PC multigrid) {
  std::vector<Solver> parts;
  for (const PC_MG_Levels *level : levels_of(multigrid)) {
    parts.push_back(solver_of(level->smoothd));
    if (level->smoothu && level->smoothu != level->smoothd) parts.push_back(solver_of(level->smoothu));
  }
  return parts;
}

std::vector<Mat> level_matrices(PC multigrid, Transpose) {
  std::vector<Mat> matrices;
  for (const PC_MG_Levels *level : levels_of(multigrid)) {
    if (level->level == 0) continue;
    Mat for_residual = level->A;  // the first application sets it
    if (!for_residual) check(KSPGetOperators(level->smoothu, &for_residual, nullptr));
    for (Mat matrix : {for_residual, level->interpolate, level->restrct}) {
      if (matrix) matrices.push_back(matrix);
    }
  }
  return matrices;
}

std::vector<Vec> level_vectors(PC multigrid) {
  std::vector<Vec> vectors;
  for (const PC_MG_Levels *level : levels_of(multigrid)) {
    // The finest level's b and x are those of the last application.
    if (level->level + 1 < level->levels) vectors.insert(vectors.end(), {level->b, level->x});
    vectors.push_back(level->r);
  }
  return vectors;
}

Obstacle multigrid_obstacle(PC multigrid, Transpose) {
  return has_stock_residuals(multigrid) ? Obstacle() : "multigrid has a residual function of its own";
}

std::vector<Solver> inner_solver(PC pc) {
  KSP inner = nullptr;
  check(PCKSPGetKSP(pc, &inner));
  return {solver_of(inner)};
}

std::vector<Solver> commutator_solvers(PC pc) {
  std::vector<Solver> parts;
  if (const CommutatorMembers *members = members_of_commutator(pc)) {
    for (KSP solver : members->solvers) {
      if (solver) parts.push_back(solver_of(solver));
    }
  }
  return parts;
}

std::vector<Mat> commutator_matrices(PC pc, Transpose) {
  Mat a = nullptr, b = nullptr, c = nullptr;
  check(MatSchurComplementGetSubMatrices(pc->mat, &a, nullptr, &b, &c, nullptr));
  return {a, b, c};
}

std::vector<Vec> commutator_vectors(PC pc) {
  const auto &vectors = members_of_commutator(pc)->vectors;
  return {std::begin(vectors), std::end(vectors)};
}

Obstacle commutator_obstacle(PC pc, Transpose) {
  return members_of_commutator(pc) ? Obstacle() : "this release of PETSc has changed lsc's private members";
}

}  // namespace

const std::array<OuterType, 9> outer_types{{
    {PCBJACOBI, Trait::parts_differ_by_rank, solvers_of_blocks, why_blocks_are_not_resident, no_matrices, no_vectors,
     make<BlockSolves>, has_one_block},
    {PCASM, Trait::parts_differ_by_rank, solvers_of_blocks, why_blocks_are_not_resident, no_matrices, no_vectors,
     make<BlockSolves>},
    {PCFIELDSPLIT, 0, solvers_of_split, why_split_is_not_resident, couplings_of_split, no_vectors, make<FieldSplit>},
    {PCLSC, 0, commutator_solvers, commutator_obstacle, commutator_matrices, commutator_vectors},
    {PCCOMPOSITE, Trait::makes_vectors, composite_parts, no_obstacle, composite_matrices, no_vectors,
     /*stand_in=*/nullptr, always},
    {PCMG, Trait::levels, level_solvers, multigrid_obstacle, level_matrices, level_vectors},
    {PCGAMG, Trait::levels, level_solvers, multigrid_obstacle, level_matrices, level_vectors},
    {PCHMG, Trait::levels, level_solvers, multigrid_obstacle, level_matrices, level_vectors},
    {PCKSP, 0, inner_solver, no_obstacle, no_matrices, no_vectors},
}};

Solver solver_of(KSP ksp) { return {ksp, pc_of(ksp)}; }

std::vector<Solver> solvers_of(const KSP *solvers, PetscInt count) {
  std::vector<Solver> parts(count);
  std::transform(solvers, solvers + count, parts.begin(), solver_of);
  return parts;
}

const OuterType *outer_type_of(PC pc) {
  const std::string name = type_of(pc);
  const auto found =
      std::find_if(outer_types.begin(), outer_types.end(), [&](const OuterType &type) { return name == type.name; });
  return found == outer_types.end() ? nullptr : &*found;
}

bool has_trait(PC pc, Trait trait) {
  const OuterType *type = outer_type_of(pc);
  return type && (type->traits & trait) != 0;
}

void pass_on_reuse(PC outer, PC part) {
  if (!outer_type_of(outer)->passes_on_reuse(outer)) return;
  PetscBool reuse = PETSC_FALSE;
  check(PCGetReusePreconditioner(outer, &reuse));
  check(PCSetReusePreconditioner(part, reuse));
}

bool has_stock_residuals(PC multigrid) {
  const std::vector<PC_MG_Levels *> levels = levels_of(multigrid);
  return std::all_of(levels.begin(), levels.end(), [](const PC_MG_Levels *level) {
    return level->residual == PCMGResidualDefault || is_petsc_code(level->residual);
  });
}

}  // namespace gpupc
