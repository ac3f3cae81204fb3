#include "petsc/pc/residency.hpp"

#include <algorithm>

#include "petsc/collectives.hpp"
#include "petsc/pc/joint_blocks.hpp"
#include "petsc/pc/setup.hpp"
#include "petsc/resident/callbacks.hpp"
#include "petsc/resident/field_split.hpp"
#include "petsc/resident/krylov.hpp"
#include "petsc/resident/stock_code.hpp"

namespace gpupc {
namespace {

Obstacle first_on_any_rank(PC pc, const Obstacle &own) {
  const std::optional<Message> first =
      mpi_ranks(comm_of(pc))->first_message(own ? std::optional(Message{*own}) : std::nullopt);
  return first ? Obstacle(first->text) : std::nullopt;
}

Obstacle why_ours_is_not_resident(PC pc, const std::optional<SharedDevice> &device) {
  const Context &context = context_of(pc);
  if (!context.options.resident) return concat("-pc_", context.method.name, "_resident is false");
  if (!ready(pc)) return "the set-up failed";
  if (device && *device != context.setup->device) {
    const bool groups_differ = !device->group().shares_as(context.setup->group());
    return groups_differ ? "the solvers' ranks form different groups" : "the solvers are on different devices";
  }
  return std::nullopt;
}

// The Schur complements of the splits around a solver. The solver inside any other would have no place in the plan.
using Complements = std::set<Mat>;

Obstacle why_product_is_not_resident(Mat matrix, const std::string &role, Transpose transpose,
                                     const Complements &known) {
  return known.count(matrix) > 0 ? why_complement_is_not_resident(matrix, transpose)
                                 : why_not_resident(matrix, role, transpose);
}

Obstacle why_outer_is_not_resident(PC pc, Transpose transpose, const Complements &complements) {
  const OuterType &type = *outer_type_of(pc);
  if (Obstacle obstacle = type.obstacle(pc, transpose)) return obstacle;
  const std::string role = "the " + type_of(pc) + " matrix";
  for (Mat matrix : type.matrices(pc, transpose)) {
    if (Obstacle obstacle = why_product_is_not_resident(matrix, role, transpose, complements)) return obstacle;
  }
  return std::nullopt;
}

Obstacle why_ksp_is_not_resident(const Solver &solver, Transpose transpose, const Complements &complements) {
  if (Obstacle obstacle = why_method_is_not_resident(solver.ksp)) return obstacle;
  PCSide side = PC_LEFT;
  check(KSPGetPCSide(solver.ksp, &side));
  if (side == PC_SYMMETRIC && is_outer(solver.pc)) return type_of(solver.pc) + " is applied in symmetric halves";
  Mat matrix = solver.pc->mat;
  if (has_null_space_function(matrix)) return "the null space has its own function";
  if (is_preonly(solver.ksp)) return std::nullopt;
  if (Obstacle obstacle = why_product_is_not_resident(matrix, "the operator", transpose, complements)) return obstacle;
  if (layouts_of(matrix).rows->n != layouts_of(matrix).columns->n) return "the operator is not square";
  return std::nullopt;
}

// What only the outermost solve depends on.
Obstacle why_call_is_not_resident(const Solver &solver, Vec b, Vec x) {
  if (petsc_is_static()) return "PETSc is linked statically, so that its operations cannot be told from the program's";
  // One application would not repay the trouble.
  if (is_preonly(solver.ksp) && !is_outer(solver.pc)) return "the KSP's type is " + type_of(solver.ksp);
  if (!b || !x) return "the KSP has no vectors";
  for (Vec vector : {b, x}) {
    if (Obstacle obstacle = why_not_resident(vector)) return obstacle;
  }
  for (const PetscInt size : {b->map->n, x->map->n, layouts_of(solver.pc->mat).rows->n}) {
    if (size != layouts_of(solver.pc->pmat).rows->n) return "the vectors' layout is not the matrix's";
  }
  return std::nullopt;
}

class ResidencyAnalysis {
 public:
  explicit ResidencyAnalysis(Transpose transpose) : transpose_(transpose) {
    if (const ResidentScope *enclosing = ResidentScope::innermost()) device_ = enclosing->device();
  }

  // The solver must be set up.
  Residency analyse(const Solver &solver, Obstacle obstacle = {}) {
    PC pc = solver.pc;
    if (find_context(pc)) {
      if (Obstacle own = why_ours_is_not_resident(pc, device_)) obstacle = own;
    }
    if (!obstacle && solver.ksp) obstacle = why_ksp_is_not_resident(solver, transpose_, complements_);
    if (!obstacle && is_outer(pc)) obstacle = why_outer_is_not_resident(pc, transpose_, complements_);
    Residency result{solver, first_on_any_rank(pc, obstacle), {}};
    if (result.obstacle) return result;
    if (is_outer(pc)) analyse_parts(result);
    if (find_context(pc)) {
      result.first_of_ours = pc;
      device_ = context_of(pc).setup->device;
    }
    return result;
  }

