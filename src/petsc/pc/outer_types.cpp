#include "petsc/pc/outer_types.hpp"

#include "petsc/pc/presolve.hpp"
#include "petsc/pc/solver_tree.hpp"

namespace gpupc {
namespace {

using Constructor = PetscErrorCode (*)(PC);
std::array<Constructor, outer_types.size()> own_constructors;

template <std::size_t type>
PetscErrorCode construct(PC pc) {
  return guarded([&] {
    check(own_constructors[type](pc));
    if (reaches_into_outer_types(pc)) install_presolve(pc);
  });
}

template <std::size_t type>
void wrap_constructor() {
  Constructor registered = nullptr;
  check(PetscFunctionListFind(PCList, outer_types[type], &registered));
  if (!registered || registered == construct<type>) return;
  own_constructors[type] = registered;
  check(PCRegister(outer_types[type], construct<type>));
}

template <std::size_t... types>
void wrap_constructors(std::index_sequence<types...>) {
  (wrap_constructor<types>(), ...);
}

}  // namespace

void reach_into_outer_types() {
  check(PCInitializePackage());
  wrap_constructors(std::make_index_sequence<outer_types.size()>());
}

bool reaches_into_outer_types(PC pc) {
  PetscBool nested = PETSC_TRUE;
  check(PetscOptionsGetBool(as_object(pc)->options, nullptr, nested_option, &nested, nullptr));
  return nested;
}

}  // namespace gpupc
