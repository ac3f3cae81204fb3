#!/usr/bin/env bash
# Installs the project as users do, and runs a PETSc tutorial with gpuisai.
# Usage: install.sh deb|fetch SOURCE BUILD TUTORIAL.c
set -euo pipefail
source=$2 build=$3 tutorial=$4
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

mkdir user
cp "$source/examples/register.c" user
user_project() {
  printf '%s\n' 'cmake_minimum_required(VERSION 3.21)' 'project(user C)' 'set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)' \
    "$@" 'add_executable(register register.c)' 'target_link_libraries(register gpupc::gpupc)' \
    'install(TARGETS register)' >user/CMakeLists.txt
}

prefix=$scratch/root/usr
if [[ $1 == deb ]]; then
  cpack --config "$build/CPackConfig.cmake" -B package
  dpkg-deb --field package/*.deb Depends | grep petsc
  dpkg-deb --extract package/*.deb root
  if find root -type f \( -name 'libgpupc*' -o -name 'gpupc*' \) -exec grep -lF "$build" {} +; then
    echo "Those files must not refer to the build folder." >&2
    exit 1
  fi
else
  "$source/tests/snapshot.sh" "$source" origin
  # With the folders and the flags of the project's own build, ccache has all the objects already.
  export CCACHE_BASEDIR=$scratch
  user_project 'include(FetchContent)' \
    "FetchContent_Declare(gpupc GIT_REPOSITORY file://$scratch/origin GIT_TAG main" \
    "SOURCE_DIR $scratch/fetched BINARY_DIR $scratch/fetched/build PATCH_COMMAND mkdir -p build)" \
    'FetchContent_MakeAvailable(gpupc)'
  cmake -S user -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$prefix" -DGPUPC_WERROR="${GPUPC_WERROR:-OFF}"
  cmake --build build --parallel "$(nproc)"
  build/register
  cmake --install build
  rm -rf build fetched origin
fi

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
readelf -d register | grep -F '[libgpupc.so.0]'
printf '%s\n' '#include <gpupc.h>' '#if GPUPC_VERSION_GE(0, 1, 9) && !GPUPC_VERSION_GE(99, 0, 0)' \
  GPUPC_VERSION_MAJOR.GPUPC_VERSION_MINOR.GPUPC_VERSION_PATCH '#endif' >version.c
version=$(mpicc -E -P version.c "${flags[@]}" | tail -1)
pkg-config --exact-version="${version// /}" gpupc

# Another release of PETSc, or none, is refused, and that does not stop a project that can do without gpupc.
mkdir -p other/lib/pkgconfig optional
sed 's/^Version:.*/Version: 3.99.0/' "$(pkg-config --variable=pcfiledir PETSc)/PETSc.pc" >other/lib/pkgconfig/PETSc.pc
if PKG_CONFIG_PATH=$PKG_CONFIG_PATH:other/lib/pkgconfig pkg-config --cflags gpupc; then exit 1; fi
# shellcheck disable=SC2016
printf '%s\n' 'cmake_minimum_required(VERSION 3.21)' 'project(optional NONE)' 'find_package(gpupc QUIET)' \
  'message(STATUS "found ${gpupc_FOUND}: ${gpupc_NOT_FOUND_MESSAGE}")' >optional/CMakeLists.txt
configure_with_petsc() { cmake -S optional -B "$1-build" -DPETSC_DIR="$scratch/$1" -Dgpupc_DIR="$package"; }
package=$(dirname "$(find "$prefix" -name gpupcConfig.cmake)")
configure_with_petsc other | grep 'found 0: .*but PETSc 3.99.0 was found'
configure_with_petsc absent | grep 'found 0: There is no PETSc.pc'

user_project "find_package(gpupc ${version// /} REQUIRED)"
cmake -S user -B found -DCMAKE_PREFIX_PATH="$prefix"
cmake --build found
found/register
[[ $1 != deb ]] || "$prefix/bin/gpupc-bench" -size 4 -methods gpuisai
