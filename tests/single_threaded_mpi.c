/* Starts MPI at the level that allows no threads, and prints the view of a PC. */
#include <gpupc.h>

int main(int argc, char **argv) {
  Mat matrix;
  PC pc;
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SINGLE, &provided);
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(GPUPCRegisterAll());
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 1, 1, 1, NULL, &matrix));
  PetscCall(MatSetValue(matrix, 0, 0, 1, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  PetscCall(PCCreate(PETSC_COMM_SELF, &pc));
  PetscCall(PCSetType(pc, PCGPUJACOBI));
  PetscCall(PCSetOperators(pc, matrix, matrix));
  PetscCall(PCSetUp(pc));
  PetscCall(PCView(pc, NULL));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&matrix));
  PetscCall(PetscFinalize());
  return MPI_Finalize();
}
