/* Stokes flow in a square cavity under a moving lid, on a staggered grid. The solver is PETSc's fieldsplit with a Schur
   complement, with gpuamg for the velocities, and all of it stays on the device. Try -ksp_view and -da_refine 4. */
#include <gpupc.h>
#include <petscdmda.h>
#include <petscksp.h>

/* A cell has the velocities through its upper faces along x and y, and then its pressure. */
enum { AXES = 2, PRESSURE = AXES, UNKNOWNS };

/* The command line overrides these. */
static const char *const solver[][2] = {{"-ksp_type", "fgmres"},
                                        {"-pc_type", "fieldsplit"},
                                        {"-pc_fieldsplit_0_fields", "0,1"},
                                        {"-pc_fieldsplit_1_fields", "2"},
                                        {"-pc_fieldsplit_type", "schur"},
                                        {"-pc_fieldsplit_schur_fact_type", "upper"},
                                        {"-pc_fieldsplit_schur_precondition", "selfp"},
                                        {"-fieldsplit_0_ksp_type", "preonly"},
                                        {"-fieldsplit_0_pc_type", "gpuamg"},
                                        {"-fieldsplit_1_ksp_type", "preonly"},
                                        {"-fieldsplit_1_pc_type", "gpujacobi"}};

static MatStencil Moved(MatStencil from, int axis, int step, PetscInt unknown) {
  const MatStencil to = {.i = from.i + (axis == 0) * step, .j = from.j + (axis == 1) * step, .c = unknown};
  return to;
}

static PetscInt Along(MatStencil place, int axis) { return axis == 0 ? place.i : place.j; }

static PetscErrorCode Add(Mat matrix, MatStencil row, MatStencil column, PetscScalar value) {
  return MatSetValuesStencil(matrix, 1, &row, 1, &column, &value, ADD_VALUES);
}

/* The momentum balance of one velocity, and its share in the mass balances of the cells on its two sides. */
static PetscErrorCode AssembleVelocity(Mat matrix, MatStencil velocity, PetscInt side) {
  const int normal = (int)velocity.c;

  PetscFunctionBeginUser;
  PetscCall(Add(matrix, velocity, velocity, 2 * AXES));
  if (Along(velocity, normal) == side - 1) PetscFunctionReturn(0); /* on a wall, where it is zero */
  for (int axis = 0; axis < AXES; ++axis) {
    const PetscInt free_velocities = axis == normal ? side - 1 : side;
    for (int step = -1; step <= 1; step += 2) {
      const MatStencil neighbour = Moved(velocity, axis, step, normal);
      if (Along(neighbour, axis) >= 0 && Along(neighbour, axis) < free_velocities) {
        PetscCall(Add(matrix, velocity, neighbour, -1));
      } else if (axis != normal) {
        PetscCall(Add(matrix, velocity, velocity, 1)); /* the wall is half a cell away */
      }
    }
  }
  for (int step = 0; step <= 1; ++step) {
    const MatStencil pressure = Moved(velocity, normal, step, PRESSURE);
    PetscCall(Add(matrix, velocity, pressure, 2 * step - 1));
    PetscCall(Add(matrix, pressure, velocity, 2 * step - 1));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Assemble(DM grid, Mat matrix, Vec rhs) {
  DMDALocalInfo own;
  PetscScalar ***force;

  PetscFunctionBeginUser;
  PetscCall(DMDAGetLocalInfo(grid, &own));
  PetscCall(DMDAVecGetArrayDOF(grid, rhs, &force));
  for (PetscInt j = own.ys; j < own.ys + own.ym; ++j) {
    for (PetscInt i = own.xs; i < own.xs + own.xm; ++i) {
      for (PetscInt axis = 0; axis < AXES; ++axis) {
        const MatStencil velocity = {.i = i, .j = j, .c = axis};
        PetscCall(AssembleVelocity(matrix, velocity, own.mx));
      }
      if (j == own.my - 1 && i < own.mx - 1) force[j][i][0] = 2; /* the lid has the speed 1 */
    }
  }
  PetscCall(DMDAVecRestoreArrayDOF(grid, rhs, &force));
  PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
  DM grid;
  Mat matrix;
  Vec flow, rhs;
  KSP ksp;
  PetscInt iterations;
  PetscReal backflow;

  for (size_t k = 0; k < sizeof solver / sizeof *solver; ++k)
    PetscCall(PetscOptionsSetValue(NULL, solver[k][0], solver[k][1]));
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(GPUPCRegisterAll());
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, 65, 65, PETSC_DECIDE,
                         PETSC_DECIDE, UNKNOWNS, 1, NULL, NULL, &grid));
  PetscCall(DMSetFromOptions(grid));
  PetscCall(DMSetUp(grid));
  PetscCall(DMCreateMatrix(grid, &matrix));
  PetscCall(DMCreateGlobalVector(grid, &rhs));
  PetscCall(VecDuplicate(rhs, &flow));
  PetscCall(Assemble(grid, matrix, rhs));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, matrix, matrix));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, rhs, flow));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(VecStrideMin(flow, 0, NULL, &backflow));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%d iterations; the fastest backflow is %.2f of the lid's speed\n",
                        (int)iterations, (double)-backflow));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&flow));
  PetscCall(VecDestroy(&rhs));
  PetscCall(MatDestroy(&matrix));
  PetscCall(DMDestroy(&grid));
  PetscCall(PetscFinalize());
  return 0;
}
