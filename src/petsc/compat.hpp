// What differs in PETSc's headers between its releases and builds.
#pragma once
#include <petscksp.h>

#include "device/value_types.hpp"

#if PETSC_VERSION_LT(3, 18, 0)
#error "gpupc needs PETSc 3.18 or later"
#endif
#if !defined(PETSC_USE_REAL_DOUBLE)
#error "gpupc needs a PETSc with double precision"
#endif

#if PETSC_VERSION_LT(3, 19, 0)
#define PETSC_SUCCESS 0
#endif

#define GPUPC_HAS_MAXPBY PETSC_VERSION_GE(3, 20, 0)
#define GPUPC_HAS_MATAPPLYTRANSPOSE PETSC_VERSION_GE(3, 24, 0)
#if defined(PETSC_HAVE_VIENNACL) && defined(PETSC_HAVE_OPENCL)
#define GPUPC_HAS_VIENNACL 1
#else
#define GPUPC_HAS_VIENNACL 0
#endif

namespace gpupc {

#if PETSC_VERSION_LT(3, 23, 0)
using OptionItems = PetscOptionItems *;
#else
using OptionItems = PetscOptionItems;
#endif

#if PETSC_VERSION_LT(3, 25, 0)
template <class Callback, class... Others>
Callback callback_of(PetscErrorCode (*setter)(KSP, Callback, Others...));
using GcrModifyPc = decltype(callback_of(KSPGCRSetModifyPC));
#endif

constexpr bool complex_scalars = sizeof(PetscScalar) != sizeof(PetscReal);
constexpr Field petsc_field = complex_scalars ? Field::complex : Field::real;

}  // namespace gpupc
