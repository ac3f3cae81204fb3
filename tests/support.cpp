#include "support.hpp"

#include <petsc/private/petscimpl.h>

#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "edge_systems.hpp"

namespace {

// Keeps one set of a test's options in PETSc's database, beside those of the command line.
void replace_options(const std::string &options) {
  static std::string last;
  std::istringstream words(std::exchange(last, options));
  for (std::string word; words >> word;) {
    if (word.size() > 1 && word[0] == '-' && std::isalpha(word[1]))
      check(PetscOptionsClearValue(nullptr, word.c_str()));
  }
  check(PetscOptionsInsertString(nullptr, options.c_str()));
}

std::string type_in(const std::string &configuration) { return configuration.substr(0, configuration.find(' ')); }

void restart(const spy::Disguise &disguise) {
  stop_petsc();
  spy::disguise = disguise;
  start_petsc();
}

}  // namespace

Matrix spread(const Entries &a, MatType type, PetscInt local_rows) {
  return a.matrix(type, PETSC_COMM_WORLD, local_rows);
}

void give_arbitrary_mesh(PC pc, Mat matrix) {
  PetscInt size = 0;
  check(MatGetSize(matrix, &size, nullptr));
  give_mesh(pc, arbitrary_mesh(static_cast<int>(size)), matrix);
}

bool on_any_rank(bool own) {
  int any = own;
  MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_LOR, PETSC_COMM_WORLD);
  return any != 0;
}

Vector to_vector(Mat layout, const Values &values) {
  Vector vector;
  PetscInt first = 0, end = 0;
  PetscScalar *own = nullptr;
  check(MatCreateVecs(layout, vector.out(), nullptr));
  check(VecGetOwnershipRange(vector, &first, &end));
  check(VecGetArrayWrite(vector, &own));
  std::copy(values.begin() + first, values.begin() + end, own);
  check(VecRestoreArrayWrite(vector, &own));
  return vector;
}

Values values_of(Vec vector) {
  PetscInt size = 0, first = 0, end = 0;
  const PetscScalar *own = nullptr;
  check(VecGetSize(vector, &size));
  check(VecGetOwnershipRange(vector, &first, &end));
  Values values(size);
  check(VecGetArrayRead(vector, &own));
  std::copy(own, own + (end - first), values.begin() + first);
  check(VecRestoreArrayRead(vector, &own));
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(size), MPIU_SCALAR, MPI_SUM,
                PetscObjectComm(reinterpret_cast<PetscObject>(vector)));
  return values;
}

double true_residual(Mat matrix, const Values &x, const Values &b) {
  const Vector image = to_vector(matrix, b);
  check(MatMult(matrix, to_vector(matrix, x), image));
  return relative_error(values_of(image), b);
}

std::string view_of(PC pc, PetscViewerFormat format) {
  const std::unique_ptr<FILE, int (*)(FILE *)> file(std::tmpfile(), std::fclose);
  if (!file) throw std::runtime_error("no temporary file could be made");
  {
    const bench::Handle<PetscViewer, PetscViewerDestroy> viewer;
    check(PetscViewerASCIIOpenWithFILE(PetscObjectComm(reinterpret_cast<PetscObject>(pc)), file.get(), viewer.out()));
    check(PetscViewerPushFormat(viewer, format));
    check(PCView(pc, viewer));
    check(PetscViewerPopFormat(viewer));
  }
  std::rewind(file.get());
  std::string text;
  for (int letter = 0; (letter = std::fgetc(file.get())) != EOF;) text.push_back(static_cast<char>(letter));
  return text;
}

double number_after(const std::string &text, const std::string &label) {
  const std::size_t at = text.find(label);
  return at == std::string::npos ? NAN : std::strtod(text.c_str() + at + label.size(), nullptr);
}

Solve::Solve(const Matrix &own_matrix, const std::string &options) : matrix(own_matrix) {
  const std::string group_size = std::to_string(number_from_environment("GPUPC_GROUP_SIZE", PETSC_DECIDE));
  replace_options("-gpupc_group_size " + group_size + " -ksp_rtol 1e-10 -pc_type " + options);
  check(KSPCreate(PetscObjectComm(reinterpret_cast<PetscObject>(Mat{matrix})), ksp.out()));
  check(KSPSetOperators(ksp, matrix, matrix));
  check(KSPSetFromOptions(ksp));
  check(KSPGetPC(ksp, &pc));
  if (has_type(options, PCGPUAMS)) give_arbitrary_mesh(pc, matrix);
}

Values Solve::apply(const Values &x, Application application) const {
  const Vector y = to_vector(matrix, Values(x.size(), NAN));
  check(application(pc, to_vector(matrix, x), y));
  return values_of(y);
}

