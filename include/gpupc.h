/* Incomplete-factorization and multigrid preconditioners for PETSc on OpenCL devices. docs/options.md describes each
 * setting. */
#ifndef GPUPC_H
#define GPUPC_H

#include <petscksp.h>

#define GPUPC_VERSION_MAJOR 0
#define GPUPC_VERSION_MINOR 3
#define GPUPC_VERSION_PATCH 0
/* Whether this is that version or a later one. */
#define GPUPC_VERSION_GE(major, minor, patch)                                          \
  (GPUPC_VERSION_MAJOR * 1000000 + GPUPC_VERSION_MINOR * 1000 + GPUPC_VERSION_PATCH >= \
   1000000 * (major) + 1000 * (minor) + (patch))

#ifdef __cplusplus
#define GPUPC_EXTERN extern "C" __attribute__((visibility("default")))
#else
#define GPUPC_EXTERN extern __attribute__((visibility("default")))
#endif

#define PCGPUILU "gpuilu"       /* PCILU on the device */
#define PCGPUICC "gpuicc"       /* PCICC on the device */
#define PCGPUILUT "gpuilut"     /* threshold ILU, with a matching where the diagonal is weak */
#define PCGPUISAI "gpuisai"     /* approximate inverses of the factors: the fastest with one level */
#define PCGPUJACOBI "gpujacobi" /* PCPBJACOBI on the device */
#define PCGPUAMG "gpuamg"       /* smoothed-aggregation multigrid, with gpuisai as its smoother */
#define PCGPUCPR "gpucpr"       /* for reservoir Jacobians: gpuamg on the pressure, then gpuisai on the whole system */
#define PCGPUAMS "gpuams"       /* for Maxwell's equations on edge elements: gpuamg in two auxiliary spaces */

/* Registers the types; call it after PetscInitialize(). -dll_append does so for an unmodified program. */
GPUPC_EXTERN PetscErrorCode GPUPCRegisterAll(void);

/* Constructors for PCRegister(). */
GPUPC_EXTERN PetscErrorCode PCCreate_GPUILU(PC pc);
GPUPC_EXTERN PetscErrorCode PCCreate_GPUICC(PC pc);
GPUPC_EXTERN PetscErrorCode PCCreate_GPUILUT(PC pc);
GPUPC_EXTERN PetscErrorCode PCCreate_GPUISAI(PC pc);
GPUPC_EXTERN PetscErrorCode PCCreate_GPUJACOBI(PC pc);
GPUPC_EXTERN PetscErrorCode PCCreate_GPUAMG(PC pc);
GPUPC_EXTERN PetscErrorCode PCCreate_GPUCPR(PC pc);
GPUPC_EXTERN PetscErrorCode PCCreate_GPUAMS(PC pc);

/* -gpupc_device: "gpu", "cpu", an index, part of a name, or "" for the default. It holds for PCs set up later. */
GPUPC_EXTERN PetscErrorCode GPUPCSetDevice(const char request[]);
GPUPC_EXTERN PetscErrorCode GPUPCGetDevice(char request[], size_t size);

/* The settings below are logically collective. As elsewhere in PETSc, a setter does nothing to a PC whose type
   lacks the setting, and a getter raises an error. T is the type's name. Of PETSc's PCFactor...() calls, those for
   levels, orderings, shifts, the zero pivot, diagonal fill and a nonzero diagonal work too. PCView() lists others that
   were made and would have changed PCILU's result. For gpuamg, gpucpr and gpuams, the settings of gpuisai apply to the
   finest level. */

/* -pc_T_dilu: only the diagonal is factored. */
GPUPC_EXTERN PetscErrorCode PCGPUSetDILU(PC pc, PetscBool dilu);
GPUPC_EXTERN PetscErrorCode PCGPUGetDILU(PC pc, PetscBool *dilu);

/* -pc_T_matching, for the types with one level: first permute and scale the matrix to a large diagonal. Until this is
   set, gpuisai and gpuilut do so where the matrix needs it, and the getter gives false. */
GPUPC_EXTERN PetscErrorCode PCGPUSetMatching(PC pc, PetscBool matching);
GPUPC_EXTERN PetscErrorCode PCGPUGetMatching(PC pc, PetscBool *matching);

/* -pc_gpuilut_fill, -pc_gpuisai_fill: threshold factors with at most so many times the matrix's entries; 0 gives levels
   of fill. */
GPUPC_EXTERN PetscErrorCode PCGPUSetFill(PC pc, PetscReal fill);
GPUPC_EXTERN PetscErrorCode PCGPUGetFill(PC pc, PetscReal *fill);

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

/* -pc_T_solve_sweeps, for gpuilu, gpuicc and gpuilut: Jacobi steps for each triangular solve; 0 is exact. */
GPUPC_EXTERN PetscErrorCode PCGPUSetSolveSweeps(PC pc, PetscInt solve_sweeps);
GPUPC_EXTERN PetscErrorCode PCGPUGetSolveSweeps(PC pc, PetscInt *solve_sweeps);

