// Each cure that a message advises, on an input that gets that message. parallel_test.cpp has that of more ranks.
#include "support.hpp"

namespace {

const std::string gmres = " -ksp_pc_side right -ksp_gmres_restart 200";

// The error of a solve, and what the view says of a failed set-up.
std::string complaint(const Solve &solve) {
  PetscInt size = 0;
  check(MatGetSize(solve.matrix, &size, nullptr));
  const std::string error = error_of([&] { solve.solve(Values(size, 1)); });
  return error + solve.view();
}

void expect_cure(const Matrix &matrix, const std::string &configuration, const std::string &advice,
                 const Matrix &mended, const std::string &cured) {
  SCOPED_TRACE(configuration + ", cured by " + cured);
  EXPECT_THAT(complaint(Solve(matrix, configuration)), HasSubstr(advice));
  checked_iterations(Solve(mended, cured + gmres));
}

// For advice that names the option to add.
void expect_cure(const Entries &a, const std::string &configuration, const std::string &option) {
  expect_cure(a.matrix(), configuration, "set" + option, a.matrix(), configuration + option);
}

Entries stokes_with_diagonal(double of_pressure) {
  Entries a = problem_entries("stokes", 4);
  for (int pressure = 0; pressure < a.size; pressure += 4) a.at[{pressure, pressure}] = of_pressure;
  return a;
}

TEST(Cures, OfAZeroOrMissingDiagonal) {
  const Entries missing = problem_entries("stokes", 4), zero = stokes_with_diagonal(0);
  for (const Entries &a : {missing, zero}) {
    for (const std::string type : {"gpuilu", "gpuicc -pc_factor_shift_type none", "gpujacobi"}) {
      if (a.at == missing.at && type != "gpuilu") continue;  // these take it for a zero
      expect_cure(a, type, own_option(type, "matching"));
    }
  }
  const std::string to_be_chosen = "leave the matching and the smoother to be chosen";
  expect_cure(missing.matrix(), "gpuisai -pc_gpuisai_matching false", to_be_chosen, missing.matrix(), "gpuisai");
  expect_cure(missing.matrix(), "gpuamg -pc_gpuamg_smoother isai", to_be_chosen, missing.matrix(), "gpuamg");

  Entries last_missing = grid_entries(4), last_zero = last_missing;
  last_missing.at.erase({15, 15});
  last_zero.at[{15, 15}] = 0;
  expect_cure(last_missing.matrix(), "gpuilu", "Store it, as a zero if need be", last_zero.matrix(), "gpuilu");
}

TEST(Cures, OfOtherZeroPivots) {
  const Matrix ones = dense_entries(2, {1, 1, 1, 1}).matrix();
  for (const std::string type : {"gpuilu", "gpuisai", "gpuilut", "gpuamg"}) {
    const std::string shift = " -pc_factor_shift_type ";
    expect_cure(ones, type + shift + "none", "set" + shift + "nonzero", ones, type + shift + "nonzero");
  }
  // Without the fill at (1, 2) and (2, 1), the last pivot is 0.
  Entries regular = dense_entries(3, {1, 1, 1, 1, 2, 0, 1, 0, 1});
  regular.at.erase({1, 2});
  regular.at.erase({2, 1});
  expect_cure(regular.matrix(), "gpuilu", "use gpuilut", regular.matrix(), "gpuilut");
}

TEST(Cures, OfOverflow) {
  const Entries tiny_diagonal = dense_entries(2, {1e-200, 1e100, 1e100, 1});
  const Entries a = tiny_diagonal.scaled({1e10, 1}, {1e-20, 1e10});
  expect_cure(a, "gpuilu", " -pc_gpuilu_matching");
  expect_cure(dense_entries(2, {1e-308, 2, 2, 1}), "gpuilu", " -pc_factor_shift_type positive_definite");
  const Entries subnormal = dense_entries(1, {1e-310});
  expect_cure(subnormal.matrix(), "gpujacobi", "Scale the matrix", subnormal.scaled({1e300}, {1}).matrix(),
              "gpujacobi");
}

TEST(Cures, OfBlocksAndSettingsThatDoNotFitTheMethod) {
  Entries large_blocks = random_entries(1, 2, 17), cells = problem_entries("reservoir", 3);
  const Matrix with_large_blocks = large_blocks.matrix(), with_cells = cells.matrix(MATAIJ);
  large_blocks.block_size = cells.block_size = 1;
  const Matrix scalars = cells.matrix();
  expect_cure(with_large_blocks, "gpuilu", "smaller blocks, or none", large_blocks.matrix(), "gpuilu");
  expect_cure(scalars, "gpucpr", "Give the matrix its block size", with_cells, "gpucpr");
  expect_cure(scalars, "gpucpr", "use gpuamg", scalars, "gpuamg");
  expect_cure(scalars, "gpuamg -ksp_pc_side symmetric", "Apply it on one side", scalars, "gpuamg");
  expect_cure(scalars, "gpuilu -pc_gpuilu_dilu -pc_factor_levels 1", "must be 0", scalars, "gpuilu -pc_gpuilu_dilu");
  check(MatOrderingRegister("lopsided", [](Mat matrix, MatOrderingType, IS *rows, IS *columns) {
    PetscInt size = 0;
    check(MatGetSize(matrix, &size, nullptr));
    check(ISCreateStride(PETSC_COMM_SELF, size, 0, 1, rows));
    return ISCreateStride(PETSC_COMM_SELF, size, size - 1, -1, columns);
  }));
  for (const std::string order : {"natural", "multicolor", "rcm", "nd", "1wd", "qmd"}) {
    const std::string ordered = "gpuilu -pc_factor_mat_ordering_type ";
    expect_cure(scalars, ordered + "lopsided", "Use natural, multicolor, rcm, nd, 1wd or qmd", scalars,
                ordered + order);
  }
}

TEST(Cures, OfAMatrixOfAnotherType) {
  const Matrix sparse = grid_entries(4).matrix(), dense, converted;
  check(MatConvert(sparse, MATDENSE, MAT_INITIAL_MATRIX, dense.out()));
  check(MatConvert(dense, MATAIJ, MAT_INITIAL_MATRIX, converted.out()));
  expect_cure(dense, "gpuilu", "MatConvert(), or pass another as Pmat", converted, "gpuilu");
  const Solve solve(dense, "gpuilu" + gmres);
  check(KSPSetOperators(solve.ksp, dense, sparse));
  checked_iterations(solve);
}

TEST(Cures, OfCallsInTheWrongState) {
  Solve solve(grid_entries(4).matrix(), "gpuilu" + gmres);
  const Matrix lower;
  const auto copy_factors = [&] { check(PCGPUCreateFactors(solve.pc, lower.out(), nullptr, nullptr)); };
  EXPECT_THAT(error_of(copy_factors), HasSubstr("Call PCSetUp() first"));
  check(PCSetUp(solve.pc));
  Mat factored = nullptr;
  EXPECT_THAT(error_of([&] { check(PCFactorGetMatrix(solve.pc, &factored)); }), HasSubstr("PCGPUCreateFactors()"));
  EXPECT_EQ(error_of(copy_factors), "");

  solve.matrix = grid_entries(5).matrix();
  const Vector x = to_vector(solve.matrix, Values(25, 1)), y = to_vector(solve.matrix, Values(25));
  EXPECT_THAT(error_of([&] { check(PCApplySymmetricLeft(solve.pc, x, y)); }), HasSubstr("Call PCReset()"));
  check(PCReset(solve.pc));
  check(PCSetOperators(solve.pc, solve.matrix, solve.matrix));
  EXPECT_EQ(error_of([&] { check(PCApplySymmetricLeft(solve.pc, x, y)); }), "");
}

TEST(Cures, OfADeviceThatIsNotThere) {
  const Matrix matrix = grid_entries(4).matrix();
  expect_cure(matrix, "gpuilu -gpupc_device abacus", "It takes gpu, cpu, an index", matrix, "gpuilu -gpupc_device 0");
}

TEST(Cures, OfADeviceThatIsTooSmall) {
  spy::Disguise small;
  small.nvidia_gpu = true;
  small.compute_units = 1;
  small.memory = 12 << 20;
  small.private_memory_per_scalar = 1000;
  const Disguised disguised(small);
  const Matrix matrix = grid_entries(100).matrix();
  const std::string isai = "gpuisai -pc_factor_mat_ordering_type natural -pc_gpuisai_power ";
  expect_cure(matrix, isai + "40", "Lower it", matrix, isai + "1 -ksp_type bcgs");
  expect_cure(matrix, "gpuilu -pc_factor_levels 60", "Lower it", matrix, "gpuilu -pc_factor_levels 1 -ksp_type bcgs");
  Entries a = random_entries(1, 5, 3);
  const Matrix blocks = a.matrix();
  a.block_size = 1;
  expect_cure(blocks, "gpuilu", "Use smaller blocks, or none", a.matrix(), "gpuilu");
}

TEST(Cures, OfMemoryThatOtherProgramsHold) {
  for (const auto &[left, advice] :
       {std::pair{&spy::disguise.left_on_device, "Use more GPUs, or a lower fill level or power"},
        {&spy::disguise.left_on_host, "Use more nodes, or a lower fill level or power"}}) {
    const Disguised fresh({});
    open_device();
    *left = spy::live_bytes() + 1500000 * sizeof(PetscScalar);
    const Matrix matrix = grid_entries(100).matrix();
    const std::string ilu = "gpuilu -ksp_type bcgs -pc_factor_levels ",
                      isai = "gpuisai -ksp_type bcgs -pc_factor_mat_ordering_type natural -pc_gpuisai_power ";
    expect_cure(matrix, ilu + "60", advice, matrix, ilu + "1");
    expect_cure(matrix, isai + "12", advice, matrix, isai + "1");
  }
}

TEST(Cures, OfADriverThatIsMissingOrFaulty) {
  spy::Disguise missing, faulty;
  missing.no_platform = faulty.faulty_compiler = true;
  for (const auto &[driver, advice] :
       {std::pair{missing, "Install your GPU's OpenCL driver"}, {faulty, "Update the driver"}}) {
    {
      const Disguised disguised(driver);
      EXPECT_THAT(complaint(Solve(grid_entries(4).matrix(), "gpuilu")), HasSubstr(advice));
    }
    checked_iterations(Solve(grid_entries(4).matrix(), "gpuilu" + gmres));
  }
}

TEST(Cures, OfAPetscThatWasNotStarted) {
  stop_petsc();
  PETSC_COMM_WORLD = MPI_COMM_NULL;  // as it is before the first start
  testing::internal::CaptureStderr();
  EXPECT_EQ(GPUPCRegisterAll(), PETSC_ERR_SUP);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("Call PetscInitialize() first"));
  start_petsc();
  checked_iterations(Solve(grid_entries(4).matrix(), "gpuilu" + gmres));
}

}  // namespace
