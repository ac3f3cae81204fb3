#include "petsc/pc/planning.hpp"

#include "petsc/collectives.hpp"
#include "petsc/pc/joint_blocks.hpp"
#include "petsc/pc/setup.hpp"
#include "petsc/resident/callbacks.hpp"
#include "petsc/resident/krylov.hpp"

namespace gpupc {
namespace {

// A callback may have changed the blocks.
bool apply_jointly(PC outer, Subdomains &subdomains, ResidentScope &scope, Vec x, Vec y, Transpose transpose) {
  const JointBlocks joint(outer);
  if (!joint.block()) return false;
  Setup *setup = ready(joint.block());
  const bool serves = setup && setup->device == scope.device() && subdomains.serves(outer);
  if (on_any_rank(comm_of(outer), !serves) || !serves) return false;
  ++setup->applications;
  subdomains.apply_jointly(outer, setup->preconditioner.get(), scope, x, y, transpose);
  return true;
}

class Planner {
 public:
  explicit Planner(const Residency &outermost) : transpose_(transpose_of(outermost.solver.ksp)) {
    plan.matrices.checks_before_solving = is_outer(outermost.solver.pc) || !runs_unobserved(outermost.solver.ksp);
    Setup &first = *context_of(outermost.first_of_ours).setup;
    plan.pc_may_call_the_user = !first.group().ranks_share() && parts_may_call_the_user(outermost.solver.pc);
    collect_from_set_ups(outermost);
    add(outermost, first);
    plan.inner_solvers.erase(outermost.solver.ksp);
    plan.matrices.uploads.clear();
  }

  Plan plan;

 private:
  void collect_from_set_ups(const Residency &residency) {
    for (const Residency &part : residency.parts) collect_from_set_ups(part);
    if (residency.first_of_ours != residency.solver.pc) return;
    Setup &setup = *context_of(residency.solver.pc).setup;
    plan.pools.push_back(setup.vectors);
    if (setup.uploaded) plan.matrices.uploads.push_back(*std::exchange(setup.uploaded, std::nullopt));
  }

  // PETSc's own types have no place for what their solves keep, so a set-up of ours holds it, and PCReset frees it.
  // The parts go first, since an inner solver may also run alone, as Chebyshev's estimate of the eigenvalues does.
  void add(const Residency &residency, Setup &enclosing_holder) {
    PC pc = residency.solver.pc;
    KSP ksp = residency.solver.ksp;
    if (residency.obstacle) {
      if (!ksp) plan.preconditioners[pc] = {};  // so that a composite's vectors end there
      if (enclosing_holder.group().ranks_share() && !find_context(pc)) {
        const bool is_users = on_any_rank(comm_of(pc), may_call_the_user(residency.solver));
        plan.preconditioners[pc].host_code = is_users ? Author::user : Author::petsc;
      }
      return;
    }
    Setup &holder = residency.first_of_ours ? *context_of(residency.first_of_ours).setup : enclosing_holder;
    add_parts(residency, holder);
    KeptForSolves &kept = holder.kept_for_solves[id_of(pc)];
    plan.preconditioners[pc].takes_new_vectors = is_pointwise(pc) || has_trait(pc, OuterType::makes_vectors);
    if (ksp) plan.inner_solvers.insert(ksp);
    if (ksp && !is_preonly(ksp)) {
      plan.matrices.add(pc->mat, holder.device, kept.ksp_operator);
    } else {
      kept.ksp_operator.reset();
    }
    if (is_outer(pc)) add_outer(pc, holder.device, kept);
  }

  void add_parts(const Residency &outer, Setup &holder) {
    for (const Residency &part : outer.parts) {
      if (comm_of(part.solver.pc) == comm_of(outer.solver.pc)) {
        add(part, holder);
      } else {
        on_all_ranks(comm_of(outer.solver.pc), [&] { add(part, holder); });
      }
    }
  }

  void add_outer(PC pc, const SharedDevice &device, KeptForSolves &kept) {
    const std::vector<Mat> matrices = outer_type_of(pc)->matrices(pc, transpose_);
    kept.matrices.resize(matrices.size());
    for (std::size_t k = 0; k < matrices.size(); ++k) plan.matrices.add(matrices[k], device, kept.matrices[k]);
    if (has_trait(pc, OuterType::levels)) {
      for (Vec vector : level_vectors(pc)) plan.level_vectors.push_back(vector);
    }
    if (!has_trait(pc, OuterType::subdomains)) return;
    if (!kept.subdomains) kept.subdomains = std::make_shared<Subdomains>();
    kept.subdomains->update(pc, device);
    plan.preconditioners[pc].subdomains = kept.subdomains;
    if (!device.group().is_apart() || !has_blocks_on_ranks(pc)) return;
    plan.preconditioners[pc].apply_jointly = [pc, subdomains = kept.subdomains](auto &&...arguments) {
      return apply_jointly(pc, *subdomains, arguments...);
    };
  }

  Transpose transpose_;
};

}  // namespace

Plan plan_solve(const Residency &residency) { return std::move(Planner(residency).plan); }

}  // namespace gpupc
