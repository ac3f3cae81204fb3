find_package(GTest REQUIRED)
set(GPUPC_MATRICES "${PROJECT_SOURCE_DIR}/../shared/matrices" CACHE PATH "Public matrices for the tests; may be absent")

# Static, so that the spy's OpenCL functions are in the program, ahead of the loader's.
add_library(opencl_spy STATIC opencl_spy.cpp)
target_link_libraries(opencl_spy PUBLIC gpupc_opencl gpupc_warnings ${CMAKE_DL_LIBS})

add_library(test_support OBJECT main.cpp support.cpp matrices.cpp edge_systems.cpp hard_systems.cpp
            weak_systems.cpp)
target_link_libraries(test_support PUBLIC gpupc gpupc_systems opencl_spy GTest::gmock)
target_compile_options(test_support PUBLIC -Og) # compiling the tests takes longer than running them

add_executable(gpupc_tests factors_test.cpp applications_test.cpp resident_test.cpp hard_values_test.cpp
               hard_shapes_test.cpp lifecycle_test.cpp devices_test.cpp interface_test.cpp property_test.cpp
               public_matrices_test.cpp readers_test.cpp kernels_test.cpp simple_methods_test.cpp
               policy_test.cpp multigrid_test.cpp cpr_test.cpp galerkin_test.cpp callbacks_test.cpp
               matching_test.cpp threshold_test.cpp cures_test.cpp accuracy_test.cpp search_test.cpp
               singular_test.cpp fallback_test.cpp refresh_test.cpp)
# The KSP types that the manual calls resident.
set(manual ${PROJECT_SOURCE_DIR}/docs/solvers.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(STRINGS ${manual} ksp_row REGEX "^\\| KSP \\|")
string(REGEX REPLACE "^\\| KSP \\| ([^|]*) \\|.*" "\\1" resident_types "${ksp_row}")
set_source_files_properties(resident_test.cpp PROPERTIES COMPILE_DEFINITIONS "RESIDENT_IN_MANUAL=\"${resident_types}\"")
set_source_files_properties(public_matrices_test.cpp PROPERTIES COMPILE_DEFINITIONS DEFAULT_MATRICES="${GPUPC_MATRICES}")
add_executable(gpupc_parallel_tests parallel_test.cpp parallel_multigrid_test.cpp parallel_galerkin_test.cpp
               group_test.cpp)
# These run on any number of ranks. memory_test.cpp restarts PETSc, which then no longer knows Schur complements.
add_executable(gpupc_nested_tests nested_test.cpp operators_test.cpp kept_pointers_test.cpp own_arrays_test.cpp
               orders_test.cpp schur_test.cpp maxwell_test.cpp memory_test.cpp false_start_test.cpp
               false_convergence_test.cpp)
foreach(program gpupc_tests gpupc_parallel_tests gpupc_nested_tests)
  target_link_libraries(${program} PRIVATE test_support)
  target_precompile_headers(${program} PRIVATE <gmock/gmock.h> <map> <random> <petscksp.h>)
  set_target_properties(${program} PROPERTIES ENABLE_EXPORTS ON)
endforeach()
# The layers below PETSc.
add_library(core_reference STATIC core/reference.cpp)
target_compile_options(core_reference PUBLIC -Og)
target_link_libraries(core_reference PUBLIC gpupc_core GTest::gmock)
target_link_libraries(gpupc_tests PRIVATE core_reference)
target_link_libraries(gpupc_parallel_tests PRIVATE core_reference gpupc_import)
add_executable(gpupc_core_tests core/main.cpp core/device_test.cpp core/pattern_test.cpp core/product_test.cpp
               core/slicing_test.cpp core/vector_test.cpp core/matrix_product_test.cpp core/coarsening_test.cpp
               core/matching_test.cpp core/thread_pool_test.cpp core/cores_test.cpp core/checksum_test.cpp
               core/search_test.cpp core/refresh_test.cpp)
target_include_directories(gpupc_core_tests PRIVATE .)
target_precompile_headers(gpupc_core_tests PRIVATE <gmock/gmock.h> <CL/opencl.hpp> <complex> <random>)
target_link_libraries(gpupc_core_tests PRIVATE opencl_spy core_reference)

set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_mpi_yield_when_idle=1
    OMPI_MCA_ess_singleton_isolated=1)
# All ranks are on one node, and looking for a network takes each process up to a second.
list(APPEND environment OMPI_MCA_pml=ob1 OMPI_MCA_btl=^ofi,openib,uct,usnic OMPI_MCA_osc=^ucx)
# CTest fills the cores, so PoCL needs no threads, and its device `basic` saves a third of the time by having none.
# A few tests get one, below. With more, the waiting kernel would give up whenever the system suspends one of them.
list(APPEND environment POCL_DEVICES=basic POCL_MAX_PTHREAD_COUNT=1)
if(GPUPC_SANITIZE)
  # GCC 12's leak checker can misjudge the thread-local storage of loaded modules, and crash on it.
  # New memory is filled with NaN. -malloc_debug would do so too, but it walks the whole heap at each allocation.
  # PoCL's LLVM gives the thread that starts it a signal stack, which the sanitizer would take for its own and unmap.
  list(APPEND environment
       ASAN_OPTIONS=use_sigaltstack=0:intercept_tls_get_addr=0:malloc_fill_byte=255:max_malloc_fill_size=100000000)
  list(APPEND environment PETSC_OPTIONS=-malloc_dump LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/lsan.supp)
