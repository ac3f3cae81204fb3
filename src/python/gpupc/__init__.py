"""gpupc's preconditioners for petsc4py. After register(), their types and options work as PETSc's own do.

Importing this package does not start PETSc, so that petsc4py.init() can still be called.
"""

from __future__ import annotations

import ctypes
import functools
import itertools
from pathlib import Path
from typing import TYPE_CHECKING

from . import _petsc

if TYPE_CHECKING:
    from petsc4py import PETSc

__all__ = [
    "figures",
    "library_path",
    "register",
    "set_cpr_weights",
    "set_discrete_gradient",
    "set_edge_constant_vectors",
]


def library_path() -> str:
    """The plugin, for the option -dll_append of any program on the same PETSc."""
    return str(Path(__file__).with_name("libgpupc.so"))


def register() -> None:
    """Adds the types, such as "gpuamg", and starts PETSc if need be. Call it on all ranks before making a solver."""
    _call("GPUPCRegisterAll")


def figures(pc: PETSc.PC) -> dict[str, float]:
    """The numbers that the view of a PC shows for this rank, by name. The PC must have been set up."""
    found = {}
    name, value = ctypes.create_string_buffer(256), ctypes.c_double()
    for index in itertools.count():
        _call("PCGPUGetFigureName", _handle(pc, "PC"), index, name, ctypes.c_size_t(len(name)))
        if not name.value:
            break
        _call("PCGPUGetFigure", _handle(pc, "PC"), name, ctypes.byref(value))
        found[name.value.decode()] = value.value
    return found


def set_cpr_weights(pc: PETSc.PC, weights: PETSc.Vec | None) -> None:
    """For gpucpr: a weight for each equation, which each set-up reads. With None it chooses them itself."""
    _call("PCGPUCPRSetWeights", _handle(pc, "PC"), None if weights is None else _handle(weights, "Vec"))


def set_discrete_gradient(pc: PETSc.PC, gradient: PETSc.Mat) -> None:
    """For gpuams: the matrix that takes values on the nodes to their differences along the edges."""
    _call("PCGPUAMSSetDiscreteGradient", _handle(pc, "PC"), _handle(gradient, "Mat"))


def set_edge_constant_vectors(pc: PETSc.PC, x: PETSc.Vec, y: PETSc.Vec, z: PETSc.Vec | None = None) -> None:
    """For gpuams, in the place of pc.setCoordinates(): the constant unit fields in the basis of the edge elements."""
    axes = _handle(x, "Vec"), _handle(y, "Vec"), None if z is None else _handle(z, "Vec")
    _call("PCGPUAMSSetEdgeConstantVectors", _handle(pc, "PC"), *axes)


@functools.cache
def _library() -> ctypes.CDLL:
    # Loading it would bring a second PETSc into the process, so this cannot be left to the library's own check.
    built, running = Path(__file__).with_name("built_for.txt").read_text(encoding="utf-8"), _petsc.describe()
    if built != running:
        raise RuntimeError(
            f"gpupc was built for {built}, but petsc4py uses {running}. Build it again: in gpupc's source folder, run "
            f"{_petsc.rebuild_command()}"
        )
    return ctypes.CDLL(library_path(), mode=ctypes.RTLD_GLOBAL)


def _call(function: str, *arguments: object) -> None:
    if code := getattr(_library(), function)(*arguments):
        _petsc.raise_error(code)


def _handle(argument: PETSc.Object, class_name: str) -> ctypes.c_void_p:
    from petsc4py import PETSc

    if not isinstance(argument, getattr(PETSc, class_name)):
        raise TypeError(f"expected a PETSc.{class_name}, but got {type(argument).__name__}")
    if not argument.handle:
        raise ValueError(f"the PETSc.{class_name} has not been created, or has been destroyed")
    return ctypes.c_void_p(argument.handle)
