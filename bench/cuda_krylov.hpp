// CG and BiCGStab over cuBLAS, for the cuSPARSE peer: stock PETSc has no CUDA vectors.
#pragma once
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <array>
#include <functional>
#include <stdexcept>
#include <utility>

#include "method.hpp"

namespace bench {

inline void cuda(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

inline void cuda(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

template <class T>
std::shared_ptr<T> cuda_array(std::size_t count) {
  void *memory = nullptr;
  cuda(cudaMalloc(&memory, (count + 1) * sizeof(T)));
  return {static_cast<T *>(memory), cudaFree};
}

// While the result lives, the array's pages are locked, so that copies of it run at the speed of the bus.
template <class T>
std::shared_ptr<void> cuda_pin(const std::vector<T> &array) {
  void *pages = const_cast<T *>(array.data());
  cuda(cudaHostRegister(pages, array.size() * sizeof(T), cudaHostRegisterDefault));
  return {pages, cudaHostUnregister};
}

template <class T>
void cuda_upload(T *to, const std::vector<T> &from) {
  cuda(cudaMemcpy(to, from.data(), from.size() * sizeof(T), cudaMemcpyHostToDevice));
}

class CudaKrylov {
 public:
  using Map = std::function<void(double *from, double *to)>;

  CudaKrylov(const Task &task, Map multiply, Map precondition)
      : task_(task),
        size_(task.system.size()),
        multiply_(std::move(multiply)),
        precondition_(std::move(precondition)),
        rhs_(task.rhs),
        solution_(size_),
        pins_{cuda_pin(rhs_), cuda_pin(solution_)} {
    if (task.krylov != "cg" && task.krylov != "bcgs") throw std::runtime_error("it runs with cg and bcgs only");
    for (auto &vector : work_) vector = cuda_array<double>(size_);
    cublasHandle_t handle = nullptr;
    cuda(cublasCreate(&handle));
    blas_.reset(handle, cublasDestroy);
  }

  int solve(int most_iterations) {
    double *x = work_[0].get(), *r = work_[1].get();
    cuda(cudaMemset(x, 0, size_ * sizeof(double)));
    cuda_upload(r, rhs_);
    const double goal = task_.tolerance * task_.tolerance * dot(r, r);
    const auto goes_on = [&](int done) { return done < most_iterations && dot(r, r) > goal; };
    const int iterations = task_.krylov == "cg" ? cg(x, r, goes_on) : bicgstab(x, r, goes_on);
    cuda(cudaMemcpy(solution_.data(), x, size_ * sizeof(double), cudaMemcpyDeviceToHost));
    return iterations;
  }

  const std::vector<double> &solution() const { return solution_; }

 private:
  double dot(const double *x, const double *y) const {
    double result = 0;
    cuda(cublasDdot(blas_.get(), size_, x, 1, y, 1, &result));
    return result;
  }
  // y = a x + b y
  void update(double *y, double a, const double *x, double b = 1) const {
    if (b == 0) return cuda(cublasDcopy(blas_.get(), size_, x, 1, y, 1));
    if (b == 1) return cuda(cublasDaxpy(blas_.get(), size_, &a, x, 1, y, 1));
    cuda(cublasDgeam(blas_.get(), CUBLAS_OP_N, CUBLAS_OP_N, size_, 1, &a, x, size_, &b, y, size_, y, size_));
  }

  int cg(double *x, double *r, const std::function<bool(int)> &goes_on) {
    double *direction = work_[2].get(), *image = work_[3].get();
    int done = 0;
    for (double energy = 0; goes_on(done); ++done) {
      precondition_(r, image);
      const double previous = std::exchange(energy, dot(r, image));
      update(direction, 1, image, done ? energy / previous : 0);
      multiply_(direction, image);
      const double step = energy / dot(direction, image);
      update(x, step, direction);
      update(r, -step, image);
    }
    return done;
  }

  int bicgstab(double *x, double *r, const std::function<bool(int)> &goes_on) {
    double *direction = work_[2].get(), *image = work_[3].get(), *shadow = work_[4].get();
    double *correction = work_[5].get(), *second_image = work_[6].get();
    for (double *start : {shadow, direction}) update(start, 1, r, 0);
    int done = 0;
    for (double overlap = dot(shadow, r); goes_on(done); ++done) {
      precondition_(direction, correction);
      multiply_(correction, image);
      const double step = overlap / dot(shadow, image);
      update(x, step, correction);
      update(r, -step, image);
      precondition_(r, correction);
      multiply_(correction, second_image);
      const double length = dot(second_image, second_image);
      if (length == 0) return done + 1;
      const double damping = dot(second_image, r) / length;
      update(x, damping, correction);
      update(r, -damping, second_image);
      const double previous = std::exchange(overlap, dot(shadow, r));
      update(direction, -damping, image);
      update(direction, 1, r, overlap / previous * step / damping);
    }
    return done;
  }

  const Task &task_;
  int size_;
  Map multiply_, precondition_;
  std::vector<double> rhs_, solution_;
  std::array<std::shared_ptr<void>, 2> pins_;
  std::array<std::shared_ptr<double>, 7> work_;
  std::shared_ptr<cublasContext> blas_;
};

}  // namespace bench