endif()
function(check name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 900
                       FAIL_REGULAR_EXPRESSION "[0-9]+ bytes [A-Za-z_]+\\(\\)") # -malloc_dump's lines
endfunction()

# These do what other tests do, on large inputs or many times over. They have the label `long`.
set(long_policy "Policy/*" "Policy.FindsOneTinyPivot*")
set(long_others "Lifecycle.AThousand*" "Lifecycle.TenRuns*" "HardShapes.OneLongRow*" "HardShapes.LargeMatrices*"
    "Multigrid.FromSixteen*" "Cpr.NeedsFarFewer*" "Accuracy/*")
list(JOIN long_policy ":" long_policy)
list(JOIN long_others ":" long_others)
check(LongPolicy gpupc_tests --gtest_filter=${long_policy})
check(LongOthers gpupc_tests --gtest_filter=${long_others})

# Starting MPI and PETSc takes longer than most tests, so each process runs a group of them.
set(groups "Factors*" "Sweeps.*:Isai.*:Automatic*:Approximations.*:Tiles.*" "Applications/*" "Resident.*:Callbacks.*" "HardValues.*"
    "HardShapes.*" "Lifecycle.*" "Devices.*" "Faults.*" "Property.*" "PublicMatrices.*" "Interface.*"
    "Raised*" "Policy*" "Multigrid.*:Cpr.*:Galerkin.*" "Matching.*:Threshold.*:Cures.*" "Singular.*:Search.*:Fallback.*:Refresh.*")
foreach(group IN LISTS groups)
  string(REGEX MATCH "^[A-Za-z]+" name "${group}")
  check(${name} gpupc_tests --gtest_filter=${group}-${long_policy}:${long_others})
endforeach()
list(JOIN groups ":" grouped)
check(Others gpupc_tests --gtest_filter=-${grouped})
set_tests_properties(LongPolicy LongOthers PublicMatrices PROPERTIES LABELS long)
set_tests_properties(PublicMatrices PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED")
check(Core gpupc_core_tests)
# These are mostly about the methods and the device, and little about how they are joined to PETSc.
set_tests_properties(Core Devices Factors Sweeps HardShapes Property Policy Multigrid Matching Others
                     PROPERTIES LABELS numerics)
check(Nested1 gpupc_nested_tests --gtest_filter=-RetriedRefusal.*:MaxwellCounts.*)
check(MaxwellCounts gpupc_nested_tests --gtest_filter=MaxwellCounts.*)
set_tests_properties(MaxwellCounts PROPERTIES LABELS long)
check(Retried1 gpupc_nested_tests --gtest_filter=RetriedRefusal.*)
# PETSc itself leaks when an error ends KSPSetFromOptions, and when KSPSetUp runs again after an error. No test in these
# processes may restart PETSc: it would drop its list of those blocks, and the leak checker would then find them.
set_property(TEST Raised Retried1 PROPERTY FAIL_REGULAR_EXPRESSION)
# In these the device runs beside the host, as a GPU does.
set_tests_properties(Core Devices Faults Resident Nested1 Retried1
                     PROPERTIES ENVIRONMENT_MODIFICATION POCL_DEVICES=set:pthread)
# For `make check`.
set_property(TEST Applications Resident HardValues HardShapes Lifecycle Interface Raised Policy Multigrid Matching
                  Singular Core Nested1 Retried1 APPEND PROPERTY LABELS quick)

if(MPIEXEC_EXECUTABLE)
  # All ranks share one device here, so `group` is the size of their groups.
  function(check_on_ranks name program ranks group filter)
    check(${name} ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:gpupc_${program}_tests> --gtest_filter=${filter})
    set_tests_properties(${name} PROPERTIES PROCESSORS ${ranks})
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT GPUPC_GROUP_SIZE=${group})
    # A GPU that switches between processes makes each read wait for all of them.
    if(group LESS ranks)
      set_tests_properties(${name} PROPERTIES RESOURCE_LOCK several_owners)
    endif()
  endfunction()
  if(NOT GPUPC_SANITIZE) # where they would take minutes
    set(memory RefusedMemory.*:RetriedRefusal.*)
    check_on_ranks(Memory2 nested 2 1 ${memory}:LostContext.*)
    check_on_ranks(Memory2.group nested 2 2 ${memory})
    check_on_ranks(Nested3 nested 3 1 -${memory}:MaxwellCounts.*:FalseConvergence.*)
    check_on_ranks(Nested3.groups nested 3 2 -${memory}:MaxwellCounts.*)
    check_on_ranks(Nested3.group nested 3 3 -${memory}:MaxwellCounts.*)
    set_tests_properties(Memory2 Memory2.group Nested3 Nested3.groups PROPERTIES LABELS long)
    set_tests_properties(Nested3.group PROPERTIES LABELS quick)
    set_tests_properties(Memory2 PROPERTIES RUN_SERIAL ON) # it has millions of reads
  endif()
  set(apart ParallelCounts.*:TwoDevices.*:Groups.*)
  check_on_ranks(Parallel3 parallel 3 1 -${apart})
  check_on_ranks(Parallel3.groups parallel 3 2 -${apart})
  check_on_ranks(Parallel3.group parallel 3 3 -${apart}:ParallelGalerkin.*)
  check_on_ranks(ParallelCounts3 parallel 3 1 ParallelCounts.*)
  check_on_ranks(Parallel2 parallel 2 1 Parallel.*:ParallelCounts.*:ParallelGalerkin.*)
  check_on_ranks(Parallel4 parallel 4 1 Parallel.*:ParallelCounts.*:ParallelGalerkin.*)
  check_on_ranks(ParallelCounts4.groups parallel 4 2 ParallelCounts.*)
  set_tests_properties(Parallel3 Parallel3.group Parallel2 ParallelCounts3 Parallel4 ParallelCounts4.groups
                       PROPERTIES LABELS long)
  check_on_ranks(Groups parallel 3 3 Groups.*)
  set_tests_properties(Groups PROPERTIES LABELS quick)
  check_on_ranks(TwoDevices parallel 3 3 TwoDevices.*)
  set_tests_properties(TwoDevices PROPERTIES ENVIRONMENT_MODIFICATION "POCL_DEVICES=set:basic pthread")
