#!/usr/bin/env bash
# Installs the Python package into a fresh environment, and uses it there once its source is gone.
# Usage: pip_install.sh folder|sdist|git SOURCE PYTHON MPIEXEC, where PYTHON has petsc4py.
set -euo pipefail
way=$1 source=$2 python=$3 mpiexec=$4
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PETSC_DIR PETSC_ARCH # the build must learn them from petsc4py
# With the folders of the project's own build, ccache has all the objects already.
mkdir tmp
export TMPDIR=$scratch/tmp CCACHE_BASEDIR=$scratch SKBUILD_BUILD_DIR=build

"$source/tests/snapshot.sh" "$source" origin
"$python" -m venv --system-site-packages venv
case $way in
folder) venv/bin/pip install ./origin ;;
git) venv/bin/pip install --no-cache-dir "git+file://$scratch/origin" ;;
sdist)
  venv/bin/pip install build
  venv/bin/python -m build --sdist --outdir . origin
  rm -rf origin
  venv/bin/pip install --no-cache-dir gpupc-*.tar.gz
  ;;
esac
rm -rf origin
unset TMPDIR # whose path is too long for MPI's sockets

for ranks in 1 2; do "$mpiexec" -n $ranks venv/bin/python -B "$source/tests/python_package.py"; done
plugin=$(venv/bin/python -c 'import gpupc; print(gpupc.library_path())')
venv/bin/python "$source/examples/poisson.py" -dll_append "$plugin"

# Debian's petsc4py takes the PETSc that PETSC_DIR names. The link petsc-complex would need that build's headers.
if [[ $python == /usr/bin/* ]]; then
  real=$(readlink -f /usr/lib/petscdir/petsc-real)
  if PETSC_DIR=${real%real}complex venv/bin/python -c 'import gpupc; gpupc.register()' 2>log; then exit 1; fi
  cat log
  grep -q 'built for PETSc .*(real.*, but petsc4py uses PETSc .*(complex.* pip install .*PETSC_DIR=[^ ]*complex' log
fi
