// A KSP made from options, and checks that many tests share. PETSc's errors become exceptions.
#pragma once
#include <gmock/gmock.h>

#include <functional>

#include "gpupc.h"
#include "matrices.hpp"
#include "opencl_spy.hpp"

using bench::check;
using bench::Matrix;
using bench::Vector;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// Over all ranks.
Matrix spread(const Entries &a, MatType type = nullptr, PetscInt local_rows = PETSC_DECIDE);
// For gpuams, which must be right whatever the mesh.
void give_arbitrary_mesh(PC pc, Mat matrix);
bool on_any_rank(bool own);
// The ranks that own a device, in groups of at most GPUPC_GROUP_SIZE, which every Solve has. Collective at first.
const std::vector<int> &owners();
bool is_owner();
// For the tests of what passes between devices.
inline const std::string each_rank_alone = " -gpupc_group_size 1";

// All ranks hold all values.
Vector to_vector(Mat layout, const Values &values);
Values values_of(Vec vector);
// By PETSc's own product.
double true_residual(Mat matrix, const Values &x, const Values &b);

// What PCView prints.
std::string view_of(PC pc, PetscViewerFormat format = PETSC_VIEWER_DEFAULT);
double figure_of(PC pc, const char *name);
PC pc_of(KSP ksp);
// The number that follows `label` in the text, or NaN.
double number_after(const std::string &text, const std::string &label);

struct Outcome {
  Values x;
  PetscInt iterations = 0;
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
};

class Solve {
 public:
  // `options` start with the PC's type: "gpuilu -pc_factor_levels 1". gpuams gets an arbitrary mesh.
  Solve(const Matrix &matrix, const std::string &options);

  using Application = PetscErrorCode (*)(PC, Vec, Vec);
  Values apply(const Values &x, Application application = PCApply) const;
  Entries as_matrix(Application application = PCApply) const;
  Outcome solve(const Values &b) const;
  Outcome solve(Vec b, Vec x) const;
  std::string view() const { return view_of(pc); }
  // From PCGPUGetFigure, after a set-up.
  double figure(const char *name) const;
  // On this rank, of a bjacobi that is set up.
  KSP first_block() const;

  Matrix matrix;
  bench::Solver ksp;
  PC pc = nullptr;
};

using Solver = PetscErrorCode (*)(KSP, Vec, Vec);

struct Counted {
  Values x;
  PetscInt iterations = 0;
  int crossings = 0;
};
// A solve from zero.
Counted count(const Solve &solve, const Values &b, Solver solver = KSPSolve);

// Collective. Only rank 0 sees a view.
void expect_in_view(const Solve &solve, const std::string &text);

// For any flexible method. In older releases, those of the gcr family take the second kind of callback.
void set_modify_pc(KSP ksp, PetscErrorCode (*callback)(KSP, PetscInt, PetscInt, PetscReal, void *),
                   PetscErrorCode (*for_gcr)(KSP, PetscInt, PetscReal, void *), void *context);

// Of a solve for a random solution, to 1e-8. Fails the test unless the true residual is about that small.
PetscInt checked_iterations(const Solve &solve);

// The same for GMRES on `a`, with the preconditioner of diag(rows) a diag(columns) brought back to the units of `a`.
PetscInt iterations_when_scaled(const Entries &a, const Values &rows, const Values &columns,
                                const std::string &configuration);

template <class Value>
Value got(PetscErrorCode (*getter)(PC, Value *), PC pc) {
  Value value{};
  check(getter(pc, &value));
  return value;
}

struct Triple {
  Entries lower, diagonal, upper;
};
Triple factors_of(const Solve &solve, decltype(&PCGPUCreateFactors) create = PCGPUCreateFactors);

// One set of options for each way of making and applying factors. gpuicc's needs symmetric values.
const std::vector<std::string> &one_level_configurations();
inline const std::string deep_ams = "gpuams -nodal_pc_gpuamg_coarse_eq_limit 12 -gradient_pc_gpuamg_coarse_eq_limit 4";
// gpuamg, and gpucpr for blocks or gpuams for scalars, such that small matrices get several levels.
std::vector<std::string> multilevel_configurations(int block_size);
std::vector<std::string> all_configurations(int block_size = 1);
bool has_type(const std::string &configuration, const std::string &type);
// Whether it has threshold factors, whose pattern depends on the values that it was found for.
bool has_threshold(const std::string &configuration);
// Whether it uses a matching where the diagonal needs one.
bool may_match(const std::string &configuration);
// "-pc_T_" + option, for the type that `configuration` starts with.
std::string own_option(const std::string &configuration, const std::string &option);

// The message of the error that `action` raises, or an empty string.
std::string error_of(const std::function<void()> &action);
int event_count(const char *name);
// Of whole vectors between host and device, so far.
int crossings();
// A GPU then holds its pinned memory for transfers, which spy::live_bytes() counts.
void open_device();
int number_from_environment(const char *name, int otherwise);

void start_petsc();
void stop_petsc();
// Runs PETSc anew under a disguise, and again without it at the end of the scope. No PETSc object may span either.
struct Disguised {
  explicit Disguised(const spy::Disguise &disguise);
  ~Disguised();
  Disguised(const Disguised &) = delete;
  Disguised &operator=(const Disguised &) = delete;
};
