/* Leaves without PetscFinalize, as after a bad input file, while a slow driver is still starting. A driver's exit
 * handlers must not run before that has ended. */
#include <CL/cl.h>
#include <gpupc.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_bool has_answered;

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
  (void)room, (void)platforms;
  sleep(1);
  has_answered = 1;
  *count = 0;
  return CL_SUCCESS;
}

static void tell_of_driver(void) { puts(has_answered ? "the driver has answered" : "the driver is still at work"); }

int main(int argc, char **argv) {
  PC pc;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(GPUPCRegisterAll());
  PetscCall(PCCreate(PETSC_COMM_SELF, &pc));
  PetscCall(PCSetType(pc, PCGPUJACOBI));
  has_answered = 0; /* MPI may have asked too */
  PetscCall(PCSetFromOptions(pc));
  return atexit(tell_of_driver);
}
