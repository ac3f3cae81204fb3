#include "petsc/own_petsc.hpp"

#include <dlfcn.h>

#include <array>

#include "petsc/errors.hpp"

namespace gpupc {
namespace {

// PETSc's main branch keeps the last release's numbers while its structures change, so there the revision counts.
struct Build {
  std::int64_t major, minor;
  std::string revision;  // empty for a release
  bool complex;
  std::size_t index_bytes;
  bool debug;

  std::string describe() const {
    return concat("PETSc ", major, ".", minor, revision.empty() ? "" : ", development revision ", revision, " (",
                  complex ? "complex, " : "real, ", 8 * index_bytes, "-bit indices", debug ? ", debug)" : ")");
  }
};

// A debug build is told by its call stack, which one that is thread-safe does not keep.
Build own_build() {
  constexpr bool has_call_stack = PetscDefined(USE_DEBUG) && !PetscDefined(HAVE_THREADSAFETY);
  return {PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, PETSC_VERSION_RELEASE ? "" : PETSC_VERSION_GIT,
          complex_scalars,     sizeof(PetscInt),    has_call_stack};
}

std::string running_revision() {
  std::array<char, 256> text{};
  check(PetscGetVersion(text.data(), text.size()));
  std::istringstream words(text.data());
  std::string word;
  while (words >> word && word != "revision:" && word != "Revision:") continue;
  return words >> word ? word : text.data();
}

// The running PETSc's integers and booleans may be wider than those of our headers. So each result gets zeroed room
// for the widest, of which a narrower one fills the low end.
Build running_build() {
  std::int64_t major = 0, minor = 0, is_release = 0;
  const auto as_index = [](std::int64_t &room) { return reinterpret_cast<PetscInt *>(&room); };
  check(PetscGetVersionNumber(as_index(major), as_index(minor), nullptr, as_index(is_release)));
  PetscDataType scalar = PETSC_DATATYPE_UNKNOWN, index = PETSC_DATATYPE_UNKNOWN;
  std::array<PetscBool, 4> found{};
  std::size_t index_bytes = 0;
  check(PetscDataTypeFromString("scalar", &scalar, found.data()));
  check(PetscDataTypeFromString("int", &index, found.data()));
  check(PetscDataTypeGetSize(index, &index_bytes));
  const void *call_stack = dlsym(RTLD_DEFAULT, "petscstack");
  return {
      major, minor, is_release ? "" : running_revision(), scalar == PETSC_COMPLEX, index_bytes, call_stack != nullptr};
}

}  // namespace

void require_own_petsc() {
  const std::string built = own_build().describe(), running = running_build().describe();
  if (running == built) return;
  throw Error(Cause::unsupported, concat("This libgpupc was built for ", built, ", but the program runs ", running,
                                         ". Build it again with PETSC_DIR and PETSC_ARCH set to the program's PETSc"));
}

}  // namespace gpupc
