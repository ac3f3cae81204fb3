cmake_minimum_required(VERSION 3.22)
file(STRINGS include/gpupc.h gpupc_version REGEX "^#define GPUPC_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM gpupc_version REPLACE ".* " "")
list(JOIN gpupc_version "." gpupc_version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/gpupc.h)
project(gpupc VERSION ${gpupc_version} LANGUAGES C CXX
        DESCRIPTION "Multigrid and incomplete-factorization preconditioners for PETSc on OpenCL devices")

option(GPUPC_BENCH "Build gpupc-bench" ${PROJECT_IS_TOP_LEVEL})
option(GPUPC_EXAMPLES "Build the examples" OFF)
option(GPUPC_TESTS "Build the tests, and the examples that they run" OFF)
option(GPUPC_WERROR "Treat warnings as errors" OFF)
option(GPUPC_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

include(GNUInstallDirs)
if(SKBUILD)
  include(cmake/Petsc4py.cmake)
endif()
include(cmake/GpupcPetsc.cmake)
if(gpupc_petsc_problem)
  message(FATAL_ERROR "${gpupc_petsc_problem}")
endif()
find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)
find_path(GPUPC_OPENCL_HPP CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS} REQUIRED)
find_path(GPUPC_VIENNACL_INCLUDE viennacl/compressed_matrix.hpp)

# Without this, ccache cannot keep what was compiled with a precompiled header.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fpch-preprocess>)

# For this project's own code; not for PETSc's tutorials, which the tests compile too.
add_library(gpupc_warnings INTERFACE)
target_compile_options(gpupc_warnings INTERFACE -Wall -Wextra -Wshadow $<$<BOOL:${GPUPC_WERROR}>:-Werror>)
if(GPUPC_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

add_library(gpupc_opencl INTERFACE)
target_link_libraries(gpupc_opencl INTERFACE OpenCL::OpenCL)
target_include_directories(gpupc_opencl SYSTEM INTERFACE ${GPUPC_OPENCL_HPP})
target_compile_definitions(gpupc_opencl INTERFACE CL_TARGET_OPENCL_VERSION=120 CL_HPP_TARGET_OPENCL_VERSION=120
                           CL_HPP_MINIMUM_OPENCL_VERSION=120 CL_HPP_ENABLE_EXCEPTIONS)

file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS kernels/*)
add_custom_command(
  OUTPUT kernel_sources.cpp
  COMMAND ${CMAKE_COMMAND} -DKERNELS=${PROJECT_SOURCE_DIR}/kernels -DOUTPUT=${PROJECT_BINARY_DIR}/kernel_sources.cpp -P
          ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake
  DEPENDS ${kernel_files} cmake/EmbedKernels.cmake)

# Everything that does not know PETSc.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/base/*.cpp src/device/*.cpp src/linalg/*.cpp src/precond/*.cpp)
add_library(gpupc_core STATIC ${core_sources} ${PROJECT_BINARY_DIR}/kernel_sources.cpp)
target_include_directories(gpupc_core PUBLIC src kernels) # the .h files of kernels/ are shared with the host
target_link_libraries(gpupc_core PUBLIC gpupc_opencl gpupc_warnings Threads::Threads)

# From PETSc's matrices and communicators to the core's.
set(import_sources couplings.cpp errors.cpp local_matrix.cpp mpi_ranks.cpp off_diagonal.cpp group/dealing.cpp
    group/group.cpp group/window.cpp)
list(TRANSFORM import_sources PREPEND ${PROJECT_SOURCE_DIR}/src/petsc/)
add_library(gpupc_import STATIC ${import_sources})
target_link_libraries(gpupc_import PUBLIC gpupc_core gpupc::petsc PRIVATE rt)

file(GLOB_RECURSE interface_sources CONFIGURE_DEPENDS src/petsc/*.cpp src/viennacl/*.cpp)
list(REMOVE_ITEM interface_sources ${import_sources})
add_library(gpupc SHARED ${interface_sources})
add_library(gpupc::gpupc ALIAS gpupc)
target_include_directories(gpupc PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(gpupc PUBLIC gpupc::petsc PRIVATE gpupc_import ${CMAKE_DL_LIBS})
# PetscFinalize unloads plugins, but this one's threads, and vectors that outlive it, still point into it.
target_link_options(gpupc PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map LINKER:-z,nodelete)
set_target_properties(gpupc gpupc_import gpupc_core PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# The SOVERSION rises with a release that removes or changes a function.
set_target_properties(gpupc PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
# Parsing these takes longer than compiling most files does.
target_precompile_headers(gpupc_core PRIVATE <CL/opencl.hpp> <algorithm> <complex> <map> <optional> <sstream>)
target_precompile_headers(gpupc PRIVATE <CL/opencl.hpp> <map> <optional> <sstream> <petscksp.h>)
# The pattern work is far too slow unoptimized, as it would be in a parent project without a build type.
target_compile_options(gpupc_core PRIVATE $<$<CONFIG:>:-O2>)

if(GPUPC_BENCH OR GPUPC_TESTS)
  add_subdirectory(bench)
endif()
if(GPUPC_EXAMPLES OR GPUPC_TESTS)
  add_subdirectory(examples)
endif()
if(GPUPC_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SKBUILD)
  include(cmake/Python.cmake)
else()
  include(cmake/Install.cmake)
endif()
