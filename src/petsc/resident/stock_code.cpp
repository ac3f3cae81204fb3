#include "petsc/resident/stock_code.hpp"

#include <dlfcn.h>

#include <map>

#include "petsc/compat.hpp"

namespace gpupc {
namespace {

const void *library_of(const void *address) {
  Dl_info info{};
  return dladdr(address, &info) ? info.dli_fbase : nullptr;
}

}  // namespace

bool is_petsc_code(const void *function) {
  static const void *const petsc = library_of(reinterpret_cast<const void *>(&PetscGetVersionNumber));
  static std::map<const void *, bool> known{{nullptr, true}};
  const auto [entry, is_new] = known.try_emplace(function);
  if (is_new) entry->second = library_of(function) == petsc;
  return entry->second;
}

}  // namespace gpupc
