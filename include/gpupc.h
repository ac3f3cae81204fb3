/* Incomplete-factorization preconditioners for PETSc on OpenCL devices. docs/options.md describes each setting. */
#ifndef GPUPC_H
#define GPUPC_H

#include <petscksp.h>

#ifdef __cplusplus
#define GPUPC_EXTERN extern "C" __attribute__((visibility("default")))
#else
#define GPUPC_EXTERN extern __attribute__((visibility("default")))
#endif

#define PCGPUILU "gpuilu"       /* PCILU on the device */
#define PCGPUICC "gpuicc"       /* PCICC on the device */
#define PCGPUISAI "gpuisai"     /* approximate inverses of the factors: the shortest time to solution */
#define PCGPUJACOBI "gpujacobi" /* PCPBJACOBI on the device */

/* Registers the types; call it after PetscInitialize(). -dll_append does so for an unmodified program. */
GPUPC_EXTERN PetscErrorCode GPUPCRegisterAll(void);

/* Constructors for PCRegister(). */
GPUPC_EXTERN PetscErrorCode PCCreate_GPUILU(PC pc);
GPUPC_EXTERN PetscErrorCode PCCreate_GPUICC(PC pc);
GPUPC_EXTERN PetscErrorCode PCCreate_GPUISAI(PC pc);
GPUPC_EXTERN PetscErrorCode PCCreate_GPUJACOBI(PC pc);

/* -gpupc_device: "gpu", "cpu", an index, part of a name, or "" for the default. It holds for PCs set up later. */
GPUPC_EXTERN PetscErrorCode GPUPCSetDevice(const char request[]);
GPUPC_EXTERN PetscErrorCode GPUPCGetDevice(char request[], size_t size);

/* The settings below are logically collective. As elsewhere in PETSc, a setter does nothing to a PC whose type
   lacks the setting, and a getter raises an error. T is the type's name. Of PETSc's PCFactor...() calls, those for
   levels, orderings, shifts, the zero pivot and diagonal fill work too. PCView() lists others that were made and would
   have changed PCILU's result. */

/* -pc_T_dilu: only the diagonal is factored. */
GPUPC_EXTERN PetscErrorCode PCGPUSetDILU(PC pc, PetscBool dilu);
GPUPC_EXTERN PetscErrorCode PCGPUGetDILU(PC pc, PetscBool *dilu);

/* -pc_T_sweeps: Chow-Patel sweeps; 0 gives exact factors. */
GPUPC_EXTERN PetscErrorCode PCGPUSetSweeps(PC pc, PetscInt sweeps);
GPUPC_EXTERN PetscErrorCode PCGPUGetSweeps(PC pc, PetscInt *sweeps);

/* -pc_T_warm_start: sweeps start from the last factors while the pattern is unchanged. */
GPUPC_EXTERN PetscErrorCode PCGPUSetWarmStart(PC pc, PetscBool warm_start);
GPUPC_EXTERN PetscErrorCode PCGPUGetWarmStart(PC pc, PetscBool *warm_start);

/* -pc_T_precision: how the applied factors are stored. */
typedef enum { PC_GPU_PRECISION_SINGLE, PC_GPU_PRECISION_DOUBLE } PCGPUPrecision;
GPUPC_EXTERN PetscErrorCode PCGPUSetPrecision(PC pc, PCGPUPrecision precision);
GPUPC_EXTERN PetscErrorCode PCGPUGetPrecision(PC pc, PCGPUPrecision *precision);

/* -pc_T_resident: keep the Krylov iteration on the device. */
GPUPC_EXTERN PetscErrorCode PCGPUSetResident(PC pc, PetscBool resident);
GPUPC_EXTERN PetscErrorCode PCGPUGetResident(PC pc, PetscBool *resident);

/* -pc_gpuilu_solve_sweeps, -pc_gpuicc_solve_sweeps: Jacobi steps for each triangular solve; 0 is exact. */
GPUPC_EXTERN PetscErrorCode PCGPUSetSolveSweeps(PC pc, PetscInt solve_sweeps);
GPUPC_EXTERN PetscErrorCode PCGPUGetSolveSweeps(PC pc, PetscInt *solve_sweeps);

/* -pc_gpuilu_tile, -pc_gpuicc_tile: those steps invert diagonal tiles of 16, 32, 64 or 128 unknowns; 0 is none. */
GPUPC_EXTERN PetscErrorCode PCGPUSetTile(PC pc, PetscInt tile);
GPUPC_EXTERN PetscErrorCode PCGPUGetTile(PC pc, PetscInt *tile);

/* -pc_gpuisai_power: the inverses have the pattern of this power of the factors; 0 chooses. */
GPUPC_EXTERN PetscErrorCode PCGPUSetPower(PC pc, PetscInt power);
GPUPC_EXTERN PetscErrorCode PCGPUGetPower(PC pc, PetscInt *power);

/* -pc_gpuisai_relaxations: steps y += M (x - T y) after each inverse. With PETSC_DECIDE, the default, power 0
   may choose some. */
GPUPC_EXTERN PetscErrorCode PCGPUSetRelaxations(PC pc, PetscInt relaxations);
GPUPC_EXTERN PetscErrorCode PCGPUGetRelaxations(PC pc, PetscInt *relaxations);

/* A number that PCView() shows for this rank, by its name in docs/options.md. Not collective; needs PCSetUp(). */
GPUPC_EXTERN PetscErrorCode PCGPUGetFigure(PC pc, const char name[], PetscReal *value);

/* The next two calls are not collective, and need PCSetUp() first. They create sequential AIJ matrices for this
   rank's diagonal block, which the caller destroys; pass NULL for any that is not wanted. The matrices are in full
   precision and in the caller's numbering, so they are triangular only in the order of elimination. */

/* A ~ lower diagonal upper, with identities on the diagonals of lower and upper. */
GPUPC_EXTERN PetscErrorCode PCGPUCreateFactors(PC pc, Mat *lower, Mat *diagonal, Mat *upper);

/* The approximate inverses of those three, for gpuisai or for solve sweeps with tiles. */
GPUPC_EXTERN PetscErrorCode PCGPUCreateInverses(PC pc, Mat *lower, Mat *diagonal, Mat *upper);

#endif
