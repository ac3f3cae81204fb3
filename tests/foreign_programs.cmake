# Tests that run the plugin inside programs and tools that are not this project's.
set(plugin $<TARGET_LINKER_FILE:gpupc>)

find_program(GPUPC_OCLGRIND oclgrind)
if(GPUPC_OCLGRIND)
  # After each launch it clears a record for every byte of every buffer, and a small device has small staging buffers.
  set(grind ${GPUPC_OCLGRIND} --num-threads 1 --max-wgsize 32 --local-mem-size 32768 --global-mem-size 16777216)
  check(Oclgrind ${grind} --data-races --uniform-writes $<TARGET_FILE:gpupc_tests> --gtest_filter=Small/*)
  check(OclgrindBounds ${grind} $<TARGET_FILE:gpupc_tests> --gtest_filter=WaitingKernel.*)
  check(OclgrindCore ${grind} --data-races --uniform-writes $<TARGET_FILE:gpupc_core_tests> --gtest_filter=Small*)
  set_tests_properties(Oclgrind OclgrindBounds OclgrindCore PROPERTIES LABELS numerics FAIL_REGULAR_EXPRESSION
                       "Kernel: ;data race;divergence;Invalid ;FATAL")
  set_tests_properties(Oclgrind PROPERTIES COST 100) # the longest starts first
endif()

# conda-forge's PETSc comes without tutorials, so Debian's are used with any PETSc.
file(GLOB debian_tutorials /usr/share/petsc/*/share/petsc/examples/src)
find_path(GPUPC_TUTORIALS ksp/ksp/tutorials/ex2.c HINTS ${debian_tutorials}
          "${GPUPC_PETSC_PREFIX}/share/petsc/examples/src" "${PETSC_DIR}/src" REQUIRED)
set(tutorials ksp/ksp/ex2 ksp/ksp/ex45)
if(NOT GPUPC_PETSC_FEATURES MATCHES "define PETSC_USE_COMPLEX ")
  list(APPEND tutorials ksp/ksp/ex56 ksp/ksp/ex34 snes/ex19 ts/ex26)
  if(GPUPC_PETSC_VERSION VERSION_LESS 3.19 OR NOT GPUPC_TUTORIALS IN_LIST debian_tutorials) # two use DMPlex
    list(APPEND tutorials snes/ex62 snes/ex69 snes/ex70)
  endif()
  # Debian's ex43 makes a call that later releases changed.
  if(GPUPC_PETSC_VERSION VERSION_LESS 3.25 OR NOT GPUPC_TUTORIALS IN_LIST debian_tutorials)
    list(APPEND tutorials ksp/ksp/ex43)
  endif()
endif()
foreach(tutorial IN LISTS tutorials)
  string(REGEX REPLACE "^([a-z]+).*/" "\\1_" name ${tutorial})
  string(REPLACE "/ex" "/tutorials/ex" file ${tutorial}.c)
  add_executable(${name} ${GPUPC_TUTORIALS}/${file})
  target_compile_options(${name} PRIVATE -w -O1)
  target_link_libraries(${name} PRIVATE gpupc::petsc m)
  check(Tutorial.${name} ${CMAKE_CURRENT_SOURCE_DIR}/tutorials.sh ${plugin} $<TARGET_FILE:${name}>)
endforeach()

set(ex2 $<TARGET_FILE:ksp_ex2> -dll_append ${plugin} -pc_type gpuisai)
function(check_refused_petsc name running)
  add_library(${name} MODULE other_petsc.c)
  target_include_directories(${name} SYSTEM PRIVATE $<TARGET_PROPERTY:gpupc::petsc,INTERFACE_INCLUDE_DIRECTORIES>)
  check(${name} ${CMAKE_COMMAND} -E env LD_PRELOAD=$<TARGET_FILE:${name}> ${ex2})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "was built for .*, but the program runs ${running}")
endfunction()
check_refused_petsc(OtherBranch "PETSc")
if(NOT GPUPC_PETSC_FEATURES MATCHES "define PETSC_USE_DEBUG ")
  check_refused_petsc(DebugPetsc "PETSc .*debug")
  target_compile_definitions(DebugPetsc PRIVATE DEBUG_BUILD)
endif()

# With one core there would be one thread anyway.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
if(cores GREATER 1)
  check(Threads.bound taskset --cpu-list 0 ${ex2} -ksp_view)
  set_tests_properties(Threads.bound PROPERTIES PASS_REGULAR_EXPRESSION "host threads: 1, as the process is bound")
  add_executable(single_threaded_mpi single_threaded_mpi.c)
  target_link_libraries(single_threaded_mpi PRIVATE gpupc gpupc_warnings)
  check(Threads.mpi single_threaded_mpi)
  set_tests_properties(Threads.mpi PROPERTIES PASS_REGULAR_EXPRESSION "host threads: 1, as MPI allows no more")
endif()

add_executable(early_exit early_exit.c)
target_link_libraries(early_exit PRIVATE gpupc gpupc_opencl gpupc_warnings)
set_target_properties(early_exit PROPERTIES ENABLE_EXPORTS ON)
check(Threads.exit early_exit)
set_tests_properties(Threads.exit PROPERTIES PASS_REGULAR_EXPRESSION "the driver has answered")

if(GPUPC_PETSC_FEATURES MATCHES "define PETSC_HAVE_VIENNACL ")
  check(Tutorial.viennacl ksp_ex2 -dll_append ${plugin} -pc_type gpuisai -vec_type viennacl -mat_type aijviennacl
        -ksp_view -ksp_error_if_not_converged)
  set_tests_properties(Tutorial.viennacl PROPERTIES PASS_REGULAR_EXPRESSION "resident in PETSc's ViennaCL.*Norm of error")
