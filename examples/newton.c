/* Newton's method for three species that diffuse and react: -lap u_k + h^2 (u_k^3 + u_k u_(k+1) - 10 (k + 1)) = 0.
   The Jacobian is BAIJ with block size 3. Its pattern is analysed once; each step only sends new values. */
#include <gpupc.h>

enum { SPECIES = 3, SIDE = 40 };

static PetscErrorCode Linearize(Mat laplacian, Vec u, Vec residual, Mat jacobian) {
  const PetscReal h2 = 1.0 / (SIDE + 1) / (SIDE + 1);
  const PetscScalar *all;
  PetscScalar *f;
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatMult(laplacian, u, residual));
  PetscCall(MatCopy(laplacian, jacobian, SAME_NONZERO_PATTERN));
  PetscCall(VecGetOwnershipRange(u, &first, &end));
  PetscCall(VecGetArrayRead(u, &all));
  PetscCall(VecGetArray(residual, &f));
  for (PetscInt at = 0; at < end - first; at += SPECIES) {
    const PetscInt node = (first + at) / SPECIES;
    const PetscScalar *c = all + at;
    PetscScalar block[SPECIES][SPECIES] = {{0}};
    for (int k = 0; k < SPECIES; ++k) {
      const int next = (k + 1) % SPECIES;
      f[at + k] += h2 * (c[k] * c[k] * c[k] + c[k] * c[next] - 10.0 * (k + 1));
      block[k][k] = h2 * (3 * c[k] * c[k] + c[next]);
      block[k][next] = h2 * c[k];
    }
    PetscCall(MatSetValuesBlocked(jacobian, 1, &node, 1, &node, &block[0][0], ADD_VALUES));
  }
  PetscCall(VecRestoreArray(residual, &f));
  PetscCall(VecRestoreArrayRead(u, &all));
  PetscCall(MatAssemblyBegin(jacobian, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(jacobian, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateLaplacian(Mat *laplacian) {
  const PetscInt size = SPECIES * SIDE * SIDE, line = SPECIES * SIDE;
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(
      MatCreateBAIJ(PETSC_COMM_WORLD, SPECIES, PETSC_DECIDE, PETSC_DECIDE, size, size, 5, NULL, 4, NULL, laplacian));
  PetscCall(MatGetOwnershipRange(*laplacian, &first, &end));
  for (PetscInt i = first; i < end; ++i) {
    const PetscInt columns[] = {i - line, i % line >= SPECIES ? i - SPECIES : -1, i,
                                i % line < line - SPECIES ? i + SPECIES : -1, i + line < size ? i + line : -1};
    const PetscScalar values[] = {-1, -1, 4, -1, -1};
    PetscCall(MatSetValues(*laplacian, 1, &i, 5, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*laplacian, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*laplacian, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
  Mat laplacian, jacobian;
  Vec u, residual, step;
  KSP ksp;
  PC pc;
  PetscReal norm = 1;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(GPUPCRegisterAll());
  PetscCall(CreateLaplacian(&laplacian));
  PetscCall(MatDuplicate(laplacian, MAT_DO_NOT_COPY_VALUES, &jacobian));
  PetscCall(MatCreateVecs(laplacian, &u, &residual));
  PetscCall(VecDuplicate(u, &step));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, jacobian, jacobian));
  PetscCall(KSPSetType(ksp, KSPBCGS));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCGPUISAI));
  PetscCall(KSPSetFromOptions(ksp));

  for (int k = 0; k < 10; ++k) {
    PetscCall(Linearize(laplacian, u, residual, jacobian));
    PetscCall(VecNorm(residual, NORM_2, &norm));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "step %d: residual %.2e\n", k, (double)norm));
    if (norm < 1e-10) break;
    PetscCall(KSPSolve(ksp, residual, step));
    PetscCall(VecAXPY(u, -1, step));
  }

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&residual));
  PetscCall(VecDestroy(&step));
  PetscCall(MatDestroy(&jacobian));
  PetscCall(MatDestroy(&laplacian));
  PetscCall(PetscFinalize());
  return !(norm < 1e-10);
}
