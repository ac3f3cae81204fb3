#include "petsc/pc/residency.hpp"

#include "petsc/collectives.hpp"
#include "petsc/pc/setup.hpp"
#include "petsc/resident/krylov.hpp"
#include "petsc/resident/stock_code.hpp"

namespace gpupc {
namespace {

using Obstacle = std::optional<std::string>;

Obstacle first_on_any_rank(PC pc, const Obstacle &own) {
  const std::optional<Message> first =
      mpi_ranks(comm_of(pc))->first_message(own ? std::optional(Message{*own}) : std::nullopt);
  return first ? Obstacle(first->text) : std::nullopt;
}

Obstacle why_ours_is_not_resident(PC pc, const std::optional<Device> &device) {
  const Context &context = context_of(pc);
  if (!context.options.resident) return concat("-pc_", context.method.name, "_resident is false");
  if (!ready(pc)) return "the set-up failed";
  if (device && !(*device == context.setup->device)) return "the solvers are on different devices";
  return std::nullopt;
}

// For its residuals, fieldsplit copies rows of the matrix when it is set up, and the device has only the present
// values. It uses a nest's blocks as they are, and for a transposed solve the matrix itself.
bool couples_by_old_values(PC pc, Mat coupling, Transpose transpose) {
  return has_trait(pc, OuterType::subdomains) && transpose == Transpose::no && type_of(coupling) != MATNEST &&
         lags_behind_matrix(pc);
}

Obstacle why_outer_is_not_resident(PC pc, Transpose transpose) {
  const OuterType &type = *outer_type_of(pc);
  if (Obstacle obstacle = type.obstacle(pc)) return obstacle;
  for (Mat matrix : type.matrices(pc, transpose)) {
    if (couples_by_old_values(pc, matrix, transpose))
      return "a multiplicative fieldsplit is reused for a changed matrix";
    if (Obstacle obstacle = why_not_resident(matrix, "the " + type_of(pc) + " matrix", transpose)) return obstacle;
  }
  return std::nullopt;
}

Obstacle why_ksp_is_not_resident(const Solver &solver, Transpose transpose) {
  if (Obstacle obstacle = why_method_is_not_resident(solver.ksp)) return obstacle;
  PCSide side = PC_LEFT;
  check(KSPGetPCSide(solver.ksp, &side));
  if (side == PC_SYMMETRIC && is_outer(solver.pc)) return type_of(solver.pc) + " is applied in symmetric halves";
  Mat matrix = solver.pc->mat;
  if (has_null_space_function(matrix)) return "the null space has its own function";
  if (is_preonly(solver.ksp)) return std::nullopt;
  if (Obstacle obstacle = why_not_resident(matrix, "the operator", transpose)) return obstacle;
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
    if (!obstacle && solver.ksp) obstacle = why_ksp_is_not_resident(solver, transpose_);
    if (!obstacle && is_outer(pc)) obstacle = why_outer_is_not_resident(pc, transpose_);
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
  std::optional<Device> device_;
};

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
  return ResidencyAnalysis(transpose_of(ksp)).analyse(solver, obstacle);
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
