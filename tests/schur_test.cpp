// Splits with a Schur complement, on any number of ranks. Each is held against PETSc's own code around the same inner
// solvers. No test may stop early on one rank, so none uses ASSERT.
#include "support.hpp"

namespace {

using IndexSet = bench::Handle<IS, ISDestroy>;
using NullSpace = bench::Handle<MatNullSpace, MatNullSpaceDestroy>;

constexpr int side = 4, per_cell = 4;  // a pressure, and then three velocities

bool is_pressure(int row) { return row % per_cell == 0; }

// Stokes flow in a closed box, whose pressure is known only up to a constant.
Entries enclosed_flow() {
  Entries a = problem_entries("stokes", side);
  a.block_size = per_cell;
  std::map<int, PetscScalar> gradient_of_constant;
  for (const auto &[place, value] : a.at) {
    if (is_pressure(place.second)) gradient_of_constant[place.first] += value;
  }
  for (const auto &[velocity, gradient] : gradient_of_constant) {
    const int pressure = velocity - velocity % per_cell;
    if (gradient != PetscScalar(0)) a.at[{velocity, pressure}] = a.at[{pressure, velocity}] = 0;
  }
  return a;
}

// With all four blocks, and no symmetry among them.
Entries stabilized_flow() {
  Entries a = problem_entries("stokes", side);
  a.block_size = per_cell;
  Random random(1);
  for (int pressure = 0; pressure < a.size; pressure += per_cell) a.at[{pressure, pressure}] = -0.3;
  for (auto &entry : a.at) entry.second *= 1.0 + 0.1 * random.scalar();
  return a;
}

struct Fields {
  explicit Fields(Mat matrix) {
    PetscInt first = 0, end = 0;
    check(MatGetOwnershipRange(matrix, &first, &end));
    check(ISCreateStride(PETSC_COMM_WORLD, (end - first) / per_cell, first, per_cell, pressures.out()));
    check(ISComplement(pressures, first, end, velocities.out()));
  }

