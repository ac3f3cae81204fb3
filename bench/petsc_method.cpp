// The methods that run inside PETSc's Krylov solvers, through nothing but its public interface.
#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "gpupc.h"
#include "method.hpp"
#include "petsc_system.hpp"

namespace bench {
namespace {

// PETSc wants the vectors orthonormal.
void attach_near_null_space(Mat matrix, const Columns &columns) {
  constexpr double dependent = 1e-10;
  std::vector<Vector> owners;
  std::vector<Vec> basis;
  for (const std::vector<double> &column : columns) {
    const Vector &next = owners.emplace_back(to_petsc(matrix, column));
    PetscReal length = 0;
    check(VecNormalize(next, nullptr));
    for (Vec earlier : basis) {
      PetscScalar component = 0;
      check(VecDot(next, earlier, &component));
      check(VecAXPY(next, -component, earlier));
    }
    check(VecNormalize(next, &length));
    if (length <= dependent) throw std::runtime_error("the vectors of the near null space are not independent");
    basis.push_back(next);
  }
  const Handle<MatNullSpace, MatNullSpaceDestroy> space;
  check(MatNullSpaceCreate(PETSC_COMM_WORLD, /*has_cnst=*/PETSC_FALSE, static_cast<PetscInt>(basis.size()),
                           basis.data(), space.out()));
  check(MatSetNearNullSpace(matrix, space));
}

// PETSc's multigrids take no BAIJ, so they get AIJ with the same block size and near null space.
Matrix matrix_for(const Task &task, const std::string &type) {
  Matrix matrix = to_petsc(task.system, PETSC_COMM_WORLD);
  if (!task.near_null_space.empty()) attach_near_null_space(matrix, task.near_null_space);
  const bool needs_aij = type == "gamg" || type == "hypre" || type == "ml";
  if (!needs_aij || task.system.block_size == 1) return matrix;
  Matrix aij;
  MatNullSpace space = nullptr;
  check(MatConvert(matrix, MATAIJ, MAT_INITIAL_MATRIX, aij.out()));
  check(MatGetNearNullSpace(matrix, &space));
  check(MatSetNearNullSpace(aij, space));
  return aij;
}

// "schur-TYPE" stands for a split of a saddle point, with that type for the unknowns that have a diagonal.
std::optional<std::string> type_under_schur(const std::string &name) {
  const std::string prefix = "schur-";
  return name.rfind(prefix, 0) == 0 ? std::optional(name.substr(prefix.size())) : std::nullopt;
}

void split_at_zero_diagonal(PC pc) {
  check(PCFieldSplitSetDetectSaddlePoint(pc, PETSC_TRUE));
  check(PCFieldSplitSetSchurFactType(pc, PC_FIELDSPLIT_SCHUR_FACT_UPPER));
  check(PCFieldSplitSetSchurPre(pc, PC_FIELDSPLIT_SCHUR_PRE_SELFP, nullptr));
}

// Each field gets one application of its PC. Returns the first field's, for its type.
PC prepare_fields(KSP ksp, PC split) {
  KSP *solvers = nullptr;
  std::array<PC, 2> pcs{};
  check(KSPSetUp(ksp));
  check(PCFieldSplitGetSubKSP(split, nullptr, &solvers));
  for (std::size_t field = 0; field < pcs.size(); ++field) {
    check(KSPSetType(solvers[field], KSPPREONLY));
    check(KSPGetPC(solvers[field], &pcs[field]));
  }
  check(PetscFree(solvers));
  check(PCSetType(pcs[1], PCJACOBI));
  check(PCSetOptionsPrefix(pcs[0], nullptr));
  return pcs[0];
}

// "hypre-ams" stands for that method of PETSc's hypre type.
void set_type(PC pc, const std::string &name, const Edges &edges, Mat matrix) {
  const bool is_hypres = name == "hypre-ams";
  check(PCSetType(pc, is_hypres ? PCHYPRE : name.c_str()));
  if (!is_hypres && name != PCGPUAMS) return;
  if (edges.ends.empty()) throw std::runtime_error("it needs the mesh of -problem maxwell");
  const Matrix gradient = discrete_gradient(edges, matrix);
#ifdef PETSC_HAVE_HYPRE
  check(PCHYPRESetType(pc, "ams"));
  if (is_hypres) check(PCHYPRESetDiscreteGradient(pc, gradient));
#endif
  check(PCGPUAMSSetDiscreteGradient(pc, gradient));
  set_coordinates(pc, edges, gradient);
}

class PetscMethod : public Method {
 public:
  PetscMethod(const Task &task, const std::string &type, const std::string &options)
      : task_(task),
        own_options_(options),
        type_under_schur_(type_under_schur(type)),
        matrix_(matrix_for(task, type)),
        x_(to_petsc(matrix_, std::vector<double>(task.rhs.size()))),
        b_(to_petsc(matrix_, task.rhs)) {
    check(KSPCreate(PETSC_COMM_WORLD, ksp_.out()));
    check(KSPSetOperators(ksp_, matrix_, matrix_));
    check(KSPSetType(ksp_, task.krylov.c_str()));
    check(KSPSetNormType(ksp_, KSP_NORM_UNPRECONDITIONED));
    check(KSPGetPC(ksp_, &pc_));
    set_type(pc_, type_under_schur_ ? PCFIELDSPLIT : type, task.system.edges, matrix_);
    check(KSPSetFromOptions(ksp_));
    if (type_under_schur_) {
      split_at_zero_diagonal(pc_);
    } else {
      read_own_options(pc_, type);
    }
  }

