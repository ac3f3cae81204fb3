#!/usr/bin/env bash
# Installs the project as users do, deletes what it was built from, and runs a PETSc tutorial with gpuisai.
# Usage: install.sh deb|fetch SOURCE TUTORIAL.c
set -euo pipefail
source=$2 tutorial=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export CCACHE_BASEDIR=$scratch CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# A repository of the working tree as it is now.
mkdir origin
cp -r "$source"/{CMakeLists.txt,LICENSE,README.md,bench,cmake,docs,include,kernels,src} origin
git -C origin init -q -b main
git -C origin add .
git -C origin -c user.name=test -c user.email=test@localhost commit -q -m snapshot

mkdir user
cp "$source/examples/register.c" user
user_project() {
  printf '%s\n' 'cmake_minimum_required(VERSION 3.21)' 'project(user C)' 'set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)' \
    "$@" 'add_executable(register register.c)' 'target_link_libraries(register gpupc::gpupc)' \
    'install(TARGETS register)' >user/CMakeLists.txt
}

prefix=$scratch/root/usr
if [[ $1 == deb ]]; then
  cmake -S origin -B build -DGPUPC_PEERS=OFF
  cmake --build build --target package
  dpkg-deb --field build/*.deb Depends | grep petsc
  dpkg-deb --extract build/*.deb root
else
  user_project 'include(FetchContent)' \
    "FetchContent_Declare(gpupc GIT_REPOSITORY file://$scratch/origin GIT_TAG main)" 'FetchContent_MakeAvailable(gpupc)'
  cmake -S user -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$prefix"
  cmake --build build
  build/register
  cmake --install build
fi
rm -rf build origin

PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name gpupc.pc)")
export PKG_CONFIG_PATH
plugin=$(pkg-config --variable=plugin gpupc)
read -ra petsc <<<"$(pkg-config --cflags --libs PETSc)"
mpicc "$tutorial" "${petsc[@]}" -lm -o tutorial
./tutorial -dll_append "$plugin" -pc_type gpuisai -ksp_converged_reason -ksp_view | tee log
grep -q CONVERGED_RTOL log
grep -q 'resident on the device' log

if nm -D --defined-only "$plugin" | grep -vE ' (GPUPC|PCGPU|PCCreate_GPU|PetscDLLibraryRegister_gpupc)'; then
  echo "Those names must not be exported." >&2
  exit 1
fi

read -ra flags <<<"$(pkg-config --cflags --libs gpupc)"
mpicc user/register.c "${flags[@]}" -Wl,-rpath,"$(dirname "$plugin")" -o register
./register
user_project 'find_package(gpupc REQUIRED)'
cmake -S user -B found -DCMAKE_PREFIX_PATH="$prefix"
cmake --build found
found/register
[[ $1 != deb ]] || "$prefix/bin/gpupc-bench" -size 4 -methods gpuisai
