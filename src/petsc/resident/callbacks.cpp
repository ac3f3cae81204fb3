// Private members of KSP that are used here: its callbacks, most of which have no getter.
#include "petsc/resident/callbacks.hpp"

#include <petsc/private/kspimpl.h>

#include <algorithm>
#include <map>

#include "petsc/hooks.hpp"
#include "petsc/resident/krylov.hpp"
#include "petsc/resident/stock_code.hpp"
#include "petsc/resident/users_code.hpp"

namespace gpupc {
namespace {

constexpr const char *users_modify_pc = "GPUPCUsersModifyPC_C";

template <class... Parameters>
PetscErrorCode modify_pc(KSP ksp, Parameters... parameters) {
  return guarded([&] {
    const Hook hook{users_modify_pc, &modify_pc<Parameters...>};
    KrylovRun::call_back(ksp, Author::user, [&] { check(hook.replaced(ksp)(ksp, parameters...)); });
  });
}

// The type of the last argument differs between releases, and it is only passed on.
template <const ComposedMethod &setter, class Callback>
PetscErrorCode set_modify_pc(KSP ksp, Callback callback, void *context, void (*destroy)());
template <const ComposedMethod &setter, class Callback>
constexpr Hook<PetscErrorCode (*)(KSP, Callback, void *, void (*)())> setter_hook{setter.key,
                                                                                  set_modify_pc<setter, Callback>};

template <const ComposedMethod &setter, class Callback>
PetscErrorCode set_modify_pc(KSP ksp, Callback callback, void *context, void (*destroy)()) {
  return guarded([&] {
    const Hook<Callback> wrapper{users_modify_pc, modify_pc};
    wrapper.remove(ksp, callback);
    if (!is_stock_callback(callback)) wrapper.install(ksp, callback);
    check(setter_hook<setter, Callback>.replaced(ksp)(ksp, callback, context, destroy));
  });
}

constexpr ComposedMethod flexible{"KSPFlexibleSetModifyPC_C", "GPUPCOwnFlexibleSetModifyPC_C"};
#if PETSC_VERSION_LT(3, 25, 0)
constexpr ComposedMethod fgmres{"KSPFGMRESSetModifyPC_C", "GPUPCOwnFGMRESSetModifyPC_C"};
constexpr ComposedMethod gcr{"KSPGCRSetModifyPC_C", "GPUPCOwnGCRSetModifyPC_C"};
constexpr ComposedMethod pipegcr{"KSPPIPEGCRSetModifyPC_C", "GPUPCOwnPIPEGCRSetModifyPC_C"};
#endif

// Calls visit(the name of a setter, its hook) for each that this release may have.
template <class Visit>
void for_each_modify_pc_setter(const Visit &visit) {
  using Callback = PetscErrorCode (*)(KSP, PetscInt, PetscInt, PetscReal, void *);
  visit(flexible.name, setter_hook<flexible, Callback>);
#if PETSC_VERSION_LT(3, 25, 0)
  visit(fgmres.name, setter_hook<fgmres, Callback>);
  visit(gcr.name, setter_hook<gcr, GcrModifyPc>);
  visit(pipegcr.name, setter_hook<pipegcr, GcrModifyPc>);
#endif
}

// The KSP whose solve has started and not yet reached its PC's presolve.
std::optional<PetscObjectId> starting;

PetscErrorCode start_solve(KSP ksp, Vec b, Vec x, void *context);
constexpr Hook start_hook{"GPUPCUsersPreSolve_C", &start_solve};

PetscErrorCode start_solve(KSP ksp, Vec b, Vec x, void *context) {
  return guarded([&] {
    if (const auto users_own = start_hook.replaced(ksp)) check(users_own(ksp, b, x, context));
    note_users_code();
    starting = id_of(ksp);
  });
}

std::map<KSP, ConvergenceObserver::Observe> observers;

PetscErrorCode test_and_observe(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason, void *context);
constexpr Hook observing_hook{"GPUPCObservedTest_C", &test_and_observe};

PetscErrorCode test_and_observe(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                                void *context) {
  return guarded([&] {
    check(observing_hook.replaced(ksp)(ksp, iteration, norm, reason, context));
    observers.at(ksp)(iteration, norm, *reason);
  });
}

}  // namespace

ConvergenceObserver::ConvergenceObserver(KSP ksp, Observe observe) : ksp_(ksp) {
  observing_hook.install(ksp, ksp->converged);
  observers[ksp] = std::move(observe);
}

ConvergenceObserver::~ConvergenceObserver() {
  observers.erase(ksp_);
  static_cast<void>(guarded([&] { observing_hook.remove(ksp_, ksp_->converged); }));
}

void watch_modify_pc(KSP ksp) {
  check(PetscObjectComposeFunction(as_object(ksp), users_modify_pc, nullptr));  // that of an earlier type
  for_each_modify_pc_setter([&](const char *name, const auto &hook) { hook.install_as_method(ksp, name); });
}

bool may_hide_modify_pc(KSP ksp) {
  bool is_unwatched = false;
  for_each_modify_pc_setter([&](const char *name, const auto &hook) {
    const auto setter = composed<decltype(hook.ours)>(ksp, name);
    is_unwatched |= setter && setter != hook.ours;
  });
  return is_unwatched;
}

void watch_start_of_solves(KSP ksp) { start_hook.install(ksp, ksp->presolve); }

void note_start_of_solve(KSP ksp) {
  if (std::exchange(starting, std::nullopt) != id_of(ksp)) note_users_code();
  watch_start_of_solves(ksp);  // KSPSetPreSolve replaces the hook
}

bool has_monitor(KSP ksp) { return ksp->numbermonitors > 0; }

bool has_users_monitor(KSP ksp) {
  return std::any_of(ksp->monitor, ksp->monitor + ksp->numbermonitors,
                     [](auto monitor) { return !is_stock_callback(monitor); });
}

bool has_users_convergence_test(KSP ksp) {
  const auto test = ksp->converged == test_and_observe ? observing_hook.replaced(ksp) : ksp->converged;
  return test != KSPConvergedDefault && !is_stock_callback(test);
}

bool has_users_modify_pc(KSP ksp) { return composed<void (*)()>(ksp, users_modify_pc) != nullptr; }

bool has_users_callback(KSP ksp) {
  const bool has_presolve = ksp->presolve == start_solve ? start_hook.replaced(ksp) : ksp->presolve;
  return has_users_monitor(ksp) || has_users_convergence_test(ksp) || has_users_modify_pc(ksp) ||
         may_hide_modify_pc(ksp) || has_presolve || ksp->postsolve || ksp->numberreasonviews > 0;
}

// Knoll's guess is made before the method starts, and would not be made again.
bool runs_unobserved(KSP ksp) {
  return !has_monitor(ksp) && !has_users_convergence_test(ksp) && !has_users_modify_pc(ksp) &&
         !ksp->errorifnotconverged && !ksp->guess_knoll;
}

}  // namespace gpupc
