// Functions of ours that stand in for those of a PETSc object.
#pragma once
#include <functional>
#include <vector>

#include "petsc/objects.hpp"

namespace gpupc {

// Null if there is none of that name.
template <class Function, class Object>
Function composed(Object object, const char *name) {
  Function function = nullptr;
  check(PetscObjectQueryFunction(as_object(object), name, &function));
  return function;
}

// A function that a type composes with its objects, and the key of our hook for it.
struct ComposedMethod {
  const char *name;
  const char *key;
};

// The function that it replaces is composed with the object under `key`. So that one ends with the object's type, and
// passes to a duplicate together with the table.
template <class Function>
struct Hook {
  const char *key;
  Function ours;

  // False if it was there already.
  template <class Object>
  bool install(Object object, Function &entry) const {
    if (entry == ours) return false;
    check(PetscObjectComposeFunction(as_object(object), key, entry));
    entry = ours;
    return true;
  }

  // In the place of the function that is composed under `name`, if there is one.
  template <class Object>
  void install_as_method(Object object, const char *name) const {
    Function method = composed<Function>(object, name);
    if (method && install(object, method)) check(PetscObjectComposeFunction(as_object(object), name, method));
  }

  // Leaves the entry alone if something else has replaced it since.
  template <class Object>
  void remove(Object object, Function &entry) const {
    if (entry == ours) entry = replaced(object);
    check(PetscObjectComposeFunction(as_object(object), key, nullptr));
  }

  template <class Object>
  Function replaced(Object object) const {
    return composed<Function>(object, key);
  }
};

template <class Function>
Hook(const char *, Function) -> Hook<Function>;

// Hooks that last for a scope. It keeps their objects alive.
class ScopedHooks {
 public:
  ScopedHooks() = default;
  ScopedHooks(const ScopedHooks &) = delete;
  ScopedHooks &operator=(const ScopedHooks &) = delete;
  ~ScopedHooks() {
    for (const auto &remove : removals_) static_cast<void>(guarded(remove));
  }

  // An operation that the object lacks stays missing.
  template <class Object, class Function>
  void add(Object object, Function &entry, const Hook<Function> &hook) {
    if (!entry || !hook.install(object, entry)) return;
    check(PetscObjectReference(as_object(object)));
    removals_.emplace_back([object, &entry, &hook] {
      hook.remove(object, entry);
      check(PetscObjectDereference(as_object(object)));
    });
  }

 private:
  std::vector<std::function<void()>> removals_;
};

}  // namespace gpupc
