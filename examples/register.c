/* Links the library and registers one type by hand, then solves a Poisson problem with it. */
#include <gpupc.h>

int main(int argc, char **argv) {
  const PetscInt side = 50, size = side * side;
  Mat A;
  Vec x, b;
  KSP ksp;
  PC pc;
  PetscInt first, end, iterations;
  KSPConvergedReason reason;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PCRegister(PCGPUISAI, PCCreate_GPUISAI));

  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, size, size, 5, NULL, 4, NULL, &A));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt i = first; i < end; ++i) {
    /* PETSc skips negative columns. */
    const PetscInt columns[] = {i - side, i % side ? i - 1 : -1, i, (i + 1) % side ? i + 1 : -1,
                                i + side < size ? i + side : -1};
    const PetscScalar values[] = {-1, -1, 4, -1, -1};
    PetscCall(MatSetValues(A, 1, &i, 5, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 1));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCGPUISAI));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(
      PetscPrintf(PETSC_COMM_WORLD, "%s in %" PetscInt_FMT " iterations\n", KSPConvergedReasons[reason], iterations));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return reason < 0;
}
