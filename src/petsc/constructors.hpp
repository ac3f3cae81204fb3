#pragma once
#include <array>
#include <utility>

#include "petsc/errors.hpp"

namespace gpupc {

// Other kinds of entry have an overload of their own.
inline const char *type_name(const char *name) { return name; }

// Wraps the constructors of some of PETSc's own types, so that each object that gets one of them is also passed to
// `extend`.
template <class Object, const auto &types, void (*extend)(Object)>
class WrappedConstructors {
 public:
  using Constructor = PetscErrorCode (*)(Object);
  using Register = PetscErrorCode (*)(const char *, Constructor);

  static void install(PetscFunctionList registered, Register replace) {
    install(registered, replace, std::make_index_sequence<types.size()>());
  }

 private:
  template <std::size_t type>
  static PetscErrorCode construct(Object object) {
    return guarded([&] {
      check(own_constructors[type](object));
      extend(object);
    });
  }

  template <std::size_t... type>
  static void install(PetscFunctionList registered, Register replace, std::index_sequence<type...>) {
    constexpr std::array<Constructor, types.size()> wrappers{construct<type>...};
    for (std::size_t k = 0; k < types.size(); ++k) {
      Constructor found = nullptr;
      check(PetscFunctionListFind(registered, type_name(types[k]), &found));
      if (!found || found == wrappers[k]) continue;
      own_constructors[k] = found;
      check(replace(type_name(types[k]), wrappers[k]));
    }
  }

  static inline std::array<Constructor, types.size()> own_constructors{};
};

}  // namespace gpupc