/* -pc_T_tile, likewise: those steps invert diagonal tiles of 16, 32, 64 or 128 unknowns; 0 is none. */
GPUPC_EXTERN PetscErrorCode PCGPUSetTile(PC pc, PetscInt tile);
GPUPC_EXTERN PetscErrorCode PCGPUGetTile(PC pc, PetscInt *tile);

/* -pc_gpuisai_power: the inverses have the pattern of this power of the factors. PETSC_DECIDE, the default,
   chooses it. */
GPUPC_EXTERN PetscErrorCode PCGPUSetPower(PC pc, PetscInt power);
GPUPC_EXTERN PetscErrorCode PCGPUGetPower(PC pc, PetscInt *power);

/* -pc_gpuisai_relaxations: steps y += M (x - T y) after each inverse. With PETSC_DECIDE, the default, there may
   be some if the power is chosen too. */
GPUPC_EXTERN PetscErrorCode PCGPUSetRelaxations(PC pc, PetscInt relaxations);
GPUPC_EXTERN PetscErrorCode PCGPUGetRelaxations(PC pc, PetscInt *relaxations);

/* -pc_gpuisai_multigrid_fallback: where the matrix has modes so weak that one level would report convergence with a
   large error, gpuamg takes its place. That is the default. */
GPUPC_EXTERN PetscErrorCode PCGPUSetMultigridFallback(PC pc, PetscBool fallback);
GPUPC_EXTERN PetscErrorCode PCGPUGetMultigridFallback(PC pc, PetscBool *fallback);

/* -pc_T_expected_solves, for gpuisai, gpuilut, gpuamg and gpucpr: how many solves a search may count on to repay its
   cost. PETSC_DECIDE, the default, starts low, and searches further once the PC has been used more. */
GPUPC_EXTERN PetscErrorCode PCGPUSetExpectedSolves(PC pc, PetscInt solves);
GPUPC_EXTERN PetscErrorCode PCGPUGetExpectedSolves(PC pc, PetscInt *solves);

/* -pc_T_refresh, for gpuamg, gpucpr and gpuams: how much a set-up for new values renews. Each depth includes those
   before it. With AUTO, the default, the values and the solves decide. gpuams renews at least the transfers. */
typedef enum {
  PC_GPU_REFRESH_AUTO,
  PC_GPU_REFRESH_SMOOTHER,  /* the finest level */
  PC_GPU_REFRESH_GALERKIN,  /* the coarse levels, from the old transfers */
  PC_GPU_REFRESH_TRANSFERS, /* all numbers */
  PC_GPU_REFRESH_ALL        /* also the aggregates and all other choices */
} PCGPURefresh;
GPUPC_EXTERN PetscErrorCode PCGPUSetRefresh(PC pc, PCGPURefresh depth);
GPUPC_EXTERN PetscErrorCode PCGPUGetRefresh(PC pc, PCGPURefresh *depth);

/* The PCGPUAMG...() calls also set the multigrid of gpucpr, whose options start with -pressure_pc_gpuamg_, and both of
   gpuams, whose options start with -nodal_pc_gpuamg_ and -gradient_pc_gpuamg_. Its getters read the nodal one. */

/* -pc_gpuamg_threshold: couplings are strong from this fraction of their rows' largest. */
GPUPC_EXTERN PetscErrorCode PCGPUAMGSetThreshold(PC pc, PetscReal threshold);
GPUPC_EXTERN PetscErrorCode PCGPUAMGGetThreshold(PC pc, PetscReal *threshold);

/* -pc_gpuamg_agg_nsmooths: Jacobi steps that smooth the prolongator. */
GPUPC_EXTERN PetscErrorCode PCGPUAMGSetNSmooths(PC pc, PetscInt steps);
GPUPC_EXTERN PetscErrorCode PCGPUAMGGetNSmooths(PC pc, PetscInt *steps);

/* -pc_gpuamg_coarse_eq_limit: a level with at most so many rows is the last, and is inverted. */
GPUPC_EXTERN PetscErrorCode PCGPUAMGSetCoarseEqLim(PC pc, PetscInt rows);
GPUPC_EXTERN PetscErrorCode PCGPUAMGGetCoarseEqLim(PC pc, PetscInt *rows);

/* -pc_gpuamg_process_eq_limit: a rank takes over the coarse rows of the following ranks, up to so many. */
GPUPC_EXTERN PetscErrorCode PCGPUAMGSetProcEqLim(PC pc, PetscInt rows);
GPUPC_EXTERN PetscErrorCode PCGPUAMGGetProcEqLim(PC pc, PetscInt *rows);

/* -pc_gpuamg_reuse_interpolation: new values keep the aggregates and the patterns while they serve. */
GPUPC_EXTERN PetscErrorCode PCGPUAMGSetReuseInterpolation(PC pc, PetscBool reuse);
GPUPC_EXTERN PetscErrorCode PCGPUAMGGetReuseInterpolation(PC pc, PetscBool *reuse);

