"""A clamped beam under its own weight, with FEniCSx.

Run: python3 fenicsx_elasticity.py gpuamg gpuisai
"""

import sys

import gpupc
import numpy as np
import ufl
from dolfinx import fem, la, mesh
from mpi4py import MPI
from petsc4py import PETSc


def rigid_body_modes(space: fem.FunctionSpace) -> PETSc.NullSpace:
    x, y, z = space.tabulate_dof_coordinates().T
    zero, one = np.zeros_like(x), np.ones_like(x)
    motions = [(one, zero, zero), (zero, one, zero), (zero, zero, one), (-y, x, zero), (z, zero, -x), (zero, -z, y)]
    modes = [la.create_petsc_vector(space.dofmap.index_map, space.dofmap.index_map_bs) for _ in motions]
    for mode, motion in zip(modes, motions, strict=True):
        with mode.localForm() as local:
            local.array[:] = np.column_stack(motion).ravel()
    la.orthonormalize(modes)
    return PETSc.NullSpace().create(vectors=modes)


def assemble_beam(cells: int) -> tuple[PETSc.Mat, PETSc.Vec, fem.Function]:
    beam = mesh.create_box(MPI.COMM_WORLD, [np.zeros(3), np.array([4.0, 1.0, 1.0])], [4 * cells, cells, cells])
    space = fem.VectorFunctionSpace(beam, ("Lagrange", 1))
    wall = fem.locate_dofs_geometrical(space, lambda x: np.isclose(x[0], 0))
    clamp = fem.dirichletbc(np.zeros(3, dtype=PETSc.ScalarType), wall, space)

    u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
    strain = ufl.sym(ufl.grad(u))
    stress = 2 * strain + 1.5 * ufl.tr(strain) * ufl.Identity(3)
    weight = fem.Constant(beam, np.array([0, 0, -1e-3], dtype=PETSc.ScalarType))

    matrix = fem.petsc.assemble_matrix(fem.form(ufl.inner(stress, ufl.grad(v)) * ufl.dx), bcs=[clamp])
    matrix.assemble()
    matrix.setNearNullSpace(rigid_body_modes(space))
    load = fem.petsc.assemble_vector(fem.form(ufl.inner(weight, v) * ufl.dx))
    load.ghostUpdate(addv=PETSc.InsertMode.ADD, mode=PETSc.ScatterMode.REVERSE)
    fem.petsc.set_bc(load, [clamp])
    return matrix, load, fem.Function(space)


def vectors_copied() -> int:
    return sum(int(PETSc.Log.Event(name).getPerfInfo()["count"]) for name in ("GPUPCVecToDev", "GPUPCVecToHost"))


def solve(matrix: PETSc.Mat, load: PETSc.Vec, displacement: fem.Function, pc_type: str) -> bool:
    """True if the answer is right, and only the load and the displacement crossed to and from the device."""
    ksp = PETSc.KSP().create(matrix.getComm())
    ksp.setOperators(matrix)
    ksp.setType("cg")
    ksp.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
    ksp.setTolerances(rtol=1e-8)
    ksp.getPC().setType(pc_type)
    ksp.setFromOptions()
    ksp.setUp()
    before = vectors_copied()
    ksp.solve(load, displacement.vector)
    copied = vectors_copied() - before
    displacement.x.scatter_forward()

    residual = (load - matrix * displacement.vector).norm() / load.norm()
    iterations = ksp.getIterationNumber()
    PETSc.Sys.Print(f"{pc_type}: {iterations} iterations, residual {residual:.0e}, {copied} vectors copied")
    return bool(residual < 1e-7 and copied == 2)


def main(pc_types: list[str]) -> int:
    gpupc.register()
    PETSc.Log.begin()
    system = assemble_beam(cells=6)
    outcomes = [solve(*system, pc_type) for pc_type in pc_types]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1:]))
