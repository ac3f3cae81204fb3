# For pip's build: sets PETSC_DIR and PETSC_ARCH to the PETSc that petsc4py uses, unless the command line has set them.
if(DEFINED PETSC_DIR)
  return()
endif()
# pip hides the environment's packages from a build by means of variables, which -E ignores.
execute_process(COMMAND ${Python_EXECUTABLE} -E ${PROJECT_SOURCE_DIR}/src/python/gpupc/_petsc.py
                OUTPUT_VARIABLE gpupc_place ERROR_VARIABLE gpupc_why_not RESULT_VARIABLE gpupc_status)
if(gpupc_status EQUAL 0)
  list(GET gpupc_place 0 PETSC_DIR)
  list(GET gpupc_place 1 PETSC_ARCH)
elseif("$ENV{PETSC_DIR}" STREQUAL "")
  message(FATAL_ERROR "gpupc is built for the PETSc that petsc4py uses, but ${Python_EXECUTABLE} could not import petsc4py. "
                      "Install it first, or set PETSC_DIR and PETSC_ARCH. On Debian, make the virtual environment with "
                      "/usr/bin/python3 -m venv --system-site-packages.\n${gpupc_why_not}")
endif()