 private:
  // An outer type runs on the device only if one of our types does inside it, on every rank.
  void analyse_parts(Residency &outer) {
    PC pc = outer.solver.pc;
    const JointBlocks joint(pc);
    if (joint.block()) leave_lost_device(joint.block());
    if (Mat complement = complement_of_split(pc)) complements_.insert(complement);
    Obstacle of_ours;
    for (const Solver &part : parts_of(pc)) {
      const bool has_ours = part_holds_ours(pc, part);
      const bool may_be_resident = has_ours || is_pointwise(part.pc);
      // A composite would set its parts up in the midst of its own code, and their set-ups may call the user's.
      if (may_be_resident || !part.ksp) set_up_part(pc, part);
      if (!may_be_resident) {
        outer.parts.push_back({part, "its PC is " + type_of(part.pc), {}});
        continue;
      }
      const Residency &inner = outer.parts.emplace_back(analyse(part));
      if (!outer.first_of_ours) outer.first_of_ours = inner.first_of_ours;
      if (has_ours && !of_ours) of_ours = inner.obstacle;
    }
    const Obstacle own = of_ours.value_or("some blocks of " + type_of(pc) + " have other types");
    outer.obstacle = first_on_any_rank(pc, outer.first_of_ours ? std::nullopt : own);
    if (outer.obstacle) outer = {outer.solver, outer.obstacle, {}};
  }

  Transpose transpose_;
  std::optional<SharedDevice> device_;
  Complements complements_;
};

bool has_inner_callback(const Residency &outer) {
  return std::any_of(outer.parts.begin(), outer.parts.end(), [](const Residency &part) {
    return may_call_the_user_beside_its_pc(part.solver) || has_inner_callback(part);
  });
}

// A group's ranks must all call the program's code at once, and have no vector only on the device while it runs.
Obstacle why_group_is_not_resident(const Residency &residency) {
  const Solver &solver = residency.solver;
  const std::shared_ptr<Ranks> ranks = mpi_ranks(comm_of(solver.pc));
  if (ranks->any(has_inner_callback(residency))) return "ranks share the device, and an inner solver calls the program";
  for (const auto has_callback : {has_users_monitor, has_users_convergence_test, has_users_modify_pc}) {
    const double count = ranks->sum(has_callback(solver.ksp));
    if (count > 0 && count < ranks->count()) return "ranks share the device, and only some have a callback";
  }
  return std::nullopt;
}

// The parts of a solve on the device that run on the host all the same.
struct HostParts {
  bool coarsest_level = false;
  std::optional<std::string> first_other;

  void collect(const Residency &outer) {
    for (const Residency &part : outer.parts) {
      if (!part.obstacle) {
        collect(part);
      } else if (has_trait(outer.solver.pc, OuterType::levels) && &part == &outer.parts.front()) {
        coarsest_level = true;
      } else if (!first_other) {
        first_other = concat("the solver with the prefix '", prefix_of(part.solver.pc), "', because ", *part.obstacle);
      }
    }
  }
};

}  // namespace

bool is_pointwise(PC pc) { return type_of(pc) == PCJACOBI || type_of(pc) == PCNONE; }

Residency analyse_residency(KSP ksp, Vec b, Vec x) {
  const Solver solver{ksp, pc_of(ksp)};
  Obstacle obstacle = why_method_is_not_resident(ksp);
  if (!obstacle) obstacle = why_call_is_not_resident(solver, b, x);
  Residency residency = ResidencyAnalysis(transpose_of(ksp)).analyse(solver, obstacle);
  if (residency.obstacle || !context_of(residency.first_of_ours).setup->group().ranks_share()) return residency;
  obstacle = why_group_is_not_resident(residency);
  return obstacle ? Residency{solver, obstacle, {}} : residency;
}

std::string describe_path(const Residency &residency) {
  if (residency.obstacle) return "copying vectors, because " + *residency.obstacle;
  if (residency.parts.empty()) return resident_path;
  HostParts on_host;
  on_host.collect(residency);
  PC pc = residency.solver.pc;
  if (const Obstacle other = first_on_any_rank(pc, on_host.first_other)) {
    return "partly on the device, and copying vectors for " + *other;
  }
  const bool coarsest_level = on_any_rank(comm_of(pc), on_host.coarsest_level);
  return concat(resident_path, coarsest_level ? ", except on the coarsest level" : "");
}

}  // namespace gpupc
