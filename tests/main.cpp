#include <iostream>

#include "support.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

// PETSc's options come from PETSC_OPTIONS. MPI is started here, so that tests can restart PETSc.
int main(int argc, char **argv) try {
  {
#ifdef __SANITIZE_ADDRESS__
    const __lsan::ScopedDisabler leaks_of_mpi;
#endif
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  }
  testing::InitGoogleMock(&argc, argv);
  start_petsc();
  {
    const Solve probe(grid_entries(2).matrix(), "gpuilu");
    check(PCSetUp(probe.pc));
    const std::string view = probe.view().substr(probe.view().find("device: "));
    std::cout << view.substr(0, view.find('\n')) << std::endl;
  }
  owners();
  const int status = RUN_ALL_TESTS();
  stop_petsc();
#ifdef __SANITIZE_ADDRESS__
  __lsan_do_leak_check();  // now, while MPI's components are loaded and what they hold can be reached
#endif
  MPI_Finalize();
  return status;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
