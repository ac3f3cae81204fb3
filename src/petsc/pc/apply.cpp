// The private member that is used here is a Vec's ops->set, to mark a failure as VecSetInf did before PETSc 3.22.
#include "petsc/pc/apply.hpp"

#include <algorithm>

#include <petsc/private/vecimpl.h>

#include "petsc/collectives.hpp"
#include "petsc/locks.hpp"
#include "petsc/pc/held_errors.hpp"
#include "petsc/pc/setup.hpp"
#include "petsc/resident/scope.hpp"
#include "petsc/viennacl_vectors.hpp"

namespace gpupc {
namespace {

// PETSc's sign of a failed PC, which a Krylov method notices in its first norm.
constexpr PetscReal failed_output = std::numeric_limits<PetscReal>::infinity();

enum class ApplyMode { whole, transposed, left_half, right_half };

void apply_on_device(Preconditioner &preconditioner, ApplyMode mode, const Vector &x, const Vector &y) {
  switch (mode) {
    case ApplyMode::whole: return preconditioner.apply(x, y);
    case ApplyMode::transposed: return preconditioner.apply(x, y, Transpose::yes);
    case ApplyMode::left_half: return preconditioner.apply_half(Half::left, x, y);
    case ApplyMode::right_half: return preconditioner.apply_half(Half::right, x, y);
  }
}

// Runs apply(the PC's set-up) on all ranks. Returns false if the PC has failed, now or before.
template <class Apply>
bool apply_unless_failed(PC pc, const Apply &apply) {
  Setup *setup = ready(pc);
  if (!setup) return false;
  ++setup->applications;
  setup->uploaded.reset();  // a resident solve would have taken it before the first application
  return run_or_hold_error(pc, [&] { iterate_on_all_ranks(setup->ranks(), [&] { apply(*setup); }); });
}

void log_flops(const Setup &setup, double applications) {
  if (setup.device.is_here()) check(PetscLogFlops(setup.preconditioner->cost().flops * applications));
}

void apply_by_copying(Setup &setup, ApplyMode mode, Vec x, Vec y) {
  Vector input = setup.vectors->take(), output = setup.vectors->take();
  setup.device.upload(input, ReadVec(x).data(), setup.own_rows);
  if (setup.device.is_here()) apply_on_device(*setup.preconditioner, mode, input, output);
  setup.device.download(output, OverwriteVec(y).data(), setup.own_rows);
  setup.vectors->give_back(std::move(input));
  setup.vectors->give_back(std::move(output));
}

void apply_to_vector(Setup &setup, ApplyMode mode, Vec x, Vec y) {
  const PetscInt size = setup.own_rows;
  if (x->map->n != size || y->map->n != size) {
    throw Error(Cause::argument, concat("The preconditioner has ", size, " local rows, but the vectors ", x->map->n,
                                        " and ", y->map->n, ". Call PCReset() when the size changes"));
  }
  const auto launch = [&](const Vector &input, const Vector &output) {
    apply_on_device(*setup.preconditioner, mode, input, output);
  };
  const ResidentScope *scope = ResidentScope::of({x, y});
  if (scope && scope->device() == setup.device && x != y) {
    scope->map(x, y, launch);
  } else if (x == y || setup.group().ranks_share() || !with_viennacl_vectors(setup.device.here(), x, y, launch)) {
    apply_by_copying(setup, mode, x, y);
  }
  check(PetscObjectStateIncrease(as_object(y)));
  const bool half = mode == ApplyMode::left_half || mode == ApplyMode::right_half;
  log_flops(setup, half ? 0.5 : 1);
}

template <ApplyMode mode>
PetscErrorCode apply(PC pc, Vec x, Vec y) {
  return guarded_reading(x, [&] {
    if (apply_unless_failed(pc, [&](Setup &setup) { apply_to_vector(setup, mode, x, y); })) return;
    check(y->ops->set(y, failed_output));
    check(PetscObjectStateIncrease(as_object(y)));
  });
}

// The columns of a dense matrix, for a scope.
template <class Element, auto open, auto restore>
class DenseColumns {
 public:
  explicit DenseColumns(Mat matrix) : array_(matrix) { check(MatDenseGetLDA(matrix, &stride_)); }
  Element *operator[](PetscInt column) const { return array_.data() + static_cast<std::ptrdiff_t>(column) * stride_; }

 private:
  OpenArray<Mat, Element, open, restore> array_;
  PetscInt stride_ = 0;
};

using ReadColumns = DenseColumns<const PetscScalar, MatDenseGetArrayRead, MatDenseRestoreArrayRead>;
using OverwriteColumns = DenseColumns<PetscScalar, MatDenseGetArrayWrite, MatDenseRestoreArrayWrite>;

void apply_to_columns(Setup &setup, ApplyMode mode, PetscInt count, const ReadColumns &from,
                      const OverwriteColumns &to) {
  const SharedDevice &device = setup.vectors->device();
  for (PetscInt first = 0; first < count; first += batch_right_hand_sides) {
    // A short batch repeats its last column.
    const auto used = static_cast<int>(std::min<PetscInt>(batch_right_hand_sides, count - first));
    const int width = used == 1 ? 1 : batch_right_hand_sides;
    Vector input, output;
    if (device.is_here()) {
      input = setup.batch_in.get(device.here(), petsc_field, setup.vectors->size(), width);
      output = setup.batch_out.like(device.here(), input);
    }
    for (int k = 0; k < width; ++k) device.upload(input, from[first + std::min(k, used - 1)], setup.own_rows, k);
    if (device.is_here()) apply_on_device(*setup.preconditioner, mode, input, output);
    for (int k = 0; k < used; ++k) device.download(output, to[first + k], setup.own_rows, k);
  }
  log_flops(setup, static_cast<double>(count));
}

template <ApplyMode mode>
PetscErrorCode apply_to_matrix(PC pc, Mat x, Mat y) {
  return guarded([&] {
    const Layouts layouts = layouts_of(y);
    const PetscInt count = layouts.columns->N;
    const ReadColumns from(x);
    const OverwriteColumns to(y);
    if (apply_unless_failed(pc, [&](Setup &setup) { apply_to_columns(setup, mode, count, from, to); })) return;
    for (PetscInt column = 0; column < count; ++column) std::fill_n(to[column], layouts.rows->n, failed_output);
  });
}

}  // namespace

void install_applications(_PCOps &operations) {
  operations.apply = apply<ApplyMode::whole>;
  operations.applytranspose = apply<ApplyMode::transposed>;
  operations.applysymmetricleft = apply<ApplyMode::left_half>;
  operations.applysymmetricright = apply<ApplyMode::right_half>;
  operations.matapply = apply_to_matrix<ApplyMode::whole>;
#if GPUPC_HAS_MATAPPLYTRANSPOSE
  operations.matapplytranspose = apply_to_matrix<ApplyMode::transposed>;
#endif
}

}  // namespace gpupc
