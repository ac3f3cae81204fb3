"""The PETSc that petsc4py uses. The build runs this file to learn its place."""

import ctypes
import os
import shlex
import sys


def place() -> tuple[str, str]:
    """Its PETSC_DIR and PETSC_ARCH. This does not start PETSc."""
    import petsc4py.lib

    return petsc4py.get_config()["PETSC_DIR"], petsc4py.lib.getPathArchPETSc()[1]


def describe() -> str:
    """In the words of cmake/Python.cmake."""
    from petsc4py import PETSc

    major, minor, _ = PETSc.Sys.getVersion()
    scalars = "real" if PETSc.ScalarType is PETSc.RealType else "complex"
    index_bits = 8 * PETSc.IntType().itemsize
    return f"PETSc {major}.{minor} ({scalars}, {index_bits}-bit indices) in {os.path.realpath(os.path.join(*place()))}"


def rebuild_command() -> str:
    petsc_dir, petsc_arch = place()
    settings = f"cmake.define.PETSC_DIR={petsc_dir}", f"cmake.define.PETSC_ARCH={petsc_arch}"
    install = [sys.executable, "-m", "pip", "install", "--force-reinstall", "."]
    return shlex.join([*install, *(f"--config-settings={setting}" for setting in settings)])


def raise_error(code: int) -> None:
    """Through petsc4py's C interface, since in recent releases PETSc.Error(code) lacks the message."""
    from petsc4py import PETSc

    capsule = PETSc.__pyx_capi__["PyPetscError_Set"]
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int)(address_of(capsule, name_of(capsule)))(code)


if __name__ == "__main__":
    print(*place(), sep=";", end="")