Entries Solve::as_matrix(Application application) const {
  PetscInt size = 0;
  check(MatGetSize(matrix, &size, nullptr));
  Entries result{static_cast<int>(size), 1, {}};
  for (int j = 0; j < size; ++j) {
    Values unit(size);
    unit[j] = 1;
    const Values column = apply(unit, application);
    for (int i = 0; i < size; ++i) result.at[{i, j}] = column[i];
  }
  return result;
}

Outcome Solve::solve(const Values &b) const { return solve(to_vector(matrix, b), to_vector(matrix, Values(b.size()))); }

Outcome Solve::solve(Vec b, Vec x) const {
  check(KSPSolve(ksp, b, x));
  Outcome outcome{values_of(x)};
  check(KSPGetIterationNumber(ksp, &outcome.iterations));
  check(KSPGetConvergedReason(ksp, &outcome.reason));
  return outcome;
}

double Solve::figure(const char *name) const {
  check(PCSetUp(pc));
  return figure_of(pc, name);
}

KSP Solve::first_block() const {
  KSP *blocks = nullptr;
  check(PCBJacobiGetSubKSP(pc, nullptr, nullptr, &blocks));
  return blocks[0];
}

Counted count(const Solve &solve, const Values &b, Solver solver) {
  const Vector x = to_vector(solve.matrix, Values(b.size()));
  const int before = crossings();
  check(solver(solve.ksp, to_vector(solve.matrix, b), x));
  Counted result{values_of(x), 0, crossings() - before};
  check(KSPGetIterationNumber(solve.ksp, &result.iterations));
  return result;
}

double figure_of(PC pc, const char *name) {
  PetscReal value = 0;
  check(PCGPUGetFigure(pc, name, &value));
  return value;
}

PC pc_of(KSP ksp) {
  PC pc = nullptr;
  check(KSPGetPC(ksp, &pc));
  return pc;
}

const std::vector<int> &owners() {
  static const std::vector<int> all = [] {
    const int own = Solve(spread(grid_entries(4)), "gpujacobi").figure("device_bytes") > 0;
    std::vector<int> owns(PetscGlobalSize), ranks;
    MPI_Allgather(&own, 1, MPI_INT, owns.data(), 1, MPI_INT, PETSC_COMM_WORLD);
    for (int rank = 0; rank < PetscGlobalSize; ++rank) {
      if (owns[rank]) ranks.push_back(rank);
    }
    return ranks;
  }();
  return all;
}

bool is_owner() { return std::count(owners().begin(), owners().end(), PetscGlobalRank) > 0; }

void expect_in_view(const Solve &solve, const std::string &text) {
  const std::string view = solve.view();
  EXPECT_THAT(view, HasSubstr(PetscGlobalRank == 0 ? text : ""));
}

void set_modify_pc(KSP ksp, PetscErrorCode (*callback)(KSP, PetscInt, PetscInt, PetscReal, void *),
                   [[maybe_unused]] PetscErrorCode (*for_gcr)(KSP, PetscInt, PetscReal, void *), void *context) {
#if PETSC_VERSION_LT(3, 25, 0)
  check(KSPFGMRESSetModifyPC(ksp, callback, context, nullptr));
  // Not all releases declare pipegcr's setter.
  for (const char *name : {"KSPGCRSetModifyPC_C", "KSPPIPEGCRSetModifyPC_C"}) {
    PetscErrorCode (*setter)(KSP, decltype(for_gcr), void *, void *) = nullptr;
    check(PetscObjectQueryFunction(reinterpret_cast<PetscObject>(ksp), name, &setter));
    if (setter) check(setter(ksp, for_gcr, context, nullptr));
  }
#else
  check(KSPFlexibleSetModifyPC(ksp, callback, context, nullptr));
#endif
}

PetscInt checked_iterations(const Solve &solve) {
  PetscInt size = 0;
  check(MatGetSize(solve.matrix, &size, nullptr));
  const Vector x = to_vector(solve.matrix, Random(1).values(static_cast<int>(size)));
  const Vector b = to_vector(solve.matrix, Values(size)), image = to_vector(solve.matrix, Values(size));
  check(MatMult(solve.matrix, x, b));
  check(KSPSetTolerances(solve.ksp, 1e-8, 0, 1e5, 2000));
  const Outcome outcome = solve.solve(b, x);
  check(MatMult(solve.matrix, x, image));
  EXPECT_GT(outcome.reason, 0);
  EXPECT_LT(relative_error(values_of(image), values_of(b)), 1e-7);
  return outcome.iterations;
}

