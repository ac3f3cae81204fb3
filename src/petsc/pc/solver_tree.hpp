// The solvers inside PETSc's outer types.
#pragma once
#include "petsc/resident/outer_types.hpp"

namespace gpupc {

// Whether its matrix has changed since its last set-up.
bool lags_behind_matrix(PC pc);
// Empty unless the PC is of an outer type and set up. Multigrid's coarsest comes first.
std::vector<Solver> parts_of(PC pc);

// Whether the program's own code may run within an application of the PC, on this rank.
bool parts_may_call_the_user(PC pc);
// Likewise within a solve; and within one, but outside the applications of its PC.
bool may_call_the_user(const Solver &solver);
bool may_call_the_user_beside_its_pc(const Solver &solver);

// Does now what the outer PC's first application would do.
void set_up_part(PC outer, const Solver &part);
// Whether it is bjacobi or asm on several ranks.
bool has_blocks_on_ranks(PC pc);
// Whether holds_ours has said no for such a PC and its present matrix.
bool is_known_to_lack_ours(PC pc);
// Collective. Whether the PC is of one of our types, or has one anywhere inside on any rank.
bool holds_ours(PC pc);
// Likewise. It sets the part up, if only that can tell.
bool part_holds_ours(PC outer, const Solver &part);
// On this rank.
std::vector<PC> ours_inside(PC pc);

}  // namespace gpupc
