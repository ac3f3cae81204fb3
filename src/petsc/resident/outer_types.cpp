// Private members that are read here: a PC's matrices, and multigrid's levels, whose getters make a second smoother or
// fail for what is not there.
#include "petsc/resident/outer_types.hpp"

#include <petsc/private/pcmgimpl.h>

#include <algorithm>

#include "petsc/resident/stock_code.hpp"

namespace gpupc {
namespace {

using Obstacle = std::optional<std::string>;
using Trait = OuterType::Trait;

std::vector<Mat> no_matrices(PC, Transpose) { return {}; }
Obstacle no_obstacle(PC) { return std::nullopt; }

std::vector<Solver> solvers_of(const KSP *solvers, PetscInt count) {
  std::vector<Solver> parts(count);
  std::transform(solvers, solvers + count, parts.begin(), solver_of);
  return parts;
}

template <auto get_solvers>
std::vector<Solver> blocks(PC pc) {
  PetscInt count = 0;
  KSP *solvers = nullptr;
  check(get_solvers(pc, &count, nullptr, &solvers));
  return solvers_of(solvers, count);
}

Obstacle unless_one_block_a_rank(PC pc) {
  const std::vector<Solver> parts = outer_type_of(pc)->parts(pc);
  if (parts.size() == 1 && layouts_of(parts[0].pc->pmat).rows->size == 1) return std::nullopt;
  return type_of(pc) + " does not have one block a rank";
}

Obstacle asm_obstacle(PC pc) {
  if (Obstacle obstacle = unless_one_block_a_rank(pc)) return obstacle;
  PCASMType type = PC_ASM_BASIC;
  check(PCASMGetType(pc, &type));
  if (type > PC_ASM_BASIC) return concat("asm's type is ", PCASMTypes[type]);
  IS *inner_parts = nullptr;
  check(PCASMGetLocalSubdomains(pc, nullptr, nullptr, &inner_parts));
  if (inner_parts) return "asm's subdomains come with inner parts";
  return std::nullopt;
}

IS asm_indices(PC pc, std::size_t part) {
  IS *all = nullptr;
  check(PCASMGetLocalSubdomains(pc, nullptr, &all, nullptr));
  return all[part];
}

std::vector<Solver> splits(PC pc) {
  PetscInt count = 0;
  KSP *solvers = nullptr;
  check(PCFieldSplitGetSubKSP(pc, &count, &solvers));
  std::vector<Solver> parts = solvers_of(solvers, count);
  check(PetscFree(solvers));
  return parts;
}

// The one whose residual is taken between the parts.
std::vector<Mat> fieldsplit_matrices(PC pc, Transpose transpose) {
  if (combination_of(pc) == PC_COMPOSITE_ADDITIVE) return {};
  PetscBool uses_amat = PETSC_FALSE;
  check(PCFieldSplitGetOffDiagUseAmat(pc, &uses_amat));
  return {uses_amat || transpose == Transpose::yes ? pc->mat : pc->pmat};
}

Obstacle fieldsplit_obstacle(PC pc) {
  const PCCompositeType combination = combination_of(pc);
  if (combination <= PC_COMPOSITE_SYMMETRIC_MULTIPLICATIVE) return std::nullopt;
  return combination == PC_COMPOSITE_SCHUR ? "fieldsplit's type is schur" : "fieldsplit's type is gkb";
}

IS fieldsplit_indices(PC pc, std::size_t part) {
  IS indices = nullptr;
  check(PCFieldSplitGetISByIndex(pc, static_cast<PetscInt>(part), &indices));
  return indices;
}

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

Obstacle multigrid_obstacle(PC multigrid) {
  return has_stock_residuals(multigrid) ? Obstacle() : "multigrid has a residual function of its own";
}

std::vector<Solver> inner_solver(PC pc) {
  KSP inner = nullptr;
  check(PCKSPGetKSP(pc, &inner));
  return {solver_of(inner)};
}

}  // namespace

const std::array<OuterType, 7> outer_types{{
    {PCBJACOBI, Trait::subdomains | Trait::parts_differ_by_rank | Trait::passes_on_reuse, blocks<PCBJacobiGetSubKSP>,
     no_matrices, unless_one_block_a_rank},
    {PCASM, Trait::subdomains | Trait::parts_differ_by_rank, blocks<PCASMGetSubKSP>, no_matrices, asm_obstacle,
     asm_indices},
    {PCFIELDSPLIT, Trait::subdomains, splits, fieldsplit_matrices, fieldsplit_obstacle, fieldsplit_indices},
    {PCCOMPOSITE, Trait::passes_on_reuse | Trait::makes_vectors, composite_parts, composite_matrices, no_obstacle},
    {PCMG, Trait::levels, level_solvers, level_matrices, multigrid_obstacle},
    {PCGAMG, Trait::levels, level_solvers, level_matrices, multigrid_obstacle},
    {PCKSP, 0, inner_solver, no_matrices, no_obstacle},
}};

Solver solver_of(KSP ksp) { return {ksp, pc_of(ksp)}; }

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

PCCompositeType combination_of(PC pc) {
  PCCompositeType type = PC_COMPOSITE_ADDITIVE;
  if (type_of(pc) == PCFIELDSPLIT) check(PCFieldSplitGetType(pc, &type));
  return type;
}

std::vector<Vec> level_vectors(PC multigrid) {
  std::vector<Vec> vectors;
  for (const PC_MG_Levels *level : levels_of(multigrid)) {
    // The finest level's b and x are those of the last application.
    if (level->level + 1 < level->levels) vectors.insert(vectors.end(), {level->b, level->x});
    vectors.push_back(level->r);
  }
  vectors.erase(std::remove(vectors.begin(), vectors.end(), nullptr), vectors.end());
  return vectors;
}

bool has_stock_residuals(PC multigrid) {
  const std::vector<PC_MG_Levels *> levels = levels_of(multigrid);
  return std::all_of(levels.begin(), levels.end(), [](const PC_MG_Levels *level) {
    return level->residual == PCMGResidualDefault || is_petsc_code(level->residual);
  });
}

}  // namespace gpupc
