// gpupc's preconditioners for ViennaCL's own solvers. PETSc need not be initialized.
//
//   gpupc::viennacl_preconditioner pc(matrix, "gpuisai");
//   x = viennacl::linalg::solve(matrix, b, viennacl::linalg::cg_tag(), pc);
#ifndef GPUPC_VIENNACL_HPP
#define GPUPC_VIENNACL_HPP

#ifndef VIENNACL_WITH_OPENCL
#error "Define VIENNACL_WITH_OPENCL before including any ViennaCL header"
#endif

#include <memory>
#include <stdexcept>
#include <viennacl/compressed_matrix.hpp>
#include <viennacl/vector.hpp>

#include "gpupc/opencl.h"

namespace gpupc {

// Failures throw std::runtime_error.
class viennacl_preconditioner {
 public:
  using matrix_type = viennacl::compressed_matrix<double>;

  // `type` is "gpuisai", "gpuilu" or "gpuicc", with that type's defaults. The matrix is factored by blocks of
  // `block_size`, with `levels` of fill.
  explicit viennacl_preconditioner(const matrix_type &matrix, const char *type = "gpuisai", int block_size = 1,
                                   int levels = 0) {
    GPUPCOpenCL *created = nullptr;
    cl_command_queue queue = viennacl::traits::context(matrix).opencl_context().get_queue().handle().get();
    check(GPUPCOpenCLCreate(queue, type, block_size, levels, &created));
    handle_.reset(created, GPUPCOpenCLDestroy);
    update(matrix);
  }

  // Factors new values. The analysis is kept if the pattern is the same.
  void update(const matrix_type &matrix) {
    check(GPUPCOpenCLFactor(handle_.get(), matrix.size1(), matrix.size2(), memory(matrix.handle1()),
                            memory(matrix.handle2()), memory(matrix.handle())));
  }

  // Overwrites the vector with the preconditioner's product, as ViennaCL's solvers expect.
  void apply(viennacl::vector_base<double> &vector) const {
    if (vector.start() == 0 && vector.stride() == 1) {
      return check(GPUPCOpenCLApply(handle_.get(), vector.size(), memory(vector.handle())));
    }
    viennacl::vector<double> contiguous(vector);
    apply(contiguous);
    vector = contiguous;
  }

 private:
  static cl_mem memory(const viennacl::backend::mem_handle &handle) {
    return handle.get_active_handle_id() == viennacl::OPENCL_MEMORY ? handle.opencl_handle().get() : nullptr;
  }
  static void check(const char *error) {
    if (error) throw std::runtime_error(error);
  }

  std::shared_ptr<GPUPCOpenCL> handle_;
};

}  // namespace gpupc

#endif
