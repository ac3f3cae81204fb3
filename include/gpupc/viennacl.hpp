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

  // `type` is "gpuamg", "gpucpr", "gpuisai", "gpuilu", "gpuicc", "gpuilut" or "gpujacobi", with that type's defaults.
  // The matrix is factored by blocks of `block_size`, with `levels` of fill. For "gpucpr" a block is a cell.
  explicit viennacl_preconditioner(const matrix_type &matrix, const char *type = "gpuisai", int block_size = 1,
                                   int levels = 0)
      : queue_(current_queue(matrix.handle())) {
    GPUPCOpenCL *created = nullptr;
    check(GPUPCOpenCLCreate(queue_, type, block_size, levels, &created));
    handle_.reset(created, GPUPCOpenCLDestroy);
    update(matrix);
  }

  // Factors new values. The analysis is kept if the pattern is the same.
  void update(const matrix_type &matrix) {
    in_order_with(matrix.handle(), [&] {
      return GPUPCOpenCLFactor(handle_.get(), matrix.size1(), matrix.size2(), memory(matrix.handle1()),
                               memory(matrix.handle2()), memory(matrix.handle()));
    });
  }

  // Overwrites the vector with the preconditioner's product, as ViennaCL's solvers expect.
  void apply(viennacl::vector_base<double> &vector) const {
    if (vector.start() == 0 && vector.stride() == 1) {
      return in_order_with(vector.handle(),
                           [&] { return GPUPCOpenCLApply(handle_.get(), vector.size(), memory(vector.handle())); });
    }
    viennacl::vector<double> contiguous(vector);
    apply(contiguous);
    vector = contiguous;
  }

 private:
  static cl_mem memory(const viennacl::backend::mem_handle &handle) {
    return handle.get_active_handle_id() == viennacl::OPENCL_MEMORY ? handle.opencl_handle().get() : nullptr;
  }
  // The queue on which ViennaCL now works with that memory; null unless it is OpenCL's.
  static cl_command_queue current_queue(const viennacl::backend::mem_handle &handle) {
    return memory(handle) ? handle.opencl_handle().context().get_queue().handle().get() : nullptr;
  }
  // The preconditioner stays on its first queue. If ViennaCL has switched to another, each waits for the other.
  template <class Call>
  void in_order_with(const viennacl::backend::mem_handle &handle, const Call &call) const {
    cl_command_queue theirs = current_queue(handle);
    const bool switched = theirs && theirs != queue_;
    if (switched) finish(theirs);
    const char *error = call();
    if (switched) finish(queue_);
    check(error);
  }
  static void finish(cl_command_queue queue) {
    if (clFinish(queue) != CL_SUCCESS) throw std::runtime_error("Waiting for an OpenCL queue failed");
  }
  static void check(const char *error) {
    if (error) throw std::runtime_error(error);
  }

  cl_command_queue queue_;
  std::shared_ptr<GPUPCOpenCL> handle_;
};

}  // namespace gpupc

#endif
