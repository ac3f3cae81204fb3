#include "petsc/resident/stock_code.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <map>
#include <set>

#include "petsc/compat.hpp"

namespace gpupc {
namespace {

template <class Address>
const void *library_of(Address address) {
  Dl_info info{};
  return dladdr(reinterpret_cast<const void *>(address), &info) ? info.dli_fbase : nullptr;
}

// PETSc may be split into one library for each of its packages. These are functions that programs have no reason to
// take the address of, which would move that address into the program.
const std::set<const void *> &petsc_libraries() {
  static const std::set<const void *> libraries{library_of(&PetscSysInitializePackage),
                                                library_of(&VecInitializePackage), library_of(&MatInitializePackage),
                                                library_of(&KSPInitializePackage)};
  return libraries;
}

}  // namespace

bool is_petsc_code(const void *function) {
  static std::map<const void *, bool> known{{nullptr, true}};
  const auto [entry, is_new] = known.try_emplace(function);
  if (is_new) {
    const void *library = library_of(function);
    entry->second = petsc_libraries().count(library) > 0 || library == library_of(&petsc_is_static);
  }
  return entry->second;
}

bool is_stock_callback(const void *function) {
  static std::map<const void *, bool> known{{nullptr, true}};
  const auto [entry, is_new] = known.try_emplace(function);
  Dl_info info{};
  if (is_new && dladdr(function, &info)) {
    entry->second = petsc_libraries().count(info.dli_fbase) > 0 && info.dli_saddr == function;
  }
  return entry->second;
}

bool petsc_is_static() {
  static const bool in_program = petsc_libraries().count(library_of(getauxval(AT_ENTRY))) > 0;
  return in_program;
}

}  // namespace gpupc
