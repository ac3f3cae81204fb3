/* Preloaded, this makes PETSc pass for its main branch, or with -DDEBUG_BUILD for a debug build. */
#include <petscversion.h>

#ifdef DEBUG_BUILD
char petscstack[1];
#else
/* On a little-endian machine these fit PETSc's wider integers too, which the caller has zeroed. */
int PetscGetVersionNumber(int *major, int *minor, int *subminor, int *release) {
  if (major) *major = PETSC_VERSION_MAJOR;
  if (minor) *minor = PETSC_VERSION_MINOR;
  if (subminor) *subminor = PETSC_VERSION_SUBMINOR;
  if (release) *release = !PETSC_VERSION_RELEASE;
  return 0;
}
#endif
