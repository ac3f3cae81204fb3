/* What gpupc/viennacl.hpp calls: the preconditioners on a caller's in-order OpenCL queue, for real CSR matrices with
   32-bit indices and rising columns. Each call returns NULL, or a message that lasts until the thread's next call. */
#ifndef GPUPC_OPENCL_H
#define GPUPC_OPENCL_H

#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct GPUPCOpenCL GPUPCOpenCL;

const char *GPUPCOpenCLCreate(cl_command_queue queue, const char *type, int block_size, int levels, GPUPCOpenCL **pc);
const char *GPUPCOpenCLFactor(GPUPCOpenCL *pc, size_t rows, size_t columns, cl_mem row_start, cl_mem column,
                              cl_mem values);
/* In place. */
const char *GPUPCOpenCLApply(GPUPCOpenCL *pc, size_t size, cl_mem vector);
void GPUPCOpenCLDestroy(GPUPCOpenCL *pc);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
