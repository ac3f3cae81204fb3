# What the Python package has beside src/python/gpupc: the library as one plain file, since a wheel holds no links, and
# the PETSc that it was built for, in the words of _petsc.py.
set_property(TARGET gpupc PROPERTY VERSION)
set_property(TARGET gpupc PROPERTY SOVERSION)

set(scalars real)
if(GPUPC_PETSC_FEATURES MATCHES "define PETSC_USE_COMPLEX ")
  set(scalars complex)
endif()
set(index_bits 32)
if(GPUPC_PETSC_FEATURES MATCHES "define PETSC_USE_64BIT_INDICES ")
  set(index_bits 64)
endif()
file(REAL_PATH "${PETSC_DIR}/${PETSC_ARCH}" place)
file(WRITE ${PROJECT_BINARY_DIR}/built_for.txt
     "PETSc ${GPUPC_PETSC_RELEASE} (${scalars}, ${index_bits}-bit indices) in ${place}")

install(TARGETS gpupc DESTINATION gpupc)
install(FILES ${PROJECT_BINARY_DIR}/built_for.txt DESTINATION gpupc)
