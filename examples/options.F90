! A Fortran program needs no bindings: it is given the plugin and the type as options.
! Run: ./options -dll_append /path/to/libgpupc.so -pc_type gpuisai
program options
#include <petsc/finclude/petscksp.h>
  use petscksp
  implicit none
  PetscInt, parameter :: side = 50, n = side*side
  PetscScalar, parameter :: one = 1, four = 4
  Mat :: A
  Vec :: x, b
  KSP :: ksp
  PetscInt :: i, first, last
  PetscErrorCode :: ierr

  PetscCallA(PetscInitialize(ierr))
  PetscCallA(MatCreate(PETSC_COMM_WORLD, A, ierr))
  PetscCallA(MatSetSizes(A, PETSC_DECIDE, PETSC_DECIDE, n, n, ierr))
  PetscCallA(MatSetFromOptions(A, ierr))
  PetscCallA(MatSetUp(A, ierr))
  PetscCallA(MatGetOwnershipRange(A, first, last, ierr))
  do i = first, last - 1
    call put(i, four)
    if (mod(i, side) > 0) call put(i - 1, -one)
    if (mod(i + 1, side) > 0) call put(i + 1, -one)
    if (i >= side) call put(i - side, -one)
    if (i + side < n) call put(i + side, -one)
  end do
  PetscCallA(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY, ierr))
  PetscCallA(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY, ierr))
  PetscCallA(MatCreateVecs(A, x, b, ierr))
  PetscCallA(VecSet(b, one, ierr))

  PetscCallA(KSPCreate(PETSC_COMM_WORLD, ksp, ierr))
  PetscCallA(KSPSetOperators(ksp, A, A, ierr))
  PetscCallA(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE, ierr))
  PetscCallA(KSPSetFromOptions(ksp, ierr))
  PetscCallA(KSPSolve(ksp, b, x, ierr))

  PetscCallA(KSPDestroy(ksp, ierr))
  PetscCallA(VecDestroy(x, ierr))
  PetscCallA(VecDestroy(b, ierr))
  PetscCallA(MatDestroy(A, ierr))
  PetscCallA(PetscFinalize(ierr))

contains
  subroutine put(j, entry)
    PetscInt, intent(in) :: j
    PetscScalar, intent(in) :: entry
    PetscCallA(MatSetValue(A, i, j, entry, INSERT_VALUES, ierr))
  end subroutine
end program
