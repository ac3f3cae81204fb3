"""Solves a Poisson problem from petsc4py. Run: python3 poisson.py -dll_append /path/to/libgpupc.so"""

import sys

import petsc4py

petsc4py.init(sys.argv)
from petsc4py import PETSc  # noqa: E402


def main(side: int = 50) -> int:
    matrix = PETSc.Mat().createAIJ(side * side, nnz=5)
    for i in range(*matrix.getOwnershipRange()):
        row, column = divmod(i, side)
        matrix.setValue(i, i, 4.0)
        for y, x in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if 0 <= x < side and 0 <= y < side:
                matrix.setValue(i, y * side + x, -1.0)
    matrix.assemble()
    solution, rhs = matrix.createVecs()
    rhs.set(1.0)

    ksp = PETSc.KSP().create()
    ksp.setOperators(matrix)
    ksp.setType("cg")
    ksp.getPC().setType("gpuisai")
    ksp.setFromOptions()
    ksp.solve(rhs, solution)
    PETSc.Sys.Print(f"{ksp.getIterationNumber()} iterations")
    return 0 if ksp.getConvergedReason() > 0 else 1


if __name__ == "__main__":
    sys.exit(main())