endif()

# With these, ccache has the objects of a second build already.
set(as_this_build ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER} CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}
    GPUPC_WERROR=${GPUPC_WERROR} CMAKE_ARGS=-DGPUPC_WERROR=${GPUPC_WERROR} OPTIONS=-DGPUPC_WERROR=${GPUPC_WERROR})

file(GLOB petsc4py_folder "${GPUPC_PETSC_PREFIX}/lib/python3*/*-packages/petsc4py")
if(petsc4py_folder)
  list(GET petsc4py_folder 0 petsc4py_folder)
  get_filename_component(python_packages "${petsc4py_folder}" DIRECTORY)
  find_program(GPUPC_PYTHON python3 PATHS "${GPUPC_PETSC_PREFIX}/bin" /usr/bin NO_DEFAULT_PATH)
  check(Example.python ${CMAKE_COMMAND} -E env PYTHONPATH=${python_packages} ${GPUPC_PYTHON}
        ${PROJECT_SOURCE_DIR}/examples/poisson.py -dll_append ${plugin})
  # Those PETScs whose petsc4py that Python finds by itself.
  if(NOT PETSC_DIR OR NOT GPUPC_PETSC_PREFIX MATCHES "^/usr/lib/petscdir/")
    foreach(way folder sdist git)
      check(Install.pip-${way} ${as_this_build} ${CMAKE_CURRENT_SOURCE_DIR}/pip_install.sh ${way} ${PROJECT_SOURCE_DIR}
            ${GPUPC_PYTHON} ${MPIEXEC_EXECUTABLE})
    endforeach()
  endif()
endif()

# The rest needs Debian's compilers and packages to be the ones that PETSc was built with.
if(NOT GPUPC_PETSC_PREFIX MATCHES "^/usr/lib/petscdir/")
  return()
endif()
find_program(GPUPC_MPIFORT mpifort)
if(GPUPC_MPIFORT)
  function(add_fortran_program name source)
    add_custom_command(
      OUTPUT ${name}
      COMMAND ${GPUPC_MPIFORT} -Wall -Wno-unused-dummy-argument -ffree-line-length-none
              $<$<BOOL:${GPUPC_WERROR}>:-Werror> ${source} -I${GPUPC_PETSC_PREFIX}/include ${GPUPC_PETSC_LDFLAGS}
              -Wl,-rpath,${GPUPC_PETSC_PREFIX}/lib -o ${name}
      DEPENDS ${source})
    add_custom_target(build_${name} ALL DEPENDS ${name})
  endfunction()
  add_fortran_program(example_fortran ${PROJECT_SOURCE_DIR}/examples/options.F90)
  check(Example.fortran ${CMAKE_CURRENT_BINARY_DIR}/example_fortran -dll_append ${plugin} -pc_type gpuisai -ksp_view)
  set_tests_properties(Example.fortran PROPERTIES PASS_REGULAR_EXPRESSION "resident on the device")
  add_fortran_program(own_array ${CMAKE_CURRENT_SOURCE_DIR}/own_array.F90)
  check(OwnArray.fortran ${CMAKE_CURRENT_BINARY_DIR}/own_array -dll_append ${plugin} -pc_type gpuilu -ksp_type cg)
  set_tests_properties(OwnArray.fortran PROPERTIES PASS_REGULAR_EXPRESSION "the monitor saw 2.000")
endif()

if(PETSC_DIR)
  # This plugin is for another PETSc than Debian's default one.
  add_custom_command(
    OUTPUT default_petsc_ex2
    COMMAND sh -c "mpicc ${GPUPC_TUTORIALS}/ksp/ksp/tutorials/ex2.c `pkg-config --cflags --libs PETSc` -lm -o default_petsc_ex2"
    VERBATIM)
  if(GPUPC_PETSC_FEATURES MATCHES "define PETSC_USE_(COMPLEX|64BIT_INDICES) ")
    add_custom_target(default_petsc_tutorial ALL DEPENDS default_petsc_ex2)
    check(WrongPetsc ${CMAKE_CURRENT_BINARY_DIR}/default_petsc_ex2 -dll_append ${plugin} -pc_type gpuisai)
    set_tests_properties(WrongPetsc PROPERTIES PASS_REGULAR_EXPRESSION "was built for PETSc .*, but the program runs")
  endif()
else()
  check(OutOfMemory sh -c "ulimit -v 900000 && exec \"$0\" \"$@\"" $<TARGET_FILE:ksp_ex2> -m 900 -n 900
        -dll_append ${plugin} -pc_type gpuilu -gpupc_device cpu)
  set_tests_properties(OutOfMemory PROPERTIES PASS_REGULAR_EXPRESSION "PETSC ERROR" FAIL_REGULAR_EXPRESSION
                       "Assertion;Caught signal")
  foreach(way deb fetch)
    check(Install.${way} ${as_this_build} ${CMAKE_CURRENT_SOURCE_DIR}/install.sh ${way} ${PROJECT_SOURCE_DIR}
          ${PROJECT_BINARY_DIR} ${GPUPC_TUTORIALS}/ksp/ksp/tutorials/ex2.c)
  endforeach()
  check(Manual ${as_this_build} /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/manual.py ${PROJECT_SOURCE_DIR} README.md
        docs/recipes.md)
  set_tests_properties(Manual PROPERTIES COST 200) # the longest starts first
endif()