  void assemble(const std::vector<double> &values) override { insert_values(task_.system, values, matrix_); }
  // The next solve sets the PC up, as in a Newton step. Only a split's fields must exist before that.
  void set_up() override {
    const std::optional<std::string> type = std::exchange(type_under_schur_, std::nullopt);
    if (!type) return;
    PC first_field = prepare_fields(ksp_, pc_);
    check(PCSetType(first_field, type->c_str()));
    check(PCSetFromOptions(first_field));
    read_own_options(first_field, *type);
  }

  int solve(int most_iterations) override {
    check(KSPSetTolerances(ksp_, task_.tolerance, 0, 1e12, most_iterations));
    check(KSPSolve(ksp_, b_, x_));
    PCFailedReason reason = PC_NOERROR;
    check(PCGetFailedReason(pc_, &reason));
    if (reason != PC_NOERROR) throw std::runtime_error(std::string("the set-up failed: ") + PCFailedReasons[reason]);
    const PetscScalar *on_the_host = nullptr;
    check(VecGetArrayRead(x_, &on_the_host));
    check(VecRestoreArrayRead(x_, &on_the_host));
    PetscInt iterations = 0;
    check(KSPGetIterationNumber(ksp_, &iterations));
    return static_cast<int>(iterations);
  }

  std::vector<double> solution() const override {
    std::vector<double> x(task_.rhs.size());
    const PetscScalar *values = nullptr;
    PetscInt first = 0, end = 0;
    check(VecGetOwnershipRange(x_, &first, &end));
    check(VecGetArrayRead(x_, &values));
    std::transform(values, values + (end - first), x.begin() + first,
                   [](PetscScalar value) { return PetscRealPart(value); });
    check(VecRestoreArrayRead(x_, &values));
    MPI_Allreduce(MPI_IN_PLACE, x.data(), static_cast<int>(x.size()), MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD);
    return x;
  }

  Traffic traffic() override {
    Traffic result{1e-6 * figure("device_bytes")};
    MPI_Allreduce(MPI_IN_PLACE, &result.memory_mb, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD);
    if (figure("resident") != 1 || rank_count() > 1) return result;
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
  // They go on top of the command line's, from a database that the next method does not see.
  void read_own_options(PC pc, const std::string &type) const {
    check(PetscOptionsCreate(options_.out()));
    check(PetscOptionsInsertString(options_, own_options_.c_str()));
    check(PetscObjectSetOptions(reinterpret_cast<PetscObject>(pc), options_));
    check(PCSetFromOptions(pc));
    PetscInt unused = 0;
    check(PetscOptionsAllUsed(options_, &unused));
    if (unused > 0) throw std::runtime_error("not all of these are options of " + type + ":" + own_options_);
  }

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
  std::string own_options_;
  std::optional<std::string> type_under_schur_;  // until the first set-up
  Handle<PetscOptions, PetscOptionsDestroy> options_;
  Matrix matrix_;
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
