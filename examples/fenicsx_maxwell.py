"""curl curl u + u = f in a cube with conducting walls, with FEniCSx and gpuams."""

import sys

import gpupc
import numpy as np
import ufl
from dolfinx import cpp, fem, mesh
from mpi4py import MPI
from petsc4py import PETSc


def exact_field(cube: mesh.Mesh) -> ufl.core.expr.Expr:
    """It has no tangential part on the walls."""
    x, y, z = (ufl.sin(ufl.pi * coordinate) for coordinate in ufl.SpatialCoordinate(cube))
    return ufl.as_vector([y * z, z * x, x * y])


def assemble(edges: fem.FunctionSpace) -> tuple[PETSc.Mat, PETSc.Vec]:
    cube = edges.mesh
    faces = mesh.locate_entities_boundary(cube, 2, lambda x: np.full(x.shape[1], fill_value=True))
    walls = fem.dirichletbc(fem.Function(edges), fem.locate_dofs_topological(edges, 2, faces))

    u, v = ufl.TrialFunction(edges), ufl.TestFunction(edges)
    source = ufl.curl(ufl.curl(exact_field(cube))) + exact_field(cube)
    energy = (ufl.inner(ufl.curl(u), ufl.curl(v)) + ufl.inner(u, v)) * ufl.dx

    matrix = fem.petsc.assemble_matrix(fem.form(energy), bcs=[walls])
    matrix.assemble()
    load = fem.petsc.assemble_vector(fem.form(ufl.inner(source, v) * ufl.dx(degree=3)))
    load.ghostUpdate(addv=PETSc.InsertMode.ADD, mode=PETSc.ScatterMode.REVERSE)
    fem.petsc.set_bc(load, [walls])
    return matrix, load


def give_mesh(pc: PETSc.PC, edges: fem.FunctionSpace) -> None:
    """gpuams takes the calls for hypre's AMS too, such as pc.setHYPREDiscreteGradient(), if PETSc has hypre."""
    nodes = fem.FunctionSpace(edges.mesh, ("Lagrange", 1))
    gradient = cpp.fem.petsc.discrete_gradient(nodes._cpp_object, edges._cpp_object)
    gradient.assemble()
    gpupc.set_discrete_gradient(pc, gradient)
    pc.setCoordinates(nodes.tabulate_dof_coordinates()[: nodes.dofmap.index_map.size_local])


def norm(field: ufl.core.expr.Expr) -> float:
    own = fem.assemble_scalar(fem.form(ufl.inner(field, field) * ufl.dx(degree=3)))
    return float(np.sqrt(MPI.COMM_WORLD.allreduce(own)))


def main() -> int:
    gpupc.register()
    cube = mesh.create_unit_cube(MPI.COMM_WORLD, 12, 12, 12)
    edges = fem.FunctionSpace(cube, ("N1curl", 1))
    matrix, load = assemble(edges)

    ksp = PETSc.KSP().create(matrix.getComm())
    ksp.setOperators(matrix)
    ksp.setType("cg")
    ksp.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
    ksp.setTolerances(rtol=1e-8, max_it=30)
    ksp.getPC().setType("gpuams")
    give_mesh(ksp.getPC(), edges)
    ksp.setFromOptions()
    field = fem.Function(edges)
    ksp.solve(load, field.vector)
    field.x.scatter_forward()

    residual = (load - matrix * field.vector).norm() / load.norm()
    error = norm(field - exact_field(cube)) / norm(exact_field(cube))
    PETSc.Sys.Print(f"{ksp.getIterationNumber()} iterations, residual {residual:.0e}, error {error:.2f}")
    # The elements are of first order, and this mesh's own error is 0.12.
    return 0 if residual < 1e-7 and error < 0.15 else 1


if __name__ == "__main__":
    sys.exit(main())
