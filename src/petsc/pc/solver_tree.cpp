// Private members that are read here: a PC's setupcalled and matstate, which have no getters, and multigrid's levels,
// whose getters make a second smoother or fail for what is not there.
#include "petsc/pc/solver_tree.hpp"

#include <petsc/private/pcmgimpl.h>

#include <algorithm>

#include "petsc/collectives.hpp"
#include "petsc/pc/context.hpp"
#include "petsc/pc/presolve.hpp"
#include "petsc/resident/callbacks.hpp"
#include "petsc/resident/stock_code.hpp"

namespace gpupc {
namespace {

// From the coarsest to the finest.
std::vector<PC_MG_Levels *> levels_of(PC multigrid) {
  const auto &data = *static_cast<PC_MG *>(multigrid->data);
  return data.levels ? std::vector(data.levels, data.levels + data.levels[0]->levels) : std::vector<PC_MG_Levels *>();
}

// Recent releases keep the state in a struct.
template <class MatrixState>
auto object_state(const MatrixState &recorded) -> decltype(recorded.state) {
  return recorded.state;
}
[[maybe_unused]] PetscObjectState object_state(PetscObjectState recorded) { return recorded; }

Solver solver_of(KSP ksp) { return {ksp, pc_of(ksp)}; }

std::vector<Solver> composite_parts(PC pc) {
  PetscInt count = 0;
  check(PCCompositeGetNumberPC(pc, &count));
  std::vector<Solver> parts(count);
  for (PetscInt k = 0; k < count; ++k) check(PCCompositeGetPC(pc, k, &parts[k].pc));
  return parts;
}

bool options_name_ours(PC pc) {
  char *all = nullptr;
  check(PetscOptionsGetAll(as_object(pc)->options, &all));
  const std::string text = all;
  check(PetscFree(all));
  const auto is_a_value = [&](const std::string &name) {
    return text.find(" " + name) != std::string::npos || text.find("," + name) != std::string::npos;
  };
  return std::any_of(method_names.begin(), method_names.end(), is_a_value);
}

bool parts_hold_ours(PC pc) {
  const std::vector<Solver> parts = parts_of(pc);
  return std::any_of(parts.begin(), parts.end(), [&](const Solver &part) { return part_holds_ours(pc, part); });
}

// The blocks of bjacobi and asm may differ between ranks, which must then talk. So that a solver without our types
// does not pay for that in every solve, the PC remembers the matrix for which the answer was no.
bool blocks_hold_ours(PC pc) {
  // By address, which later PCs take over, so that it does not grow with every PC that a program makes.
  static std::map<PC, std::tuple<PetscObjectId, PetscObjectId, PetscObjectState>> without_ours;
  const std::tuple now{id_of(pc), id_of(pc->pmat), state_of(pc->pmat)};
  if (const auto known = without_ours.find(pc); known != without_ours.end() && known->second == now) return false;
  if (on_any_rank(comm_of(pc), parts_hold_ours(pc))) return true;
  without_ours[pc] = now;
  return false;
}

bool may_call_the_user(Mat matrix) {
  return matrix && (why_not_resident(matrix, "the matrix") || has_null_space_function(matrix));
}

// Only those types are trusted that are common beside ours and have no callbacks. No type yet means PETSc's default.
bool may_call_the_user(const Solver &solver) {
  static const std::set<std::string> self_contained{"",    PCNONE, PCJACOBI, PCPBJACOBI, PCVPBJACOBI, PCSOR,
                                                    PCILU, PCICC,  PCLU,     PCCHOLESKY, PCSVD};
  PC pc = solver.pc;
  if ((solver.ksp && has_users_callback(solver.ksp)) || has_users_presolve(pc) || may_call_the_user(pc->mat)) {
    return true;
  }
  if (find_context(pc) || self_contained.count(type_of(pc)) > 0) return false;
  if (!pc->setupcalled) return true;
  if (type_of(pc) != PCREDUNDANT) return !is_outer(pc) || parts_may_call_the_user(pc);
  KSP inner = nullptr;
  check(PCRedundantGetKSP(pc, &inner));
  return may_call_the_user(solver_of(inner));
}

}  // namespace

bool is_outer(PC pc) { return std::count(outer_types.begin(), outer_types.end(), type_of(pc)) > 0; }

bool is_multigrid(PC pc) { return type_of(pc) == PCMG || type_of(pc) == PCGAMG; }

bool lags_behind_matrix(PC pc) { return object_state(pc->matstate) != state_of(pc->pmat); }

std::vector<Solver> parts_of(PC pc) {
  std::vector<Solver> parts;
  if (!pc->setupcalled) return parts;
  if (type_of(pc) == PCCOMPOSITE) return composite_parts(pc);
  if (type_of(pc) == PCKSP) {
    KSP inner = nullptr;
    check(PCKSPGetKSP(pc, &inner));
    parts.push_back(solver_of(inner));
  } else if (has_subdomains(pc)) {
    for (KSP ksp : subdomain_solvers(pc)) parts.push_back(solver_of(ksp));
  } else if (is_multigrid(pc)) {
    for (const PC_MG_Levels *level : levels_of(pc)) {
      parts.push_back(solver_of(level->smoothd));
      if (level->smoothu && level->smoothu != level->smoothd) parts.push_back(solver_of(level->smoothu));
    }
  }
  return parts;
}

std::vector<Mat> level_matrices(PC multigrid) {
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
  vectors.erase(std::remove(vectors.begin(), vectors.end(), nullptr), vectors.end());
  return vectors;
}

bool has_stock_residuals(PC multigrid) {
  const std::vector<PC_MG_Levels *> levels = levels_of(multigrid);
  return std::all_of(levels.begin(), levels.end(), [](const PC_MG_Levels *level) {
    return level->residual == PCMGResidualDefault || is_petsc_code(level->residual);
  });
}

bool parts_may_call_the_user(PC pc) {
  const auto any_may = [](const auto &all) {
    return std::any_of(all.begin(), all.end(), [](const auto &one) { return may_call_the_user(one); });
  };
  return any_may(parts_of(pc)) || (is_multigrid(pc) && (!has_stock_residuals(pc) || any_may(level_matrices(pc))));
}

void set_up_part(PC outer, const Solver &part) {
  if (type_of(outer) == PCBJACOBI || type_of(outer) == PCCOMPOSITE) pass_on_reuse(outer, part.pc);
  if (part.ksp) check(KSPSetUp(part.ksp));
  check(PCSetUp(part.pc));
}

bool holds_ours(PC pc) {
  if (find_context(pc)) return true;
  if (!is_outer(pc) || !pc->setupcalled) return false;
  const bool ranks_may_differ = size_of(comm_of(pc)) > 1 && (type_of(pc) == PCBJACOBI || type_of(pc) == PCASM);
  return ranks_may_differ ? blocks_hold_ours(pc) : parts_hold_ours(pc);
}

// An outer type makes its inner solvers only when it is set up, which PETSc may put off to the first application.
bool part_holds_ours(PC outer, const Solver &part) {
  const bool is_unknown = is_outer(part.pc) && !part.pc->setupcalled;
  if (is_unknown && on_any_rank(comm_of(part.pc), our_pcs_exist() || options_name_ours(part.pc))) {
    set_up_part(outer, part);
  }
  return holds_ours(part.pc);
}

std::vector<PC> ours_inside(PC pc) {
  if (find_context(pc)) return {pc};
  std::vector<PC> all;
  for (const Solver &part : parts_of(pc)) {
    const std::vector<PC> own = ours_inside(part.pc);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

}  // namespace gpupc
