#include <iostream>

#include "support.hpp"

// PETSc's options come from PETSC_OPTIONS. MPI is started here, so that tests can restart PETSc.
int main(int argc, char **argv) try {
  MPI_Init(&argc, &argv);
  testing::InitGoogleMock(&argc, argv);
  start_petsc();
  {
    const Solve probe(grid_entries(2).matrix(), "gpuilu");
    check(PCSetUp(probe.pc));
    const std::string view = probe.view().substr(probe.view().find("device: "));
    std::cout << view.substr(0, view.find('\n')) << std::endl;
  }
  const int status = RUN_ALL_TESTS();
  check(PetscFinalize());
  MPI_Finalize();
  return status;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
