// Private members that are read here: a PC's setupcalled and matstate, which have no getters.
#include "petsc/pc/solver_tree.hpp"

#include <algorithm>

#include "petsc/collectives.hpp"
#include "petsc/pc/context.hpp"
#include "petsc/pc/presolve.hpp"
#include "petsc/resident/callbacks.hpp"

namespace gpupc {
namespace {

// Recent releases keep the state in a struct.
template <class MatrixState>
auto object_state(const MatrixState &recorded) -> decltype(recorded.state) {
  return recorded.state;
}
[[maybe_unused]] PetscObjectState object_state(PetscObjectState recorded) { return recorded; }

bool options_name_ours(PC pc) {
  char *all = nullptr;
  check(PetscOptionsGetAll(as_object(pc)->options, &all));
  const std::string text = all;
  check(PetscFree(all));
  const auto is_a_value = [&](const Method &method) {
    const std::string name = method.name;
    return text.find(" " + name) != std::string::npos || text.find("," + name) != std::string::npos;
  };
  return std::any_of(all_methods().begin(), all_methods().end(), is_a_value);
}

bool parts_hold_ours(PC pc) {
  const std::vector<Solver> parts = parts_of(pc);
  return std::any_of(parts.begin(), parts.end(), [&](const Solver &part) { return part_holds_ours(pc, part); });
}

// The blocks of bjacobi and asm may differ between ranks, which must then talk. So that a solver without our types
// does not pay for that in every solve, the PC remembers the matrix for which the answer was no. That is by its
// address, which later PCs take over, so that the map does not grow with every PC that a program makes.
using Stamp = std::tuple<PetscObjectId, PetscObjectId, PetscObjectState>;
std::map<PC, Stamp> &without_ours() {
  static std::map<PC, Stamp> known;
  return known;
}

Stamp stamp_of(PC pc) { return {id_of(pc), id_of(pc->pmat), state_of(pc->pmat)}; }

bool blocks_hold_ours(PC pc) {
  if (is_known_to_lack_ours(pc)) return false;
  if (on_any_rank(comm_of(pc), parts_hold_ours(pc))) return true;
  without_ours()[pc] = stamp_of(pc);
  return false;
}

bool may_call_the_user(Mat matrix) {
  if (!matrix) return false;
  if (has_null_space_function(matrix)) return true;
  if (!is_schur_complement(matrix)) return why_not_resident(matrix, "the matrix").has_value();
  return why_complement_is_not_resident(matrix, Transpose::no) ||
         gpupc::may_call_the_user(solver_of(solver_inside(matrix)));
}

}  // namespace

bool may_call_the_user_beside_its_pc(const Solver &solver) {
  return (solver.ksp && has_users_callback(solver.ksp)) || has_users_presolve(solver.pc) ||
         may_call_the_user(solver.pc->mat);
}

// Only those types are trusted that are common beside ours and have no callbacks. No type yet means PETSc's default.
bool may_call_the_user(const Solver &solver) {
  static const std::set<std::string> self_contained{"",    PCNONE, PCJACOBI, PCPBJACOBI, PCVPBJACOBI, PCSOR,
                                                    PCILU, PCICC,  PCLU,     PCCHOLESKY, PCSVD};
  PC pc = solver.pc;
  if (may_call_the_user_beside_its_pc(solver)) return true;
  if (find_context(pc) || self_contained.count(type_of(pc)) > 0) return false;
  if (!pc->setupcalled) return true;
  if (type_of(pc) != PCREDUNDANT) return !is_outer(pc) || parts_may_call_the_user(pc);
  KSP inner = nullptr;
  check(PCRedundantGetKSP(pc, &inner));
  return may_call_the_user(solver_of(inner));
}

bool lags_behind_matrix(PC pc) { return object_state(pc->matstate) != state_of(pc->pmat); }

std::vector<Solver> parts_of(PC pc) {
  return is_outer(pc) && pc->setupcalled ? outer_type_of(pc)->parts(pc) : std::vector<Solver>();
}

bool parts_may_call_the_user(PC pc) {
  const auto any_may = [](const auto &all) {
    return std::any_of(all.begin(), all.end(), [](const auto &one) { return may_call_the_user(one); });
  };
  return any_may(parts_of(pc)) ||
         (has_trait(pc, OuterType::levels) &&
          (!has_stock_residuals(pc) || any_may(outer_type_of(pc)->matrices(pc, Transpose::no))));
}

void set_up_part(PC outer, const Solver &part) {
  pass_on_reuse(outer, part.pc);
  if (part.ksp) check(KSPSetUp(part.ksp));
  check(PCSetUp(part.pc));
}

bool has_blocks_on_ranks(PC pc) { return size_of(comm_of(pc)) > 1 && has_trait(pc, OuterType::parts_differ_by_rank); }

bool is_known_to_lack_ours(PC pc) {
  const auto known = without_ours().find(pc);
  return known != without_ours().end() && known->second == stamp_of(pc);
}

bool holds_ours(PC pc) {
  if (find_context(pc)) return true;
  if (!is_outer(pc) || !pc->setupcalled) return false;
  return has_blocks_on_ranks(pc) ? blocks_hold_ours(pc) : parts_hold_ours(pc);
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
    for (PC inner : ours_inside(part.pc)) {
      // The solver inside a Schur complement may hold that of the first field.
      if (std::find(all.begin(), all.end(), inner) == all.end()) all.push_back(inner);
    }
  }
  return all;
}

}  // namespace gpupc
