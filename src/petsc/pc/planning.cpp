#include "petsc/pc/planning.hpp"

#include <algorithm>

#include "petsc/collectives.hpp"
#include "petsc/pc/joint_blocks.hpp"
#include "petsc/pc/setup.hpp"
#include "petsc/resident/block_solves.hpp"
#include "petsc/resident/callbacks.hpp"
#include "petsc/resident/krylov.hpp"

namespace gpupc {
namespace {

// A callback may have changed the blocks.
bool apply_jointly(PC outer, BlockSolves &blocks, ResidentScope &scope, Vec x, Vec y, Transpose transpose) {
  const JointBlocks joint(outer);
  if (!joint.block()) return false;
  Setup *setup = ready(joint.block());
  const bool serves = setup && setup->device == scope.device() && blocks.serves(outer, transpose);
  if (on_any_rank(comm_of(outer), !serves) || !serves) return false;
  ++setup->applications;
  blocks.apply_jointly(outer, setup->preconditioner.get(), scope, x, y, transpose);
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
    add_products(ksp && !is_preonly(ksp) ? std::vector{pc->mat} : std::vector<Mat>(), holder.device, kept.of_ksp);
    if (is_outer(pc)) add_outer(pc, holder.device, kept);
  }

  void add_parts(const Residency &outer, Setup &holder) {
    const auto add_all = [&] {
      for (const Residency &part : outer.parts) add(part, holder);
    };
    const auto is_on_fewer_ranks = [&](const Residency &part) {
      return comm_of(part.solver.pc) != comm_of(outer.solver.pc);
    };
    if (std::none_of(outer.parts.begin(), outer.parts.end(), is_on_fewer_ranks)) return add_all();
    on_all_ranks(comm_of(outer.solver.pc), add_all);
  }

  void add_products(const std::vector<Mat> &matrices, const SharedDevice &device, KeptProducts &kept) {
    std::vector<Mat> factors;
    for (Mat matrix : matrices) {
      for (Mat factor : factors_in_product(matrix)) factors.push_back(factor);
      if (!is_schur_complement(matrix)) continue;
      if (!kept.complement) kept.complement = std::make_shared<ComplementProduct>();
      kept.complement->update(matrix);
      plan.complements[matrix] = kept.complement;
    }
    kept.copies.resize(factors.size());
    for (std::size_t k = 0; k < factors.size(); ++k) plan.matrices.add(factors[k], device, kept.copies[k]);
  }

  void add_outer(PC pc, const SharedDevice &device, KeptForSolves &kept) {
    const OuterType &type = *outer_type_of(pc);
    add_products(type.matrices(pc, transpose_), device, kept.of_pc);
    for (Vec vector : type.vectors(pc)) {
      if (vector) plan.outer_vectors.push_back(vector);
    }
    if (!type.stand_in) return;
    if (std::exchange(kept.subdomains_of, &type) != &type) kept.subdomains = type.stand_in();
    kept.subdomains->update(pc, device);
    plan.preconditioners[pc].subdomains = kept.subdomains;
    if (!device.group().is_apart() || !has_blocks_on_ranks(pc)) return;
    const auto blocks = std::static_pointer_cast<BlockSolves>(kept.subdomains);
    plan.preconditioners[pc].apply_jointly = [pc, blocks](auto &&...arguments) {
      return apply_jointly(pc, *blocks, arguments...);
    };
  }

  Transpose transpose_;
};

}  // namespace

Plan plan_solve(const Residency &residency) { return std::move(Planner(residency).plan); }

}  // namespace gpupc
