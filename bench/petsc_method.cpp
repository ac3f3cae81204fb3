// The methods that run inside PETSc's Krylov solvers, through nothing but its public interface.
#include <algorithm>
#include <array>

#include "gpupc.h"
#include "method.hpp"
#include "petsc_system.hpp"

namespace bench {
namespace {

class PetscMethod : public Method {
 public:
  PetscMethod(const Task &task, const std::string &type, const std::string &options)
      : task_(task), matrix_(to_petsc(task.system)) {
    // Point-block Jacobi is any of our types, given only the block diagonal.
    const bool jacobi = type == "jacobi";
    preconditioning_ = jacobi ? to_petsc(task.system.block_diagonal()) : matrix_;
    check(MatCreateVecs(matrix_, x_.out(), b_.out()));
    PetscScalar *values = nullptr;
    check(VecGetArrayWrite(b_, &values));
    std::copy(task.rhs.begin(), task.rhs.end(), values);
    check(VecRestoreArrayWrite(b_, &values));
    check(VecSet(x_, 0));

    check(KSPCreate(PETSC_COMM_SELF, ksp_.out()));
    check(KSPSetOperators(ksp_, matrix_, preconditioning_));
    check(KSPSetType(ksp_, task.krylov.c_str()));
    check(KSPSetNormType(ksp_, KSP_NORM_UNPRECONDITIONED));
    check(KSPGetPC(ksp_, &pc_));
    check(PCSetType(pc_, jacobi ? PCGPUISAI : type.c_str()));
    check(KSPSetFromOptions(ksp_));
    // This method's own options go on top, from a database that the next method does not see.
    check(PetscOptionsCreate(options_.out()));
    check(PetscOptionsInsertString(options_, options.c_str()));
    check(PetscObjectSetOptions(reinterpret_cast<PetscObject>(pc_), options_));
    check(PCSetFromOptions(pc_));
    PetscInt unused = 0;
    check(PetscOptionsAllUsed(options_, &unused));
    if (unused > 0) throw std::runtime_error("not all of these are options of " + type + ":" + options);
  }

  void set_up() override {
    for (Mat matrix : {Mat{matrix_}, Mat{preconditioning_}}) {  // marks the values as new
      check(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
      check(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
    }
    check(PCSetUp(pc_));
    PCFailedReason reason = PC_NOERROR;
    check(PCGetFailedReason(pc_, &reason));
    if (reason != PC_NOERROR) throw std::runtime_error(std::string("the set-up failed: ") + PCFailedReasons[reason]);
  }

  int solve(int most_iterations, std::vector<double> &x) override {
    check(KSPSetTolerances(ksp_, task_.tolerance, 0, 1e12, most_iterations));
    check(KSPSolve(ksp_, b_, x_));
    const PetscScalar *values = nullptr;
    check(VecGetArrayRead(x_, &values));
    std::transform(values, values + x.size(), x.begin(), [](PetscScalar value) { return PetscRealPart(value); });
    check(VecRestoreArrayRead(x_, &values));
    PetscInt iterations = 0;
    check(KSPGetIterationNumber(ksp_, &iterations));
    return static_cast<int>(iterations);
  }

  Traffic traffic() override {
    Traffic result{1e-6 * figure("device_bytes")};
    if (figure("resident") != 1) return result;
    // Products run on the device only during a solve, so they are timed from a monitor.
    check(KSPMonitorSet(ksp_, time_products, this, nullptr));
    check(KSPSetTolerances(ksp_, task_.tolerance, 0, 1e12, 1));
    check(KSPSolve(ksp_, b_, x_));
    check(KSPMonitorCancel(ksp_));
    result.apply_rate = 1e-9 * figure("apply_bytes") / apply_seconds_;
    result.product_rate = 1e-9 * figure("matmult_bytes") / product_seconds_;
    return result;
  }

 private:
  // NaN for PETSc's own types.
  double figure(const char *name) const {
    PetscReal value = NAN;
    return PCGPUGetFigure(pc_, name, &value) == 0 ? value : NAN;
  }

  // Several vectors take turns, so that they come from memory as they do in a solve.
  template <class Product>
  double seconds_each(const Product &product) const {
    std::array<Vector, 6> vectors;
    for (const Vector &vector : vectors) {
      check(VecDuplicate(b_, vector.out()));
      check(VecCopy(b_, vector));
    }
    const auto repeat = [&](int count) {
      for (int k = 0; k < count; ++k) check(product(vectors[k % 3], vectors[3 + k % 3]));
      PetscScalar waited_for = 0;
      check(VecDot(vectors[0], vectors[3], &waited_for));
    };
    const double first = seconds([&] { repeat(3); }) / 3;
    const int count = std::clamp(static_cast<int>(0.1 / first), 3, 300);
    return seconds([&] { repeat(count); }) / count;
  }

  static PetscErrorCode time_products(KSP, PetscInt iteration, PetscReal, void *context) noexcept {
    auto &self = *static_cast<PetscMethod *>(context);
    try {
      if (iteration == 0) {
        self.apply_seconds_ = self.seconds_each([&](Vec x, Vec y) { return PCApply(self.pc_, x, y); });
        self.product_seconds_ = self.seconds_each([&](Vec x, Vec y) { return MatMult(self.matrix_, x, y); });
      }
      return static_cast<PetscErrorCode>(0);
    } catch (const std::exception &) {
      return PETSC_ERR_LIB;
    }
  }

  const Task &task_;
  Handle<PetscOptions, PetscOptionsDestroy> options_;
  Matrix matrix_, preconditioning_;
  Vector x_, b_;
  Solver ksp_;
  PC pc_ = nullptr;
  double apply_seconds_ = NAN, product_seconds_ = NAN;
};

}  // namespace

std::unique_ptr<Method> petsc_method(const Task &task, const std::string &type, const std::string &options) {
  return std::make_unique<PetscMethod>(task, type, options);
}

}  // namespace bench
