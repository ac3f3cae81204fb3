#include "petsc/viennacl_vectors.hpp"

namespace gpupc {

bool is_viennacl(Vec vector) { return vector && type_of(vector).find(VECVIENNACL) != std::string::npos; }

#if GPUPC_HAS_VIENNACL
namespace {

// PETSc's getters retain the handle for the caller.
template <class Wrapper>
Wrapper take_handle(PetscErrorCode (*getter)(Vec, PETSC_UINTPTR_T *), Vec vector) {
  PETSC_UINTPTR_T handle = 0;
  check(getter(vector, &handle));
  return Wrapper(reinterpret_cast<typename Wrapper::cl_type>(handle));
}

}  // namespace

std::optional<Device> viennacl_device(Mat matrix) {
  VecType type = nullptr;
  check(MatGetVecType(matrix, &type));
  if ((type_of(matrix) + (type ? type : "")).find(VECVIENNACL) == std::string::npos) return std::nullopt;
  // One of our own, because PETSc aborts when asked about a vector of length 0.
  OwnedVec probe;
  check(VecCreateSeqViennaCL(PETSC_COMM_SELF, 1, probe.out()));
  return Device::on_queue(take_handle<cl::CommandQueue>(VecViennaCLGetCLQueue, probe)());
}

bool with_viennacl_vectors(const Device &device, Vec x, Vec y,
                           const std::function<void(const Vector &, const Vector &)> &launch) {
  if (!is_viennacl(x) || !is_viennacl(y)) return false;
  PetscInt size = 0;
  PetscBool x_on_host = PETSC_FALSE, y_on_host = PETSC_FALSE;
  check(VecGetLocalSize(x, &size));
  check(VecBoundToCPU(x, &x_on_host));
  check(VecBoundToCPU(y, &y_on_host));
  if (size == 0 || x_on_host || y_on_host) return false;
  if (take_handle<cl::CommandQueue>(VecViennaCLGetCLQueue, x)() != device.queue().commands()) return false;
  const auto borrow = [&](const cl::Buffer &buffer) {
    const Scalars values(Memory::borrowed(buffer(), size * sizeof(PetscScalar)), petsc_field);
    return Vector(device, values, static_cast<int>(size));
  };
  launch(borrow(take_handle<cl::Buffer>(VecViennaCLGetCLMemRead, x)),
         borrow(take_handle<cl::Buffer>(VecViennaCLGetCLMemWrite, y)));
  check(VecViennaCLRestoreCLMemWrite(y));
  return true;
}
#else
std::optional<Device> viennacl_device(Mat) { return std::nullopt; }

bool with_viennacl_vectors(const Device &, Vec, Vec, const std::function<void(const Vector &, const Vector &)> &) {
  return false;
}
#endif

}  // namespace gpupc
