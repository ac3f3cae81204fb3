"""The installed package, on any number of ranks."""

import sys
import unittest

import gpupc
import numpy as np

assert "petsc4py.PETSc" not in sys.modules, "importing gpupc must leave room for petsc4py.init()"
from petsc4py import PETSc  # noqa: E402

SIDE = 30
gpupc.register()


def matrix_of(dense, block_size=1):
    matrix = PETSc.Mat().createAIJ(dense.shape, bsize=block_size, nnz=(16, 16))
    for row in range(*matrix.getOwnershipRange()):
        columns = np.flatnonzero(dense[row]).astype(PETSc.IntType)
        matrix.setValues(row, columns, dense[row, columns])
    matrix.assemble()
    return matrix


def vector_of(matrix, values):
    vector = matrix.createVecLeft()
    vector.array[:] = values[slice(*vector.getOwnershipRange())]
    return vector


def differences(points):
    return np.diff(np.eye(points), axis=0)


def laplacian():
    line = 2 * np.eye(SIDE) - np.eye(SIDE, k=1) - np.eye(SIDE, k=-1)
    return np.kron(line, np.eye(SIDE)) + np.kron(np.eye(SIDE), line)


def solver_for(matrix, pc_type):
    ksp = PETSc.KSP().create()
    ksp.setOperators(matrix)
    ksp.setPCSide(PETSc.PC.Side.RIGHT)
    ksp.setTolerances(rtol=1e-10)
    ksp.getPC().setType(pc_type)
    return ksp


class Package(unittest.TestCase):
    def assert_solves(self, ksp, most_iterations):
        matrix, _ = ksp.getOperators()
        known = vector_of(matrix, np.random.default_rng(1).random(matrix.size[0]))
        found = known.duplicate()
        ksp.solve(matrix * known, found)
        self.assertLess((found - known).norm(), 1e-6 * known.norm())
        self.assertLessEqual(ksp.getIterationNumber(), most_iterations)

    def test_figures_describe_a_solve(self):
        ksp = solver_for(matrix_of(laplacian()), "gpuamg")
        self.assert_solves(ksp, 15)
        figures = gpupc.figures(ksp.getPC())
        self.assertEqual(figures["level_0_rows"], SIDE**2)
        self.assertEqual(figures["group_ranks"], PETSc.COMM_WORLD.size)
        self.assertEqual(figures["resident"], 1)

    def test_weights_of_one_add_up_the_equations(self):
        matrix = matrix_of(np.kron(laplacian(), [[1, 0], [0.5, 0]]) + np.kron(np.eye(SIDE**2), [[0, 1], [0, -1]]), 2)
        ones = vector_of(matrix, np.ones(matrix.size[0]))

        def applied(weighting, weights):
            ksp = solver_for(matrix, "gpucpr")
            PETSc.Options()["pc_gpucpr_weights"] = weighting
            ksp.setFromOptions()
            gpupc.set_cpr_weights(ksp.getPC(), weights)
            self.assert_solves(ksp, 30)
            result = ones.duplicate()
            ksp.getPC().apply(ones, result)
            return result

        by_option = applied("sum", None)
        self.assertLess((applied("quasi_impes", ones) - by_option).norm(), 1e-9 * by_option.norm())
        uneven = vector_of(matrix, np.tile([1, 0.9], SIDE**2))
        self.assertGreater((applied("sum", uneven) - by_option).norm(), 1e-4 * by_option.norm())

    def test_gpuams_takes_a_mesh_of_squares(self):
        step, nodes, cells = differences(SIDE + 1), np.eye(SIDE + 1), np.eye(SIDE)
        gradient = np.vstack([np.kron(nodes, step), np.kron(step, nodes)])
        curl = np.hstack([-np.kron(step, cells), np.kron(cells, step)])
        matrix = matrix_of(curl.T @ curl + np.eye(len(gradient)) / SIDE**2)
        along_x = np.repeat([1, 0], len(gradient) // 2)
        ksp = solver_for(matrix, "gpuams")
        gpupc.set_discrete_gradient(ksp.getPC(), matrix_of(gradient))
        gpupc.set_edge_constant_vectors(ksp.getPC(), vector_of(matrix, along_x), vector_of(matrix, 1 - along_x))
        self.assert_solves(ksp, 20)

    def test_bad_arguments_name_the_cause(self):
        ksp = solver_for(matrix_of(laplacian()), "gpuisai")
        with self.assertRaisesRegex(PETSc.Error, r"Call PCSetUp\(\) first"):
            gpupc.figures(ksp.getPC())
        with self.assertRaisesRegex(TypeError, "expected a PETSc.PC, but got KSP"):
            gpupc.figures(ksp)
        with self.assertRaisesRegex(ValueError, "the PETSc.Vec has not been created"):
            gpupc.set_cpr_weights(ksp.getPC(), PETSc.Vec())


if __name__ == "__main__":
    unittest.main()
