// Private members that are used here: the tables of Mat and PC, whose products and applications are replaced while a
// solve runs.
#include "petsc/resident/solve.hpp"

#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>

#include "base/deferred_errors.hpp"
#include "petsc/collectives.hpp"
#include "petsc/hooks.hpp"
#include "petsc/locks.hpp"
#include "petsc/resident/stock_code.hpp"
#include "petsc/resident/users_code.hpp"

namespace gpupc {
namespace {

struct ResidentSolve {
  ResidentSolve(KSP own_ksp, Plan own_plan) : ksp(own_ksp), plan(std::move(own_plan)), scope(plan.pools) {}

  KSP ksp;
  Plan plan;
  ResidentScope scope;
  bool is_inner = DeferredErrors::are_in_force();
};

// A callback, or a part that runs on the host, may start a solve inside another. This is the innermost.
ResidentSolve *running = nullptr;
// Its scope is the innermost of all. Never destroyed, like the devices.
ResidentSolve *prepared = nullptr;

// y = base + A x, with a null base for zero. False if the host must do it.
bool multiply_on_device(Mat matrix, Vec x, Vec base, Vec y, Transpose transpose) {
  const bool x_is_zero = KrylovRun::note_product(x);
  if (!running) return false;
  DeviceMat *copy = running->plan.matrices.find_current(matrix);
  const auto complement = running->plan.complements.find(matrix);
  const bool is_planned = copy || (complement != running->plan.complements.end() && !base);
  ResidentScope *scope = is_planned ? ResidentScope::of({x, y, base ? base : y}) : nullptr;
  if (!scope) return false;
  if (x_is_zero && !base) {
    scope->write_zero(y);
    check(PetscObjectStateIncrease(as_object(y)));
    return true;
  }
  if (!copy) {
    complement->second->apply(matrix, *scope, x, y, transpose);
    scope->claim(y);
    return true;
  }
  Operator &product = copy->product();
  const Vector addend = base ? scope->read(base) : Vector();
  scope->map(
      x, y, [&](const Vector &input, const Vector &output) { product.apply_add(addend, 1, input, output, transpose); });
  if (scope->device().is_here()) check(PetscLogFlops(product.cost().flops));
  return true;
}

template <Transpose transpose>
PetscErrorCode multiply(Mat matrix, Vec x, Vec y);
template <Transpose transpose>
constexpr Hook multiply_hook{transpose == Transpose::no ? "GPUPCOwnMult_C" : "GPUPCOwnMultTranspose_C",
                             &multiply<transpose>};

template <Transpose transpose>
PetscErrorCode multiply(Mat matrix, Vec x, Vec y) {
  return guarded_reading(x, [&] {
    if (multiply_on_device(matrix, x, nullptr, y, transpose)) return;
    check(multiply_hook<transpose>.replaced(matrix)(matrix, x, y));
  });
}

template <Transpose transpose>
PetscErrorCode multiply_add(Mat matrix, Vec x, Vec base, Vec y);
template <Transpose transpose>
constexpr Hook multiply_add_hook{transpose == Transpose::no ? "GPUPCOwnMultAdd_C" : "GPUPCOwnMultTransposeAdd_C",
                                 &multiply_add<transpose>};

template <Transpose transpose>
PetscErrorCode multiply_add(Mat matrix, Vec x, Vec base, Vec y) {
  return guarded([&] {
    if (multiply_on_device(matrix, x, base, y, transpose)) return;
    check(multiply_add_hook<transpose>.replaced(matrix)(matrix, x, base, y));
  });
}

const PcPlan *plan_for(PC pc) {
  if (!running) return nullptr;
  const auto found = running->plan.preconditioners.find(pc);
  return found == running->plan.preconditioners.end() ? nullptr : &found->second;
}

template <Transpose transpose>
PetscErrorCode apply(PC pc, Vec x, Vec y);
template <Transpose transpose>
constexpr Hook apply_hook{transpose == Transpose::no ? "GPUPCOwnApply_C" : "GPUPCOwnApplyTranspose_C",
                          &apply<transpose>};

// For the arguments of a part that runs on the host.
void open_if_attached(Vec vector) {
  if (find_attached(vector)) open_on_host(vector);
}
template <class Other>
void open_if_attached(Other) {}

void run_on_host(Author author, const std::function<void()> &code) {
  if (author == Author::user) return run_users_code(code);
  const Raised on_the_host(running->scope.is_suspended);
  code();
}

void apply_on_host(PC pc, Author author, Vec x, Vec y, PetscErrorCode (*own_apply)(PC, Vec, Vec)) {
  if (find_attached(x)) read_on_host(x);
  if (x != y) static_cast<void>(OverwriteVec(y));
  run_on_host(author, [&] { check(own_apply(pc, x, y)); });
}

void apply_as_planned(PC pc, const PcPlan &plan, Vec x, Vec y, Transpose transpose,
                      PetscErrorCode (*own_apply)(PC, Vec, Vec)) {
  if (plan.host_code) return apply_on_host(pc, *plan.host_code, x, y, own_apply);
  std::optional<UsersCode> users_code;
  if (running->plan.pc_may_call_the_user) users_code.emplace();
  const bool has_vectors = ResidentScope::of({x, y}) != nullptr;
  if (plan.takes_new_vectors) return check(own_apply(pc, x, y));
  {
    const UsersCodeScope may_call_the_user(running->scope);
    if (has_vectors && plan.apply_jointly) {
      if (!plan.apply_jointly(running->scope, x, y, transpose)) apply_on_host(pc, Author::user, x, y, own_apply);
    } else if (has_vectors && plan.subdomains && plan.subdomains->serves(pc, transpose)) {
      plan.subdomains->apply(pc, running->scope, x, y, transpose);
    } else {
      check(own_apply(pc, x, y));
    }
  }
  if (has_vectors) running->scope.claim(y);
}

template <Transpose transpose>
PetscErrorCode apply(PC pc, Vec x, Vec y) {
  return guarded_reading(x, [&] {
    const auto own_apply = apply_hook<transpose>.replaced(pc);
    const PcPlan *plan = plan_for(pc);
    if (!plan) return check(own_apply(pc, x, y));
    apply_as_planned(pc, *plan, x, y, transpose, own_apply);
  });
}

// Richardson's method hands its whole iteration to multigrid.
template <class... Arguments>
PetscErrorCode apply_richardson(PC pc, Arguments... arguments);
constexpr Hook<decltype(_PCOps::applyrichardson)> richardson_hook{"GPUPCOwnApplyRichardson_C", apply_richardson};

template <class... Arguments>
PetscErrorCode apply_richardson(PC pc, Arguments... arguments) {
  return guarded([&] {
    const UsersCodeScope may_call_the_user(running->scope);
    std::optional<UsersCode> users_code;
    if (running->plan.pc_may_call_the_user) users_code.emplace();
    const auto iterate = [&] { check(richardson_hook.replaced(pc)(pc, arguments...)); };
    const PcPlan *plan = plan_for(pc);
    if (!plan || !plan->host_code) return iterate();
    (open_if_attached(arguments), ...);
    run_on_host(*plan->host_code, iterate);
  });
}

PetscErrorCode solve_inner(KSP ksp);
constexpr Hook inner_solve_hook{"GPUPCOwnInnerSolve_C", &solve_inner};

PetscErrorCode solve_inner(KSP ksp) {
  return guarded_solve(ksp, [&] {
    std::optional<KrylovRun> run;
    if (belongs_to_running_solve(ksp)) run.emplace(ksp, running->scope);
    check(inner_solve_hook.replaced(ksp)(ksp));
  });
}

void install_hooks(const Plan &plan, ScopedHooks &hooks) {
  std::vector<Mat> matrices = plan.matrices.matrices();
  for (const auto &entry : plan.complements) matrices.push_back(entry.first);
  for (Mat matrix : matrices) {
    const auto add_unless_users = [&](auto &entry, const auto &hook) {
      if (is_petsc_code(entry)) hooks.add(matrix, entry, hook);
    };
    add_unless_users(matrix->ops->mult, multiply_hook<Transpose::no>);
    add_unless_users(matrix->ops->multtranspose, multiply_hook<Transpose::yes>);
    add_unless_users(matrix->ops->multadd, multiply_add_hook<Transpose::no>);
    add_unless_users(matrix->ops->multtransposeadd, multiply_add_hook<Transpose::yes>);
  }
  for (const auto &entry : plan.preconditioners) {
    PC pc = entry.first;
    hooks.add(pc, pc->ops->apply, apply_hook<Transpose::no>);
    hooks.add(pc, pc->ops->applytranspose, apply_hook<Transpose::yes>);
    hooks.add(pc, pc->ops->applyrichardson, richardson_hook);
  }
  for (KSP ksp : plan.inner_solvers) hooks.add(ksp, solve_function(ksp), inner_solve_hook);
}

// Collective.
SolveOutcome run_and_check_copies(ResidentSolve &solve, SolveFunction method) {
  const Raised solving(solve.scope.is_solving);
  CopiesCheck of_earlier_changes(solve.plan.matrices);
  {
    const KrylovRun run(solve.ksp, solve.scope);
    check(method(solve.ksp));
  }
  SolveOutcome own = of_earlier_changes.finish() ? SolveOutcome::done : SolveOutcome::matrix_changed_before;
  if (!CopiesCheck(solve.plan.matrices).finish()) own = SolveOutcome::matrix_changed_meanwhile;
  if (DeferredErrors::one_is_pending()) own = SolveOutcome::device_failed;
  return static_cast<SolveOutcome>(mpi_ranks(comm_of(solve.ksp))->max(static_cast<int>(own)));
}

SolveOutcome run_with_hooks(ResidentSolve &solve, SolveFunction method) {
  for (Vec vector : solve.plan.outer_vectors) {
    drop_locks(vector, 0);  // which an error in a part on the host leaves
    solve.scope.attach(vector, Owner::solver);
  }
  solve.scope.agree_on_copies();
  ScopedHooks hooks;
  install_hooks(solve.plan, hooks);
  const SolveOutcome outcome = run_and_check_copies(solve, method);
  Vec x = nullptr;
  check(KSPGetSolution(solve.ksp, &x));
  // The NaN of an inner solve must go on to end the outer one.
  const bool passes_on_nan = outcome == SolveOutcome::device_failed && solve.is_inner;
  if (outcome != SolveOutcome::done && !passes_on_nan && find_attached(x)) discard_device_copy(x);
  return outcome;
}

}  // namespace

bool belongs_to_running_solve(KSP ksp) { return running && running->plan.inner_solvers.count(ksp) > 0; }

void prepare_resident_solve(KSP ksp, Vec b, Vec x, Plan plan) {
  abandon_resident_solve();
  prepared = new ResidentSolve(ksp, std::move(plan));
  for (Vec vector : {b, x}) prepared->scope.attach(vector, Owner::caller);
}

bool is_prepared(KSP ksp) { return prepared && prepared->ksp == ksp; }

SolveOutcome run_resident_solve(KSP ksp, SolveFunction method) {
  SolveOutcome outcome = SolveOutcome::done;
  if (!is_prepared(ksp)) {
    check(method(ksp));
    return outcome;
  }
  const std::unique_ptr<ResidentSolve> solve(std::exchange(prepared, nullptr));
  iterate_to_the_end(comm_of(ksp), [&] {
    ResidentSolve *enclosing = std::exchange(running, solve.get());
    const PetscErrorCode code = guarded([&] { outcome = run_with_hooks(*solve, method); });
    running = enclosing;
    abandon_resident_solve();
    // A deferred error would make NaN of what a failed download has not lost.
    const auto release = [&] { solve->scope.release(); };
    code == PETSC_SUCCESS && !solve->is_inner ? on_all_ranks(comm_of(ksp), release) : release();
    check(code);
  });
  return outcome;
}

void abandon_resident_solve() {
  const std::unique_ptr<ResidentSolve> abandoned(std::exchange(prepared, nullptr));
  if (abandoned) abandoned->scope.release();
}

}  // namespace gpupc
