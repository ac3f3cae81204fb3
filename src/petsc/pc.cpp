// The PC's table of operations, and its applications.
#include "petsc/pc.hpp"

#include <petsc/private/kspimpl.h>

#include "gpupc.h"
#include "petsc/mirror.hpp"
#include "petsc/resident.hpp"
#include "petsc/viennacl_vectors.hpp"

namespace gpupc {
namespace {

// PETSc's sign of a failed PC, which a Krylov method notices in its first norm.
constexpr PetscReal failed_output = std::numeric_limits<PetscReal>::infinity();

Setup &ready(PC pc) {
  if (!context_of(pc).setup || !pc->setupcalled) {
    require_setup(pc);
    check(PCSetUp(pc));
  }
  return *context_of(pc).setup;
}

void apply_by_copying(Setup &setup, Application application, Vec x, Vec y) {
  VectorSpace &space = *setup.space;
  Buffer input = space.allocate(), output = space.allocate();
  const PetscScalar *from = nullptr;
  check(VecGetArrayRead(x, &from));
  const PetscErrorCode uploaded = guarded([&] { space.upload(input, from); });
  check(VecRestoreArrayRead(x, &from));
  check(uploaded);
  setup.preconditioner->apply(application, input, output);
  PetscScalar *to = nullptr;
  check(VecGetArrayWrite(y, &to));
  const PetscErrorCode downloaded = guarded([&] { space.download(output, to); });
  check(VecRestoreArrayWrite(y, &to));
  check(downloaded);
  space.recycle(std::move(input));
  space.recycle(std::move(output));
}

template <Application application>
PetscErrorCode apply(PC pc, Vec x, Vec y) {
  const PetscErrorCode code = guarded([&] {
    Setup &setup = ready(pc);
    if (x->map->n != setup.space->size() || y->map->n != setup.space->size()) {
      throw Error(Cause::argument, text("The preconditioner has ", setup.space->size(), " local rows, but the vectors ",
                                        x->map->n, " and ", y->map->n, ". Call PCReset() when the size changes"));
    }
    if (!setup.failure.empty()) {
      check(y->ops->set(y, failed_output));
      return check(PetscObjectStateIncrease(object(y)));
    }
    const auto on_device = [&](const Buffer &input, const Buffer &output) {
      setup.preconditioner->apply(application, input, output);
    };
    Adoption *adoption = Adoption::of({x, y});
    if (adoption && adoption->space().device() == setup.device && x != y) {
      adoption->map(x, y, on_device);
    } else if (x == y || !with_viennacl_buffers(setup.device, x, y, on_device)) {
      apply_by_copying(setup, application, x, y);
    }
    check(PetscObjectStateIncrease(object(y)));
    const bool half = application == Application::left || application == Application::right;
    check(PetscLogFlops(setup.preconditioner->solver().flops() / (half ? 2 : 1)));
  });
  if (code != PETSC_SUCCESS) drop_locks(x, locks_on(x) - 1);
  return code;
}

struct Columns {
  PetscScalar *values = nullptr;
  PetscInt stride = 0;
  PetscScalar *operator[](PetscInt column) const { return values + static_cast<std::ptrdiff_t>(column) * stride; }
};

void apply_to_columns(Setup &setup, Application application, PetscInt count, Columns x, Columns y) {
  VectorSpace &space = *setup.space;
  if (!setup.failure.empty()) {
    for (PetscInt column = 0; column < count; ++column) std::fill_n(y[column], space.size(), failed_output);
    return;
  }
  for (Buffer *batch : {&setup.batch_in, &setup.batch_out})
    space.device().reserve(*batch, batch_columns * space.bytes());
  for (PetscInt first = 0; first < count; first += batch_columns) {
    // A short batch repeats its last column.
    const auto used = static_cast<int>(std::min<PetscInt>(batch_columns, count - first));
    const int width = used == 1 ? 1 : batch_columns;
    for (int k = 0; k < width; ++k) space.upload(setup.batch_in, x[first + std::min(k, used - 1)], k);
    setup.preconditioner->apply(application, setup.batch_in, setup.batch_out, width);
    for (int k = 0; k < used; ++k) space.download(setup.batch_out, y[first + k], k);
  }
  check(PetscLogFlops(setup.preconditioner->solver().flops() * static_cast<double>(count)));
}

template <Application application>
PetscErrorCode apply_to_matrix(PC pc, Mat x, Mat y) {
  return guarded([&] {
    Setup &setup = ready(pc);
    PetscInt count = 0;
    Columns input, output;
    const PetscScalar *from = nullptr;
    check(MatGetSize(x, nullptr, &count));
    check(MatDenseGetLDA(x, &input.stride));
    check(MatDenseGetLDA(y, &output.stride));
    check(MatDenseGetArrayRead(x, &from));
    check(MatDenseGetArrayWrite(y, &output.values));
    input.values = const_cast<PetscScalar *>(from);
    const PetscErrorCode code = guarded([&] { apply_to_columns(setup, application, count, input, output); });
    check(MatDenseRestoreArrayWrite(y, &output.values));
    check(MatDenseRestoreArrayRead(x, &from));
    check(code);
  });
}

void choose_path(PC pc, KSP ksp, Vec b, Vec x) {
  Context &context = context_of(pc);
  if (resident_solve_running()) {
    context.last_solve = "inside another resident solve";
    return;
  }
  abandon_resident_solve();
  watch_solve(ksp);
  check(PCSetUp(pc));
  Setup &setup = ready(pc);
  if (!setup.failure.empty()) {
    context.last_solve = "not run, because the set-up failed";
    return;
  }
  // PETSc 3.18 would take the last solve's failure for this one's.
  if (ksp->reason == KSP_DIVERGED_PC_FAILED) ksp->reason = KSP_CONVERGED_ITERATING;
  const std::string obstacle = context.options.resident ? first_message(comm_of(pc), solve_obstacle(ksp, b, x))
                                                        : text("-pc_", context.name(), "_resident is false");
  context.last_solve_copied = !obstacle.empty();
  if (context.last_solve_copied) {
    setup.stand_in.reset();
    const bool shared = is_viennacl(x) && viennacl_device(pc->pmat) == setup.device;
    context.last_solve = shared ? "resident in PETSc's ViennaCL vectors" : "copying vectors, because " + obstacle;
    return check(PetscInfo(pc, "The solve is %s\n", context.last_solve.c_str()));
  }
  if (!setup.stand_in) setup.stand_in = std::make_shared<DeviceOperator>(setup.device);
  setup.stand_in->update(pc->mat);
  prepare_resident_solve(ksp, b, x, setup.stand_in, setup.space);
  context.last_solve = "resident on the device";
}

PetscErrorCode presolve(PC pc, KSP ksp, Vec b, Vec x) {
  // An error in an earlier solve leaves this count too high, and PETSc refuses to go past 2.
  if (!resident_solve_running()) pc->presolvedone = 1;
  return guarded([&] { choose_path(pc, ksp, b, x); });
}

// A user may call PCPreSolve and PCPostSolve with no solve between them.
PetscErrorCode postsolve(PC, KSP, Vec, Vec) { return guarded(abandon_resident_solve); }

PetscErrorCode reset(PC pc) {
  Context &context = context_of(pc);
  context.setup.reset();
  context.last_solve.clear();
  context.last_solve_copied = false;
  return guarded(abandon_resident_solve);
}

PetscErrorCode destroy(PC pc) {
  delete static_cast<Context *>(std::exchange(pc->data, nullptr));
  return guarded([&] {
    compose_factor_functions(pc, false);
    abandon_resident_solve();
  });
}

}  // namespace

const char *Context::name() const { return kind == Kind::ilu ? PCGPUILU : kind == Kind::icc ? PCGPUICC : PCGPUISAI; }

Context *find_context(PC pc) {
  if (!pc || object(pc)->classid != PC_CLASSID) raise(PETSC_ERR_ARG_WRONG, "The first argument is not a PC");
  return pc->ops->destroy == destroy ? &context_of(pc) : nullptr;
}

void create(PC pc, Kind kind) {
  initialize_package();
  pc->data = new Context(kind);
  pc->ops->destroy = destroy;
  pc->ops->reset = reset;
  pc->ops->setup = [](PC self) { return guarded([&] { set_up(self); }, "PCSetUp_GPU"); };
  pc->ops->setfromoptions = [](PC self, OptionItems items) {
    return guarded([&] { set_from_options(self, items); }, "PCSetFromOptions_GPU");
  };
  pc->ops->view = [](PC self, PetscViewer viewer) { return guarded([&] { view(self, viewer); }, "PCView_GPU"); };
  pc->ops->presolve = presolve;
  pc->ops->postsolve = postsolve;
  pc->ops->apply = apply<Application::whole>;
  pc->ops->applytranspose = apply<Application::transposed>;
  pc->ops->applysymmetricleft = apply<Application::left>;
  pc->ops->applysymmetricright = apply<Application::right>;
  pc->ops->matapply = apply_to_matrix<Application::whole>;
#if GPUPC_HAS_MATAPPLYTRANSPOSE
  pc->ops->matapplytranspose = apply_to_matrix<Application::transposed>;
#endif
  compose_factor_functions(pc, true);
}

}  // namespace gpupc