/* -pc_gpuamg_levels: at most so many levels. */
GPUPC_EXTERN PetscErrorCode PCGPUAMGSetLevels(PC pc, PetscInt levels);
GPUPC_EXTERN PetscErrorCode PCGPUAMGGetLevels(PC pc, PetscInt *levels);

/* -pc_gpuamg_smoother: on the finest level. */
typedef enum {
  PC_GPUAMG_SMOOTHER_AUTO,
  PC_GPUAMG_SMOOTHER_ISAI,
  PC_GPUAMG_SMOOTHER_ILU,
  PC_GPUAMG_SMOOTHER_JACOBI
} PCGPUAMGSmoother;
GPUPC_EXTERN PetscErrorCode PCGPUAMGSetSmoother(PC pc, PCGPUAMGSmoother smoother);
GPUPC_EXTERN PetscErrorCode PCGPUAMGGetSmoother(PC pc, PCGPUAMGSmoother *smoother);

/* -pc_gpuamg_coarse_smoother: on the other levels. */
GPUPC_EXTERN PetscErrorCode PCGPUAMGSetCoarseSmoother(PC pc, PCGPUAMGSmoother smoother);
GPUPC_EXTERN PetscErrorCode PCGPUAMGGetCoarseSmoother(PC pc, PCGPUAMGSmoother *smoother);

/* -pc_gpuamg_smoothing_steps: before and after each coarse correction. */
GPUPC_EXTERN PetscErrorCode PCGPUAMGSetSmoothingSteps(PC pc, PetscInt steps);
GPUPC_EXTERN PetscErrorCode PCGPUAMGGetSmoothingSteps(PC pc, PetscInt *steps);

/* -pc_gpucpr_pressure_index: which unknown of a cell is the pressure. With PETSC_DECIDE it is found from the matrix. */
GPUPC_EXTERN PetscErrorCode PCGPUCPRSetPressureIndex(PC pc, PetscInt index);
GPUPC_EXTERN PetscErrorCode PCGPUCPRGetPressureIndex(PC pc, PetscInt *index);

/* -pc_gpucpr_weights: how a cell's equations are combined. */
typedef enum { PC_GPUCPR_WEIGHTING_QUASI_IMPES, PC_GPUCPR_WEIGHTING_SUM } PCGPUCPRWeighting;
GPUPC_EXTERN PetscErrorCode PCGPUCPRSetWeighting(PC pc, PCGPUCPRWeighting weighting);
GPUPC_EXTERN PetscErrorCode PCGPUCPRGetWeighting(PC pc, PCGPUCPRWeighting *weighting);

/* A weight for each equation, in the place of those above, or NULL. The PC keeps a reference, and reads the values at
   each set-up. */
GPUPC_EXTERN PetscErrorCode PCGPUCPRSetWeights(PC pc, Vec weights);
GPUPC_EXTERN PetscErrorCode PCGPUCPRGetWeights(PC pc, Vec *weights);

/* gpuams needs the discrete gradient: an AIJ matrix with a row for each edge, as the preconditioning matrix has, and a
   column for each node. The PC keeps a reference. PCHYPRESetDiscreteGradient() does the same. */
GPUPC_EXTERN PetscErrorCode PCGPUAMSSetDiscreteGradient(PC pc, Mat gradient);

/* It also needs PCSetCoordinates() for the nodes that the rank owns, or else the constant fields (1, 0, 0), (0, 1, 0)
   and (0, 0, 1) in the basis of the edge elements. In 2D, z is NULL. The values are copied.
   PCHYPRESetEdgeConstantVectors() does the same. */
GPUPC_EXTERN PetscErrorCode PCGPUAMSSetEdgeConstantVectors(PC pc, Vec x, Vec y, Vec z);

/* A number that PCView() shows for this rank, by its name in docs/options.md. Not collective; needs PCSetUp(). */
GPUPC_EXTERN PetscErrorCode PCGPUGetFigure(PC pc, const char name[], PetscReal *value);

/* The name of that rank's figure with this index, from 0 on, or "" beyond the last. Likewise. */
GPUPC_EXTERN PetscErrorCode PCGPUGetFigureName(PC pc, int index, char name[], size_t size);

/* The next two calls are not collective, and need PCSetUp() first. They create sequential AIJ matrices for this
   rank's diagonal block, which the caller destroys; pass NULL for any that is not wanted. The matrices are in full
   precision and in the caller's numbering, so they are triangular only in the order of elimination. Ranks that share a
   device need -gpupc_group_size 1. */

/* A ~ lower diagonal upper, with identities on the diagonals of lower and upper. After a matching, lower also undoes
   its scaling of the rows, and upper its scaling and permutation of the columns. */
GPUPC_EXTERN PetscErrorCode PCGPUCreateFactors(PC pc, Mat *lower, Mat *diagonal, Mat *upper);

/* The approximate inverses of those three, for gpuisai or for solve sweeps with tiles. */
GPUPC_EXTERN PetscErrorCode PCGPUCreateInverses(PC pc, Mat *lower, Mat *diagonal, Mat *upper);

#endif
