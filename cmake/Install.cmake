include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gpupc)

install(TARGETS gpupc EXPORT gpupcTargets)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(EXPORT gpupcTargets NAMESPACE gpupc:: DESTINATION ${package_folder})

configure_package_config_file(cmake/gpupcConfig.cmake.in gpupcConfig.cmake INSTALL_DESTINATION ${package_folder})
# A program that was written for one release works with every later one.
write_basic_package_version_file(gpupcConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/gpupcConfig.cmake ${PROJECT_BINARY_DIR}/gpupcConfigVersion.cmake
              cmake/GpupcPetsc.cmake DESTINATION ${package_folder})

# The .pc file finds the prefix from its own place, so that an installation can move. Absolute folders stay as they are.
file(RELATIVE_PATH gpupc_pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" gpupc_pc_to_prefix "${gpupc_pc_to_prefix}")
set(gpupc_pc_prefix [[${prefix}]])
cmake_path(APPEND gpupc_pc_prefix ${CMAKE_INSTALL_LIBDIR} OUTPUT_VARIABLE gpupc_pc_libdir)
cmake_path(APPEND gpupc_pc_prefix ${CMAKE_INSTALL_INCLUDEDIR} OUTPUT_VARIABLE gpupc_pc_includedir)
string(REPLACE "." ";" gpupc_petsc_numbers ${GPUPC_PETSC_RELEASE})
list(POP_FRONT gpupc_petsc_numbers gpupc_petsc_major gpupc_petsc_minor)
math(EXPR gpupc_petsc_next_minor "${gpupc_petsc_minor} + 1")
configure_file(cmake/gpupc.pc.in gpupc.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gpupc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The gpupc maintainers")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION math)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
  include(CPack)
endif()
