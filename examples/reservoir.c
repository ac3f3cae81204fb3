/* Water displaces oil in a layered reservoir, from an injector in one corner to a producer in the other. Each time step
   is fully implicit, and solved by Newton's method. The Jacobian is BAIJ with a block for each cell, so gpucpr needs no
   option. It builds its multigrid once, and later Jacobians only send new values. Try -ksp_view and -pc_type gpuisai.
 */
#include <gpupc.h>
#include <petscdmda.h>
#include <petscsnes.h>

enum { SIDE = 24, LAYERS = 6, TIME_STEPS = 4 };
enum { WATER, OIL, PHASES };

static const PetscReal time_step = 1, injection_rate = 0.1, compressibility = 1e-4, viscosity[PHASES] = {0.5, 2};

typedef struct {
  PetscScalar pressure, water;
} Cell;

static PetscScalar Saturation(Cell cell, int phase) { return phase == WATER ? cell.water : 1 - cell.water; }
static PetscScalar Mobility(Cell cell, int phase) { return PetscSqr(Saturation(cell, phase)) / viscosity[phase]; }
static PetscScalar Mass(Cell cell, int phase) {
  return Saturation(cell, phase) * (1 + compressibility * cell.pressure);
}

static PetscReal Permeability(PetscInt x, PetscInt y, PetscInt z) {
  return PetscPowReal(10, PetscSinReal(2.0 * z) + 0.5 * PetscSinReal(0.7 * x + 0.4 * y + z));
}

/* What leaves cell (x, y, z) through its faces and wells. The cells are wider than they are high. */
static PetscScalar Outflow(Cell ***cells, PetscInt x, PetscInt y, PetscInt z, int phase) {
  const Cell own = cells[z][y][x];
  PetscScalar outflow = 0;
  for (int face = 0; face < 6; ++face) {
    const int axis = face / 2, step = face % 2 ? 1 : -1;
    const PetscInt i = x + (axis == 0) * step, j = y + (axis == 1) * step, k = z + (axis == 2) * step;
    if (i < 0 || j < 0 || k < 0 || i == SIDE || j == SIDE || k == LAYERS) continue;
    const PetscReal transmissibility = (axis == 2 ? 20 : 2) / (1 / Permeability(x, y, z) + 1 / Permeability(i, j, k));
    const PetscScalar drop = own.pressure - cells[k][j][i].pressure;
    outflow += transmissibility * Mobility(PetscRealPart(drop) > 0 ? own : cells[k][j][i], phase) * drop;
  }
  if (x == 0 && y == 0 && phase == WATER) outflow -= injection_rate;
  if (x == SIDE - 1 && y == SIDE - 1) outflow += Permeability(x, y, z) * Mobility(own, phase) * own.pressure;
  return outflow;
}

/* A cell's equations are the balances of its two phases. `context` is the state at the start of the time step. */
static PetscErrorCode Residual(DMDALocalInfo *grid, void *state, void *residual, void *context) {
  Cell ***cells = state, ***before;
  PetscScalar(***balance)[PHASES] = residual;

  PetscFunctionBeginUser;
  PetscCall(DMDAVecGetArrayRead(grid->da, context, &before));
  for (PetscInt z = grid->zs; z < grid->zs + grid->zm; ++z) {
    for (PetscInt y = grid->ys; y < grid->ys + grid->ym; ++y) {
      for (PetscInt x = grid->xs; x < grid->xs + grid->xm; ++x) {
        for (int phase = 0; phase < PHASES; ++phase) {
          const PetscScalar gain = Mass(cells[z][y][x], phase) - Mass(before[z][y][x], phase);
          balance[z][y][x][phase] = gain / time_step + Outflow(cells, x, y, z, phase);
        }
      }
    }
  }
  PetscCall(DMDAVecRestoreArrayRead(grid->da, context, &before));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
  DM grid;
  Vec state, before;
  SNES newton;
  KSP ksp;
  PC pc;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(GPUPCRegisterAll());
  PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR,
                         SIDE, SIDE, LAYERS, PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, PHASES, 1, NULL, NULL, NULL,
                         &grid));
  PetscCall(DMSetMatType(grid, MATBAIJ));
  PetscCall(DMSetUp(grid));
  PetscCall(DMCreateGlobalVector(grid, &state));
  PetscCall(VecDuplicate(state, &before));
  PetscCall(VecStrideSet(state, 1, 0.2)); /* the water saturation */
  PetscCall(DMDASNESSetFunctionLocal(grid, INSERT_VALUES, Residual, before));

  /* SNES finds the Jacobian by differences. */
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &newton));
  PetscCall(SNESSetDM(newton, grid));
  PetscCall(SNESSetErrorIfNotConverged(newton, PETSC_TRUE));
  PetscCall(SNESGetKSP(newton, &ksp));
  PetscCall(KSPSetType(ksp, KSPBCGS));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCGPUCPR));
  PetscCall(SNESSetFromOptions(newton));

  for (int step = 1; step <= TIME_STEPS; ++step) {
    PetscInt newton_steps, iterations;
    PetscCall(VecCopy(state, before));
    PetscCall(SNESSolve(newton, NULL, state));
    PetscCall(SNESGetIterationNumber(newton, &newton_steps));
    PetscCall(SNESGetLinearSolveIterations(newton, &iterations));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "time step %d: %d Newton steps, %d linear iterations\n", step,
                          (int)newton_steps, (int)iterations));
  }

  PetscCall(SNESDestroy(&newton));
  PetscCall(VecDestroy(&state));
  PetscCall(VecDestroy(&before));
  PetscCall(DMDestroy(&grid));
  PetscCall(PetscFinalize());
  return 0;
}