  IndexSet velocities, pressures;
};

Matrix block_of(Mat matrix, IS rows, IS columns) {
  Matrix block;
  check(MatCreateSubMatrix(matrix, rows, columns, MAT_INITIAL_MATRIX, block.out()));
  return block;
}

// What a test changes of the plain set-up.
struct Flow {
  Entries a = stabilized_flow();
  Solver solver = KSPSolve;
  bool is_nested = false;
  std::function<void(const Solve &, const Fields &)> prepare = [](const Solve &, const Fields &) {};
  std::string path = "resident on the device\n";
  PetscInt own_rows = PETSC_DECIDE;
};

Matrix as_nest(Mat whole, const Fields &fields) {
  std::array<IS, 2> both{fields.velocities, fields.pressures};
  std::array<Matrix, 4> owners;
  std::array<Mat, 4> blocks{};
  for (std::size_t k = 0; k < blocks.size(); ++k) blocks[k] = owners[k] = block_of(whole, both[k / 2], both[k % 2]);
  Matrix nest;
  check(MatCreateNest(PETSC_COMM_WORLD, 2, both.data(), 2, both.data(), blocks.data(), nest.out()));
  check(MatNestSetVecType(nest, VECNEST));
  return nest;
}

void double_the_viscosity(const Solve &solve, const Fields &fields, const Flow &flow) {
  Mat velocity_block = nullptr;
  if (flow.is_nested) check(MatNestGetSubMat(solve.matrix, 0, 0, &velocity_block));
  check(MatScale(flow.is_nested ? velocity_block : Mat{solve.matrix}, 2));
  flow.prepare(solve, fields);
}

// Solves, changes the matrix, and solves twice more.
std::array<Counted, 3> solve_thrice(const Flow &flow, const std::string &options, const std::string &path) {
  const Matrix whole = spread(flow.a, MATAIJ, flow.own_rows);
  const Fields fields(whole);
  const Solve solve(flow.is_nested ? as_nest(whole, fields) : whole, options);
  check(PCFieldSplitSetIS(solve.pc, "0", fields.velocities));
  check(PCFieldSplitSetIS(solve.pc, "1", fields.pressures));
  flow.prepare(solve, fields);
  const Entries applied = flow.solver == KSPSolve ? flow.a : flow.a.transposed();
  const Values b = applied.times(Random(2).values(flow.a.size));
  const Counted first = count(solve, b, flow.solver);
  EXPECT_LT(relative_error(applied.times(first.x), b), 1e-6);
  double_the_viscosity(solve, fields, flow);
  const Counted second = count(solve, b, flow.solver), third = count(solve, b, flow.solver);
  expect_in_view(solve, path);
  return {first, second, third};
}

void expect_as_petscs_code(const std::string &options, const Flow &flow = {}) {
  SCOPED_TRACE(options);
  const std::string all =
      "fieldsplit -pc_fieldsplit_type schur -ksp_type fgmres -ksp_rtol 1e-7 -fieldsplit_0_pc_type gpuilu"
      " -fieldsplit_0_ksp_type preonly -fieldsplit_1_ksp_type preonly -fieldsplit_1_pc_type gpujacobi " +
      options;
  const auto expected = solve_thrice(flow, all + " -gpupc_nested false", "");
  const auto got = solve_thrice(flow, all, "last solve: " + flow.path);
  for (std::size_t k = 0; k < got.size(); ++k) {
    EXPECT_EQ(got[k].iterations, expected[k].iterations);
    EXPECT_LT(relative_error(got[k].x, expected[k].x), 1e-6);
  }
  if (flow.path == Flow().path) {
    EXPECT_EQ(got[2].crossings, 2) << "b and x";
  }
}

const std::string factorization = " -pc_fieldsplit_schur_fact_type ",
                  approximation = " -pc_fieldsplit_schur_precondition ";
const std::string krylov_on_complement = " -fieldsplit_1_ksp_type gmres -fieldsplit_1_ksp_max_it 2";
const std::string own_upper_solver = " -fieldsplit_1_upper_ksp_type preonly -fieldsplit_1_upper_pc_type gpujacobi";
const std::string commutator = approximation + "self -fieldsplit_1_pc_type lsc -fieldsplit_1_lsc_pc_type gpuilu";

TEST(Schur, EachFactorization) {
  for (const char *kind : {"diag", "lower", "upper", "full"}) expect_as_petscs_code(factorization + kind);
  expect_as_petscs_code(factorization + "diag -pc_fieldsplit_schur_scale 0.5");
  expect_as_petscs_code(factorization + "full" + own_upper_solver);
}

TEST(Schur, EachFactorizationTransposed) {
  if (PETSC_VERSION_LT(3, 20, 0)) GTEST_SKIP() << "this PETSc has none";
  Flow flow;
  flow.solver = KSPSolveTranspose;
  for (const char *kind : {"diag", "lower", "upper", "full"}) expect_as_petscs_code(factorization + kind, flow);
  expect_as_petscs_code(own_upper_solver, flow);
  expect_as_petscs_code(krylov_on_complement, flow);
}

TEST(Schur, EachApproximation) {
  expect_as_petscs_code(approximation + "selfp -fieldsplit_1_pc_type gpuamg");
  expect_as_petscs_code(approximation + "self -fieldsplit_1_pc_type none" + krylov_on_complement);
  expect_as_petscs_code(commutator);
  expect_as_petscs_code(
      commutator + " -fieldsplit_1_pc_lsc_scale_diag -fieldsplit_1_lsc_ksp_type gmres -fieldsplit_1_lsc_ksp_max_it 2" +
      krylov_on_complement);
  Flow flow;
  flow.prepare = [](const Solve &solve, const Fields &fields) {
    const Matrix mass = block_of(solve.matrix, fields.pressures, fields.pressures);
    check(MatShift(mass, -1));
    check(PCFieldSplitSetSchurPre(solve.pc, PC_FIELDSPLIT_SCHUR_PRE_USER, mass));
  };
  expect_as_petscs_code(factorization + "upper", flow);
}

TEST(Schur, InnerKrylovSolves) {
  expect_as_petscs_code(
      "-fieldsplit_0_ksp_type gmres -fieldsplit_0_ksp_max_it 3 -fieldsplit_0_pc_type gpuamg"
      " -fieldsplit_0_pc_gpuamg_coarse_eq_limit 30" +
      krylov_on_complement);
  expect_as_petscs_code("-fieldsplit_1_inner_ksp_type preonly" + krylov_on_complement);
  expect_as_petscs_code("-fieldsplit_1_inner_ksp_type preonly -fieldsplit_1_inner_pc_type gpuisai" +
                        krylov_on_complement);
}

TEST(Schur, ANullSpaceOnThePressure) {
  Flow flow{enclosed_flow()};
  flow.prepare = [](const Solve &, const Fields &fields) {
    const NullSpace constants;
    check(MatNullSpaceCreate(PETSC_COMM_WORLD, /*has_cnst=*/PETSC_TRUE, 0, nullptr, constants.out()));
    check(PetscObjectCompose(reinterpret_cast<PetscObject>(IS{fields.pressures}), "nullspace",
                             reinterpret_cast<PetscObject>(MatNullSpace{constants})));
  };
  expect_as_petscs_code(approximation + "selfp" + krylov_on_complement, flow);
}

TEST(Schur, NestedMatricesAndVectors) {
  Flow flow;
  flow.is_nested = true;
  expect_as_petscs_code(factorization + "upper", flow);
  expect_as_petscs_code(commutator + krylov_on_complement, flow);
  expect_as_petscs_code("-pc_fieldsplit_type multiplicative -ksp_type bcgs -ksp_pc_side right", flow);
}

TEST(Schur, RanksMayBeEmpty) {
  Flow flow;
  flow.own_rows = PetscGlobalRank + 1 == PetscGlobalSize ? flow.a.size : 0;
  expect_as_petscs_code(commutator + krylov_on_complement, flow);
  flow.is_nested = true;
  expect_as_petscs_code(krylov_on_complement, flow);
}

TEST(Schur, AShellInsideTheComplementKeepsItsVectors) {
  const auto apply = [](PC pc, Vec x, Vec y) {
    void *context = nullptr;
    check(PCShellGetContext(pc, &context));
    auto &memory = *static_cast<Values *>(context);
    PetscInt size = 0;
    const Vector own;
    check(VecGetLocalSize(x, &size));
    memory.assign(size, 0);
    check(VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, size, PETSC_DECIDE, memory.data(), own.out()));
    check(VecCopy(x, own));
    for (PetscScalar &entry : memory) entry /= 6;
    return VecCopy(own, y);
  };
  Values memory;
  Flow flow;
  flow.path = "partly on the device";
  flow.prepare = [&](const Solve &solve, const Fields &) {
    KSP *solvers = nullptr;
    check(KSPSetUp(solve.ksp));
    check(PCFieldSplitGetSubKSP(solve.pc, nullptr, &solvers));
    check(PCShellSetContext(pc_of(solvers[0]), &memory));
    check(PCShellSetApply(pc_of(solvers[0]), apply));
    check(PetscFree(solvers));
  };
  if (PetscGlobalSize > 1 && owners().size() < std::size_t{1} * PetscGlobalSize) flow.path = "copying vectors";
  expect_as_petscs_code("-fieldsplit_0_pc_type shell" + krylov_on_complement, flow);
}

