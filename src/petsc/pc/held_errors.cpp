// Private members that are used here: a PC's tablevel and its failedreason, which its setter would
// not clear.
#include "petsc/pc/held_errors.hpp"

#include <algorithm>

#include "petsc/mpi_ranks.hpp"
#include "petsc/pc/context.hpp"
#include "petsc/pc/solver_tree.hpp"
#include "petsc/resident/krylov.hpp"

namespace gpupc {
namespace {

// A PC does not know of the solver around it. But PETSc gives each inner one a prefix, and older releases also indent
// its view.
bool is_inner(PC pc) {
  constexpr std::array on_fewer_ranks{"sub_", "redundant_", "telescope_", "pc_bddc_", "pc_hpddm_"};
  const std::string prefix = prefix_of(pc);
  const auto is_in_prefix = [&](const char *part) { return prefix.find(part) != std::string::npos; };
  return (!prefix.empty() && as_object(pc)->tablevel > 0) ||
         std::any_of(on_fewer_ranks.begin(), on_fewer_ranks.end(), is_in_prefix);
}

bool is_inner_on_fewer_ranks(PC pc) { return is_inner(pc) && size_of(comm_of(pc)) < size_of(PETSC_COMM_WORLD); }

// Null if the error must be raised.
PC holder_for(PC pc) {
  const std::vector<PC> ours = is_inner_on_fewer_ranks(pc) ? ours_inside(pc) : std::vector<PC>();
  return ours.empty() ? nullptr : ours.front();
}

void hold(PC holder, const PetscErrorText &error) {
  context_of(holder).held_error = error;
  holder->failedreason = PC_FACTOR_OTHER;
  // There may be no outer PC to raise it.
  check((*PetscErrorPrintf)("%s failed: %s\n", type_of(holder).c_str(), error.text.c_str()));
}

}  // namespace

bool run_or_hold_error(PC pc, const std::function<void()> &body) {
  try {
    body();
    return true;
  } catch (const PetscFailure &) {
    throw;
  } catch (...) {
    PC holder = holder_for(pc);
    if (!holder) throw;
    hold(holder, describe_exception());
    return false;
  }
}

void raise_or_hold(PC pc, const PetscErrorText &error) {
  PC holder = holder_for(pc);
  if (!holder) throw_petsc_error(error.code, error.text);
  hold(holder, error);
}

void forget_failures_inside(PC pc) {
  Context *context = find_context(pc);
  const bool held_error = context && std::exchange(context->held_error, std::nullopt);
  if (held_error) require_setup(pc);
  if (!context || held_error) pc->failedreason = PC_NOERROR;
  for (const Solver &part : parts_of(pc)) {
    if (part.ksp) forget_failed_pc(part.ksp);
    if (is_outer(part.pc) || find_context(part.pc)) forget_failures_inside(part.pc);
  }
}

void raise_held_error(PC pc) {
  if (!is_outer(pc) || is_inner_on_fewer_ranks(pc)) return;
  std::optional<Message> own;
  for (PC inner : ours_inside(pc)) {
    const std::optional<PetscErrorText> &held = context_of(inner).held_error;
    if (held && !own) own = {held->text, static_cast<int>(held->code)};
  }
  const std::optional<Message> first = mpi_ranks(comm_of(pc))->first_message(own);
  if (!first) return;
  forget_failures_inside(pc);
  const bool is_own = own && own->text == first->text;
  throw_petsc_error(static_cast<PetscErrorCode>(first->kind), (is_own ? "" : "On another rank: ") + first->text);
}

}  // namespace gpupc