PetscInt iterations_when_scaled(const Entries &a, const Values &rows, const Values &columns,
                                const std::string &configuration) {
  const Solve scaled(a.scaled(rows, columns).matrix(), configuration), plain(a.matrix(), "shell -ksp_pc_side right");
  const Vector of_rows = to_vector(plain.matrix, rows), of_columns = to_vector(plain.matrix, columns);
  const Vector input = to_vector(plain.matrix, rows);
  std::function<void(Vec, Vec)> apply = [&](Vec x, Vec y) {
    check(VecPointwiseMult(input, of_rows, x));
    check(PCApply(scaled.pc, input, y));
    check(VecPointwiseMult(y, of_columns, y));
  };
  check(PCShellSetContext(plain.pc, &apply));
  check(PCShellSetApply(plain.pc, [](PC pc, Vec x, Vec y) {
    decltype(apply) *own = nullptr;
    check(PCShellGetContext(pc, &own));
    (*own)(x, y);
    return PetscErrorCode{};
  }));
  return checked_iterations(plain);
}

Triple factors_of(const Solve &solve, decltype(&PCGPUCreateFactors) create) {
  const Matrix lower, diagonal, upper;
  check(PCSetUp(solve.pc));
  check(create(solve.pc, lower.out(), diagonal.out(), upper.out()));
  return {entries_of(lower), entries_of(diagonal), entries_of(upper)};
}

const std::vector<std::string> &one_level_configurations() {
  static const std::vector<std::string> configurations{"gpuilu",
                                                       "gpuilu -pc_gpuilu_precision single",
                                                       "gpuilu -pc_gpuilu_sweeps 4",
                                                       "gpuilu -pc_gpuilu_solve_sweeps 3",
                                                       "gpuilu -pc_gpuilu_solve_sweeps 2 -pc_gpuilu_tile 32",
                                                       "gpuilu -pc_gpuilu_dilu",
                                                       "gpuilu -pc_gpuilu_matching",
                                                       "gpuilut",
                                                       "gpuicc",
                                                       "gpuisai",
                                                       "gpuisai -pc_gpuisai_fill 1.5",
                                                       "gpuisai -pc_gpuisai_power 1 -pc_gpuisai_relaxations 1"};
  return configurations;
}

std::vector<std::string> multilevel_configurations(int block_size) {
  std::vector<std::string> configurations{"gpuamg -pc_gpuamg_coarse_eq_limit 4"};
  configurations.push_back(block_size > 1 ? "gpucpr -pressure_pc_gpuamg_coarse_eq_limit 4" : deep_ams);
  return configurations;
}

std::vector<std::string> all_configurations(int block_size) {
  std::vector<std::string> configurations = one_level_configurations();
  for (const std::string &multilevel : multilevel_configurations(block_size)) configurations.push_back(multilevel);
  return configurations;
}

bool has_type(const std::string &configuration, const std::string &type) { return type_in(configuration) == type; }

bool has_threshold(const std::string &configuration) {
  return testing::Value(configuration, testing::ContainsRegex("^gpuilut|_fill "));
}

bool may_match(const std::string &configuration) {
  return testing::Value(configuration, testing::ContainsRegex("^gpuilut|^gpuisai|^gpuamg|^gpucpr|^gpuams|_matching"));
}

std::string own_option(const std::string &configuration, const std::string &option) {
  return " -pc_" + type_in(configuration) + "_" + option;
}

std::string error_of(const std::function<void()> &action) {
  try {
    action();
  } catch (const std::runtime_error &error) {
    return error.what();
  }
  return {};
}

int event_count(const char *name) {
  PetscLogEvent event = -1;
  PetscEventPerfInfo info{};
  check(PetscLogEventGetId(name, &event));
  if (event >= 0) check(PetscLogEventGetPerfInfo(0, event, &info));
  return info.count;
}

int crossings() { return event_count("GPUPCVecToDev") + event_count("GPUPCVecToHost"); }

void open_device() { check(PCSetUp(Solve(grid_entries(2).matrix(), "gpuilu").pc)); }

int number_from_environment(const char *name, int otherwise) {
  const char *value = std::getenv(name);
  return value ? static_cast<int>(std::strtol(value, nullptr, 10)) : otherwise;
}

void start_petsc() {
  check(PetscInitializeNoArguments());
  check(PetscOptionsSetValue(nullptr, "-options_left", "false"));
  check(PetscPopSignalHandler());
  check(PetscPushErrorHandler(PetscReturnErrorHandler, nullptr));
  check(PetscLogDefaultBegin());
  check(GPUPCRegisterAll());
}

void stop_petsc() {
  EXPECT_EQ(PetscPopErrorHandler(), 0);
  EXPECT_EQ(PetscFinalize(), 0);
}

Disguised::Disguised(const spy::Disguise &disguise) { restart(disguise); }
Disguised::~Disguised() { restart({}); }