TEST(Schur, AroundAnotherSplitAndInsideOne) {
  Flow flow;
  flow.prepare = [](const Solve &, const Fields &fields) { check(ISSetBlockSize(fields.velocities, 3)); };
  const std::string inner_split = "-fieldsplit_0_pc_type fieldsplit -fieldsplit_0_pc_fieldsplit_block_size 3";
  expect_as_petscs_code(inner_split + " -fieldsplit_0_fieldsplit_pc_type gpuilu" + krylov_on_complement, flow);
  expect_as_petscs_code("-pc_fieldsplit_type multiplicative " + inner_split +
                            " -fieldsplit_0_pc_fieldsplit_type schur -fieldsplit_0_pc_fieldsplit_0_fields 0,1"
                            " -fieldsplit_0_pc_fieldsplit_1_fields 2 -fieldsplit_0_fieldsplit_0_ksp_type preonly"
                            " -fieldsplit_0_fieldsplit_0_pc_type gpuilu -fieldsplit_0_fieldsplit_1_pc_type gpujacobi"
                            " -fieldsplit_0_fieldsplit_1_ksp_max_it 2",
                        flow);
}

TEST(Schur, APartOnTheHostIsNamed) {
  Flow flow;
  flow.path = "partly on the device, and copying vectors for the solver with the prefix 'fieldsplit_1_'";
  expect_as_petscs_code("-fieldsplit_1_pc_type sor" + krylov_on_complement, flow);
  flow.path = "partly on the device, and copying vectors for the solver with the prefix 'fieldsplit_0_'";
  expect_as_petscs_code("-fieldsplit_0_pc_type sor" + krylov_on_complement, flow);
}

TEST(Schur, AnErrorInsideTheComplementLeavesAllUsable) {
  const Solve solve(
      spread(stabilized_flow(), MATAIJ),
      "fieldsplit -pc_fieldsplit_type schur -ksp_type fgmres -pc_fieldsplit_0_fields 1,2,3 -pc_fieldsplit_1_fields 0"
      " -fieldsplit_0_ksp_type preonly -fieldsplit_0_pc_type gpuilu -fieldsplit_1_pc_type gpujacobi" +
          factorization + "upper" + krylov_on_complement + each_rank_alone);
  const PetscInt iterations = checked_iterations(solve);
  KSP *solvers = nullptr;
  check(PCFieldSplitGetSubKSP(solve.pc, nullptr, &solvers));
  const auto fail = [](KSP, PetscInt, PetscReal, void *) -> PetscErrorCode { return PETSC_ERR_USER; };
  check(KSPMonitorSet(solvers[0], fail, nullptr, nullptr));
  const Values ones(stabilized_flow().size, 1);
  const Vector b = to_vector(solve.matrix, ones), x = to_vector(solve.matrix, ones);
  for (int round = 0; round < 2; ++round) EXPECT_EQ(KSPSolve(solve.ksp, b, x), PETSC_ERR_USER);
  check(KSPMonitorCancel(solvers[0]));
  check(PetscFree(solvers));
  EXPECT_EQ(checked_iterations(solve), iterations);
}

// The split keeps the couplings of its set-up, which only a change of the other matrix renews.
TEST(Schur, CouplingsFromTheOperatorStayUntilTheNextSetUp) {
  for (const std::string type : {"schur", "multiplicative", "symmetric_multiplicative"}) {
    Flow flow;
    Matrix for_the_pc;
    flow.prepare = [&](const Solve &solve, const Fields &) {
      Mat pmat = nullptr;
      check(KSPGetOperators(solve.ksp, nullptr, &pmat));
      if (pmat != solve.matrix) return;
      for_the_pc = spread(flow.a, MATAIJ);
      check(KSPSetOperators(solve.ksp, solve.matrix, for_the_pc));
    };
    expect_as_petscs_code("-pc_fieldsplit_off_diag_use_amat -pc_fieldsplit_type " + type, flow);
  }
}

}  // namespace
