// Options, functions, the view, and refusals.
#include "support.hpp"

namespace {

TEST(Interface, DefaultsDifferByType) {
  const Matrix matrix = grid_entries(4).matrix();
  const Solve ilu(matrix, "gpuilu"), icc(matrix, "gpuicc"), isai(matrix, "gpuisai");
  EXPECT_EQ(got(PCGPUGetPrecision, ilu.pc), PC_GPU_PRECISION_DOUBLE);
  EXPECT_EQ(got(PCGPUGetPrecision, isai.pc), PC_GPU_PRECISION_SINGLE);
  EXPECT_EQ(got(PCFactorGetShiftType, ilu.pc), MAT_SHIFT_NONE);
  EXPECT_EQ(got(PCFactorGetShiftType, icc.pc), MAT_SHIFT_POSITIVE_DEFINITE);
  EXPECT_EQ(got(PCGPUGetPower, isai.pc), PETSC_DECIDE);
  EXPECT_EQ(got(PCGPUGetRelaxations, isai.pc), PETSC_DECIDE);
  EXPECT_THAT(ilu.view(), HasSubstr("ILU(0), natural order, exact"));
  EXPECT_THAT(isai.view(), HasSubstr("ILU(0), multicolor order, exact"));
}

TEST(Interface, FunctionsAndOptionsSetTheSameThingsEvenAfterASetUp) {
  const Entries a = random_entries(1, 30, 1);
  const Values x = Random(1).values(a.size);
  const Solve by_options(
      a.matrix(),
      "gpuilu -pc_factor_levels 1 -pc_factor_mat_ordering_type rcm -pc_factor_shift_type inblocks "
      "-pc_factor_shift_amount 0.5 -pc_factor_zeropivot 1e-9 -pc_gpuilu_sweeps 3 -pc_gpuilu_warm_start "
      "-pc_gpuilu_precision single -pc_gpuilu_resident false -pc_gpuilu_solve_sweeps 2 -pc_gpuilu_tile 16");
  const Solve by_calls(a.matrix(), "gpuilu");
  by_calls.apply(x);
  PC pc = by_calls.pc;
  for (const PetscErrorCode code :
       {PCFactorSetLevels(pc, 1), PCFactorSetMatOrderingType(pc, MATORDERINGRCM),
        PCFactorSetShiftType(pc, MAT_SHIFT_INBLOCKS), PCFactorSetShiftAmount(pc, 0.5), PCFactorSetZeroPivot(pc, 1e-9),
        PCFactorSetFill(pc, 3), PCGPUSetSweeps(pc, 3), PCGPUSetWarmStart(pc, PETSC_TRUE),
        PCGPUSetPrecision(pc, PC_GPU_PRECISION_SINGLE), PCGPUSetResident(pc, PETSC_FALSE), PCGPUSetSolveSweeps(pc, 2),
        PCGPUSetTile(pc, 16)}) {
    EXPECT_EQ(code, 0);
  }
  EXPECT_EQ(by_calls.apply(x), by_options.apply(x));
  for (PC each : {pc, by_options.pc}) {
    EXPECT_EQ(got(PCFactorGetLevels, each), 1);
    EXPECT_EQ(got(PCFactorGetShiftType, each), MAT_SHIFT_INBLOCKS);
    EXPECT_EQ(got(PCFactorGetShiftAmount, each), 0.5);
    EXPECT_EQ(got(PCFactorGetZeroPivot, each), 1e-9);
    EXPECT_EQ(got(PCGPUGetSweeps, each), 3);
    EXPECT_EQ(got(PCGPUGetWarmStart, each), PETSC_TRUE);
    EXPECT_EQ(got(PCGPUGetPrecision, each), PC_GPU_PRECISION_SINGLE);
    EXPECT_EQ(got(PCGPUGetResident, each), PETSC_FALSE);
    EXPECT_EQ(got(PCGPUGetSolveSweeps, each), 2);
    EXPECT_EQ(got(PCGPUGetTile, each), 16);
  }
  const Solve isai(a.matrix(), "gpuisai");
  isai.solve(x);
  check(PCGPUSetPower(isai.pc, 3));
  check(PCGPUSetRelaxations(isai.pc, 2));
  isai.solve(x);
  EXPECT_THAT(isai.view(), HasSubstr("inverses: power 3, 2 relaxations"));
}

TEST(Interface, SettingWhatAGetterGaveChangesNothing) {
  const Entries a = grid_entries(300).scaled(Values(90000, 1e-15), Values(90000, 1));
  const Values x = Random(1).values(a.size);
  const Solve solve(a.matrix(), "gpuisai -pc_factor_mat_ordering_type natural");
  const Values before = solve.apply(x);
  const PetscInt relaxations = got(PCGPUGetRelaxations, solve.pc);
  const PetscReal zero_pivot = got(PCFactorGetZeroPivot, solve.pc);
  EXPECT_EQ(zero_pivot, PETSC_DECIDE);
  check(PCGPUSetRelaxations(solve.pc, 3));
  check(PCFactorSetZeroPivot(solve.pc, 1e-30));
  EXPECT_NE(solve.apply(x), before);
  check(PCGPUSetRelaxations(solve.pc, relaxations));
  check(PCFactorSetZeroPivot(solve.pc, zero_pivot));
  EXPECT_EQ(solve.apply(x), before);
  EXPECT_EQ(got(PCGPUGetRelaxations, Solve(solve.matrix, "gpuisai -pc_gpuisai_relaxations decide").pc), PETSC_DECIDE);
}

TEST(Interface, AZeroPivotUnderTheRoundingLevelLetsTinyPivotsPassAsInPcilu) {
  const Matrix nearly_singular = dense_entries(2, {1, 1, 1, 1 + 1e-15}).matrix();
  const Values x{1, 2};
  EXPECT_EQ(Solve(nearly_singular, "gpuilu").solve(x).reason, KSP_DIVERGED_PC_FAILED);
  const std::string lenient = "ilu -pc_factor_zeropivot 1e-30";
  EXPECT_LT(relative_error(Solve(nearly_singular, "gpu" + lenient).apply(x), Solve(nearly_singular, lenient).apply(x)),
            1e-12);
}

TEST(Interface, TheShiftTypesGetterAgreesWithTheView) {
  const Entries a = random_entries(1, 10, 1, Symmetry::values);
  const Matrix marked = a.matrix();
  check(MatSetOption(marked, MAT_SPD, PETSC_TRUE));
  for (const Matrix &matrix : {a.matrix(), a.matrix(MATSBAIJ), marked}) {
    for (const char *type : {"gpuilu", "gpuicc", "gpuisai"}) {
      const Solve solve(matrix, type);
      const std::string name = MatFactorShiftTypes[got(PCFactorGetShiftType, solve.pc)];
      check(PCSetUp(solve.pc));
      EXPECT_THAT(solve.view(), HasSubstr("shift type: " + name)) << type;
    }
  }
  EXPECT_EQ(got(PCFactorGetShiftType, Solve(a.matrix(MATSBAIJ), "gpuisai").pc), MAT_SHIFT_POSITIVE_DEFINITE);
}

TEST(Interface, TheViewNamesFactorSettingsThatAreIgnored) {
  const Matrix matrix = grid_entries(3).matrix();
  const Solve by_call(matrix, "gpuilu"), by_option(matrix, "gpuilu -pc_factor_reuse_ordering");
  EXPECT_THAT(by_call.view(), Not(HasSubstr("ignored")));
  check(PCFactorSetReuseOrdering(by_call.pc, PETSC_TRUE));
  check(PCFactorSetPivotInBlocks(by_call.pc, PETSC_FALSE));
  for (const Solve *solve : {&by_call, &by_option}) {
    EXPECT_THAT(solve->view(), HasSubstr("ignored: -pc_factor_reuse_ordering"));
  }
  EXPECT_THAT(Solve(matrix, "gpuamg -pc_factor_nonzeros_along_diagonal").view(),
              HasSubstr("ignored: -pc_factor_nonzeros_along_diagonal"));
  EXPECT_THAT(Solve(matrix, "gpuilut -pc_factor_levels 1").view(), HasSubstr("the level of fill is ignored"));
  EXPECT_THAT(by_call.view(), HasSubstr("PCFactorSetPivotInBlocks"));
}

TEST(Interface, OtherTypesIgnoreSettersAndRefuseGetters) {
  const Solve jacobi(grid_entries(3).matrix(), "jacobi"), ilu(grid_entries(3).matrix(), "gpuilu");
  for (PC pc : {jacobi.pc, ilu.pc}) {
    EXPECT_EQ(PCGPUSetPower(pc, 2), 0);
    EXPECT_THAT(error_of([&] { got(PCGPUGetPower, pc); }), HasSubstr("has no such setting"));
  }
  EXPECT_THAT(error_of([&] { check(PCGPUCreateFactors(ilu.pc, nullptr, nullptr, nullptr)); }),
              HasSubstr("PCSetUp() first"));
  EXPECT_THAT(error_of([&] { factors_of(ilu, PCGPUCreateInverses); }), HasSubstr("Only gpuisai"));
}

TEST(Interface, TheDeviceRequestCanBeSetAndRead) {
  std::array<char, 64> before{}, request{};
  check(GPUPCGetDevice(before.data(), before.size()));
  check(GPUPCSetDevice("abacus"));
  check(GPUPCGetDevice(request.data(), request.size()));
  EXPECT_STREQ(request.data(), "abacus");
  EXPECT_THAT(error_of([] { check(PCSetUp(Solve(grid_entries(3).matrix(), "gpuilu").pc)); }), HasSubstr("abacus"));
  check(GPUPCSetDevice(before.data()));
}

TEST(Interface, TheViewShowsDeviceSettingsColoursMemoryAndPath) {
  const Solve solve(grid_entries(30).matrix(), "gpuisai");
  solve.solve(Values(900, 1));
  EXPECT_THAT(solve.view(), AllOf(HasSubstr("device: "), HasSubstr("power automatic, in single precision"),
                                  HasSubstr("2 colours"), HasSubstr("last solve: resident on the device")));
  EXPECT_GT(number_after(solve.view(), "device memory: "), 0.05);
  EXPECT_NEAR(solve.figure("device_bytes"), 1e6 * number_after(solve.view(), "device memory: "), 500);
  EXPECT_THAT(error_of([&] { solve.figure("beauty"); }), AllOf(HasSubstr("no figure 'beauty'"), HasSubstr(" levels")));
  std::array<char, 32> name{};
  check(PCGPUGetFigureName(solve.pc, 0, name.data(), name.size()));
  EXPECT_STREQ(name.data(), "apply_bytes");
  EXPECT_THAT(error_of([&] { check(PCGPUGetFigureName(solve.pc, 0, name.data(), 11)); }), HasSubstr("no room"));
  check(PCGPUGetFigureName(solve.pc, 1000, name.data(), name.size()));
  EXPECT_STREQ(name.data(), "");
  check(KSPSetType(solve.ksp, KSPBICG));
  solve.solve(Values(900, 1));
  EXPECT_THAT(solve.view(), HasSubstr("copying vectors, because the KSP's type is bicg"));
}

TEST(RaisedByOptions, HmgIsToldThatOurTypesShowNoLevels) {
  const Solve solve(grid_entries(8).matrix(), "hmg -hmg_inner_pc_type gpuamg");
  EXPECT_THAT(error_of([&] { check(KSPSetUp(solve.ksp)); }),
              AllOf(HasSubstr("cannot be the inner PC of hmg"), HasSubstr("Use -pc_type gpuamg")));
}

TEST(RaisedByOptions, BadOptionValuesNameWhatIsAccepted) {
  const Matrix matrix = grid_entries(3).matrix();
  for (const auto &[configuration, message] : std::vector<std::pair<std::string, std::string>>{
           {"gpuilu -pc_factor_levels -1", "takes 0 to 1000"},
           {"gpuilu -pc_gpuilu_sweeps -3", "takes 0 to 10000"},
           {"gpuilu -pc_gpuilu_sweeps 4294967297", "0 to 10000"},
           {"gpuilu -pc_gpuilu_solve_sweeps many", "a whole number from 0 to 10000"},
           {"gpuicc -pc_gpuicc_tile 48", "0, 16, 32, 64 or 128"},
           {"gpuilut -pc_gpuilut_fill -1", "from 0 to 1e9"},
           {"gpuisai -pc_gpuisai_power 1000000", "takes 1 to 1000"},
           {"gpuisai -pc_gpuisai_power 0", "takes 1 to 1000, or decide"},
           {"gpuisai -pc_gpuisai_relaxations -1", "takes 0 to 10000"},
           {"gpuisai -pc_gpuisai_precision half", "single"},
           {"gpuamg -pc_gpuamg_threshold 2", "from -1 to 1"},
           {"gpuamg -pc_gpuamg_coarse_eq_limit 100000", "1 to 4000"},
           {"gpuamg -pc_gpuamg_smoother sor", "jacobi"},
           {"gpucpr -pressure_pc_gpuamg_levels 0", "-pressure_pc_gpuamg_levels takes 1 to 100"},
           {"gpuams -gradient_pc_gpuamg_levels 0", "-gradient_pc_gpuamg_levels takes 1 to 100"},
           {"gpucpr -pc_gpucpr_pressure_index -1", "0 to 15"},
           {"gpuisai -pc_factor_shift_amount -2", "from 0 up"},
           {"gpuisai -pc_factor_zeropivot -2", "from 0 up"},
           {"gpuisai -pc_factor_mat_ordering_type alphabetical", "multicolor or one of PETSc's"}}) {
    EXPECT_THAT(error_of([&, options = configuration] { Solve(matrix, options); }), HasSubstr(message))
        << configuration;
  }
}

TEST(Interface, UnassembledAndFactoredMatricesAreRefused) {
  const Solve unassembled(grid_entries(2).matrix(), "gpuilu"), factored(grid_entries(2).matrix(), "gpuilu");
  check(MatSetValue(unassembled.matrix, 0, 0, 1, ADD_VALUES));
  check(MatSetFactorType(factored.matrix, MAT_FACTOR_LU));
  for (PC pc : {unassembled.pc, factored.pc}) {
    EXPECT_THAT(error_of([&] { check(PCSetUp(pc)); }), HasSubstr("unassembled or factored in place"));
  }
}

TEST(Interface, OtherKindsOfMatrixNameWhatIsAccepted) {
  const Matrix rectangular, dense, shell, nest, inner = grid_entries(2).matrix();
  check(MatCreateSeqAIJ(PETSC_COMM_SELF, 4, 6, 1, nullptr, rectangular.out()));
  check(MatCreateSeqDense(PETSC_COMM_SELF, 4, 4, nullptr, dense.out()));
  check(MatCreateShell(PETSC_COMM_SELF, 4, 4, 4, 4, nullptr, shell.out()));
  check(MatCreateNest(PETSC_COMM_SELF, 1, nullptr, 1, nullptr, inner.out(), nest.out()));
  for (const Matrix &matrix : {rectangular, dense, shell, nest}) {
    check(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    check(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
    for (const std::string type : {"gpuilu", "gpuicc", "gpuisai", "gpuamg", "gpucpr", "gpuams"}) {
      EXPECT_THAT(error_of([&] { check(PCSetUp(Solve(matrix, type).pc)); }),
                  HasSubstr(type + " takes square, assembled AIJ, BAIJ and SBAIJ matrices"));
    }
  }
  EXPECT_THAT(error_of([] { check(PCSetUp(Solve(random_entries(1, 2, 17).matrix(), "gpuilu").pc)); }),
              HasSubstr("The block size is 17, but the limit is 16"));
}

}  // namespace