endif()

if(GPUPC_VIENNACL_INCLUDE)
  add_executable(gpupc_viennacl_tests viennacl_test.cpp)
  target_include_directories(gpupc_viennacl_tests SYSTEM PRIVATE ${GPUPC_VIENNACL_INCLUDE})
  target_link_libraries(gpupc_viennacl_tests PRIVATE test_support)
  set_target_properties(gpupc_viennacl_tests PROPERTIES ENABLE_EXPORTS ON)
  check(Viennacl gpupc_viennacl_tests)
  check(Example.viennacl example_viennacl)
endif()
check(Example.register example_register)
check(Example.newton example_newton)
check(Example.reservoir example_reservoir)
# The creeping flow in a cavity is known to turn back at 0.21 of the lid's speed.
# With -ksp_error_if_not_converged, a debug build of PETSc reads each PC's vectors on the host.
check(Example.stokes example_stokes -ksp_view -ksp_error_if_not_converged false)
set_tests_properties(Example.stokes PROPERTIES PASS_REGULAR_EXPRESSION "resident on the device\n.*backflow is 0.21")
check(Bench gpupc-bench -problem elasticity,convection -size 6 -methods "gpuamg\\;gpuisai\\;gpuilu\\;gpujacobi\\;ilu" -csv)
check(Bench.cpr gpupc-bench -problem reservoir -size 6 -methods gpucpr -steps -csv)
check(Bench.schur gpupc-bench -problem stokes -size 6 -ksp_type fgmres -methods schur-gpuamg -csv)
check(Bench.maxwell gpupc-bench -problem maxwell -size 6 -methods gpuams -steps -csv)
set(multigrids "gpuamg\\;gamg")
if(GPUPC_PETSC_FEATURES MATCHES "define PETSC_HAVE_HYPRE ")
  string(APPEND multigrids "\\;hypre")
endif()
check(Bench.peers gpupc-bench -problem tetrahedra -size 8 -methods "${multigrids}" -steps -csv)
set(benchmarks Bench Bench.cpr Bench.schur Bench.maxwell Bench.peers)
set_tests_properties(${benchmarks} PROPERTIES FAIL_REGULAR_EXPRESSION "not converged;,,,,,")
if(MPIEXEC_EXECUTABLE AND NOT GPUPC_SANITIZE)
  check(Bench.ranks ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:gpupc-bench> -problem elasticity,reservoir -size 6 -csv)
  set_tests_properties(Bench.ranks PROPERTIES PROCESSORS 2 FAIL_REGULAR_EXPRESSION "not converged;,,,,,")
endif()

if(GPUPC_SANITIZE)
  # These end MPI inside PetscFinalize, after which its leaks cannot be told from ours.
  set_property(TEST Example.register Example.newton Example.reservoir Example.stokes ${benchmarks}
               PROPERTY ENVIRONMENT_MODIFICATION ASAN_OPTIONS=set:use_sigaltstack=0:detect_leaks=0)
  return()
endif()
include(foreign_programs.cmake)
