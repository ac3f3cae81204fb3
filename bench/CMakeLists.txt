find_package(ZLIB)
if(NOT ZLIB_FOUND)
  if(GPUPC_TESTS)
    message(FATAL_ERROR "The tests need zlib (zlib1g-dev).")
  endif()
  message(STATUS "zlib (zlib1g-dev) was not found, so gpupc-bench is left out.")
  return()
endif()

# Matrices and their readers, which the tests use too.
add_library(gpupc_systems STATIC system.cpp problems.cpp reservoir.cpp mesh.cpp tetrahedra.cpp maxwell.cpp
            files.cpp matrix_market.cpp petsc_binary.cpp petsc_system.cpp)
target_include_directories(gpupc_systems PUBLIC .)
target_link_libraries(gpupc_systems PUBLIC gpupc::petsc gpupc_warnings ZLIB::ZLIB)

add_executable(gpupc-bench main.cpp measurement.cpp report.cpp petsc_method.cpp)
target_link_libraries(gpupc-bench PRIVATE gpupc gpupc_import gpupc_systems)
set_target_properties(gpupc-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                             INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
install(TARGETS gpupc-bench)

option(GPUPC_PEERS "Give gpupc-bench the ViennaCL and cuSPARSE peers, where those are found" ON)
if(GPUPC_PEERS AND GPUPC_VIENNACL_INCLUDE)
  target_sources(gpupc-bench PRIVATE viennacl_method.cpp)
  target_include_directories(gpupc-bench SYSTEM PRIVATE ${GPUPC_VIENNACL_INCLUDE})
  target_compile_definitions(gpupc-bench PRIVATE BENCH_VIENNACL)
endif()
if(GPUPC_PEERS)
  find_package(CUDAToolkit 12.4 QUIET)
endif()
if(GPUPC_PEERS AND TARGET CUDA::cusparse AND TARGET CUDA::cublas)
  # NVIDIA has announced that it will remove these.
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES CUDA::cusparse CUDA::cudart)
  check_cxx_source_compiles([[
    #include <cusparse.h>
    void *volatile calls[] = {(void *)cusparseDcsrilu02, (void *)cusparseDbsrilu02, (void *)cusparseDbsrsv2_solve,
                              (void *)cusparseDbsrmv};
    int main() { return calls[0] == nullptr; }]] GPUPC_CUSPARSE_HAS_ILU)
endif()
if(GPUPC_PEERS AND GPUPC_CUSPARSE_HAS_ILU)
  target_sources(gpupc-bench PRIVATE cusparse_method.cpp multicolour_method.cpp)
  target_link_libraries(gpupc-bench PRIVATE CUDA::cusparse CUDA::cublas CUDA::cudart)
  target_compile_definitions(gpupc-bench PRIVATE BENCH_CUSPARSE)
endif()
