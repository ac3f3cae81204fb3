! PETSc calls a Fortran monitor through a function of its own library, which must not pass for one of PETSc's monitors.
module own_memory
#include <petsc/finclude/petscksp.h>
  use petscksp
  implicit none
  PetscInt, parameter :: n = 10
  PetscScalar :: solution(n), seen = 0
contains
  subroutine monitor(ksp, iteration, norm, context, ierr)
    KSP :: ksp
    PetscInt :: iteration, context
    PetscReal :: norm
    PetscErrorCode :: ierr
    if (iteration == 1) seen = solution(3)
    ierr = 0
  end subroutine
end module

program own_array
  use own_memory
  implicit none
  PetscInt, parameter :: one = 1
  PetscScalar, parameter :: four = 4, eight = 8
  Mat :: A
  Vec :: x, b
  KSP :: ksp
  PetscInt :: i
  PetscErrorCode :: ierr

  PetscCallA(PetscInitialize(ierr))
  PetscCallA(MatCreateSeqAIJ(PETSC_COMM_SELF, n, n, one, PETSC_NULL_INTEGER, A, ierr))
  do i = 0, n - 1
    PetscCallA(MatSetValue(A, i, i, four, INSERT_VALUES, ierr))
  end do
  PetscCallA(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY, ierr))
  PetscCallA(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY, ierr))
  PetscCallA(VecCreateSeqWithArray(PETSC_COMM_SELF, one, n, solution, x, ierr))
  PetscCallA(VecDuplicate(x, b, ierr))
  PetscCallA(VecSet(b, eight, ierr))

  PetscCallA(KSPCreate(PETSC_COMM_SELF, ksp, ierr))
  PetscCallA(KSPSetOperators(ksp, A, A, ierr))
  PetscCallA(KSPSetFromOptions(ksp, ierr))
  PetscCallA(KSPMonitorSet(ksp, monitor, 0, PETSC_NULL_FUNCTION, ierr))
  PetscCallA(KSPSolve(ksp, b, x, ierr))
  print '(a, f5.3)', 'the monitor saw ', real(seen)

  PetscCallA(KSPDestroy(ksp, ierr))
  PetscCallA(VecDestroy(x, ierr))
  PetscCallA(VecDestroy(b, ierr))
  PetscCallA(MatDestroy(A, ierr))
  PetscCallA(PetscFinalize(ierr))
end program
