#include "petsc/pc/survey.hpp"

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
  if (!context.options.resident) return concat("-pc_", name_of(context.method), "_resident is false");
  if (!ready(pc)) return "the set-up failed";
  if (device && !(*device == context.setup->device)) return "the solvers are on different devices";
  return std::nullopt;
}

// For its residuals, fieldsplit copies rows of the matrix when it is set up, and the device has only the present
// values. It uses a nest's blocks as they are, and for a transposed solve the matrix itself.
bool couples_by_old_values(PC pc, Transpose transpose) {
  Mat coupling = transpose == Transpose::no ? coupling_matrix(pc, transpose) : nullptr;
  return coupling && type_of(coupling) != MATNEST && lags_behind_matrix(pc);
}

Obstacle why_outer_is_not_resident(PC pc, Transpose transpose) {
  if (has_subdomains(pc)) {
    if (Obstacle obstacle = why_subdomains_are_not_resident(pc)) return obstacle;
    if (couples_by_old_values(pc, transpose)) return "a multiplicative fieldsplit is reused for a changed matrix";
  }
  if (is_multigrid(pc) && !has_stock_residuals(pc)) return "multigrid has a residual function of its own";
  for (Mat matrix : matrices_of_outer(pc, transpose)) {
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

class Surveyor {
 public:
  explicit Surveyor(Transpose transpose) : transpose_(transpose) {
    if (const ResidentScope *enclosing = ResidentScope::innermost()) device_ = enclosing->device();
  }

  // The solver must be set up.
  Survey survey(const Solver &solver, Obstacle obstacle = {}) {
    PC pc = solver.pc;
    if (find_context(pc)) {
      if (Obstacle own = why_ours_is_not_resident(pc, device_)) obstacle = own;
    }
    if (!obstacle && solver.ksp) obstacle = why_ksp_is_not_resident(solver, transpose_);
    if (!obstacle && is_outer(pc)) obstacle = why_outer_is_not_resident(pc, transpose_);
    Survey result{solver, first_on_any_rank(pc, obstacle), {}};
    if (result.obstacle) return result;
    if (is_outer(pc)) survey_parts(result);
    if (find_context(pc)) {
      result.first_of_ours = pc;
      device_ = context_of(pc).setup->device;
    }
    return result;
  }

 private:
  // An outer type runs on the device only if one of our types does inside it, on every rank.
  void survey_parts(Survey &outer) {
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
      const Survey &inner = outer.parts.emplace_back(survey(part));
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

  void collect(const Survey &outer) {
    for (const Survey &part : outer.parts) {
      if (!part.obstacle) {
        collect(part);
      } else if (is_multigrid(outer.solver.pc) && &part == &outer.parts.front()) {
        coarsest_level = true;
      } else if (!first_other) {
        first_other = concat("the solver with the prefix '", prefix_of(part.solver.pc), "', because ", *part.obstacle);
      }
    }
  }
};

}  // namespace

std::vector<Mat> matrices_of_outer(PC pc, Transpose transpose) {
  if (is_multigrid(pc)) return level_matrices(pc);
  if (has_subdomains(pc)) {
    Mat coupling = coupling_matrix(pc, transpose);
    return coupling ? std::vector{coupling} : std::vector<Mat>();
  }
  if (type_of(pc) != PCCOMPOSITE) return {};
  PCCompositeType combination = PC_COMPOSITE_ADDITIVE;
  check(PCCompositeGetType(pc, &combination));
  if (combination == PC_COMPOSITE_ADDITIVE || combination == PC_COMPOSITE_SPECIAL) return {};
  PetscBool uses_amat = PETSC_FALSE;
  check(PCGetUseAmat(pc, &uses_amat));
  return {uses_amat ? pc->mat : pc->pmat};
}

bool is_pointwise(PC pc) { return type_of(pc) == PCJACOBI || type_of(pc) == PCNONE; }

Survey survey_solve(KSP ksp, Vec b, Vec x) {
  const Solver solver{ksp, pc_of(ksp)};
  Obstacle obstacle = why_method_is_not_resident(ksp);
  if (!obstacle) obstacle = why_call_is_not_resident(solver, b, x);
  return Surveyor(transpose_of(ksp)).survey(solver, obstacle);
}

std::string describe_path(const Survey &survey) {
  if (survey.obstacle) return "copying vectors, because " + *survey.obstacle;
  if (survey.parts.empty()) return resident_path;
  HostParts on_host;
  on_host.collect(survey);
  PC pc = survey.solver.pc;
  if (const Obstacle other = first_on_any_rank(pc, on_host.first_other)) {
    return "partly on the device, and copying vectors for " + *other;
  }
  const bool coarsest_level = on_any_rank(comm_of(pc), on_host.coarsest_level);
  return concat(resident_path, coarsest_level ? ", except on the coarsest level" : "");
}

}  // namespace gpupc
