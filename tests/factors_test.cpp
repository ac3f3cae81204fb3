// The factors, against PETSc's PCILU and PCICC.
#include "support.hpp"

namespace {

class BlockSizes : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Factors, BlockSizes, testing::Values(1, 2, 3, 4, 5, 6, 7, 8, 11));

TEST_P(BlockSizes, GpuiluEqualsPcilu) {
  for (const Symmetry symmetry : {Symmetry::none, Symmetry::pattern}) {
    const Entries a = random_entries(GetParam(), 70, GetParam(), symmetry);
    const Values x = Random(1).values(a.size);
    const Matrix matrix = a.matrix(MATBAIJ);
    EXPECT_LT(relative_error(Solve(matrix, "gpuilu").apply(x), Solve(matrix, "ilu").apply(x)), 1e-12);
  }
}

TEST_P(BlockSizes, GpuiluEqualsPciluWithoutDiagonalDominance) {
  for (const Symmetry symmetry : {Symmetry::none, Symmetry::pattern}) {
    const Entries a = indefinite_entries(GetParam(), 40, GetParam(), symmetry);
    std::vector<double> excess(a.size);
    for (const auto &[place, value] : a.at) {
      excess[place.first] += (place.first == place.second ? -1 : 1) * PetscAbsScalar(value);
    }
    EXPECT_GT(std::count_if(excess.begin(), excess.end(), [](double sum) { return sum > 0; }), a.size / 4);
    const Values x = Random(1).values(a.size);
    const Matrix matrix = a.matrix(MATBAIJ);
    EXPECT_LT(relative_error(Solve(matrix, "gpuilu").apply(x), Solve(matrix, "ilu").apply(x)), 1e-11);
  }
}

TEST_P(BlockSizes, GpuisaiSolves) {
  const Entries a = random_entries(GetParam(), 70, GetParam());
  const Values x = Random(1).values(a.size);
  EXPECT_LT(relative_error(Solve(a.matrix(), "gpuisai").solve(a.times(x)).x, x), 1e-8);
}

std::vector<std::string> levels_and_orders() {
  std::vector<std::string> options;
  for (const char *order : {"natural", "rcm", "nd"}) {
    for (const char *level : {"0", "1", "2"}) {
      options.push_back(std::string(" -pc_factor_mat_ordering_type ") + order + " -pc_factor_levels " + level);
    }
  }
  return options;
}

TEST(Factors, FillAndOrderingsEqualPcilu) {
  for (const int block_size : {1, 3}) {
    for (const Symmetry symmetry : {Symmetry::none, Symmetry::pattern}) {
      const Entries a = random_entries(2, 60, block_size, symmetry, 2);
      const Values x = Random(1).values(a.size);
      for (MatType type : {MATAIJ, MATBAIJ}) {
        const Matrix matrix = a.matrix(type);
        for (const std::string &options : levels_and_orders()) {
          EXPECT_LT(relative_error(Solve(matrix, "gpuilu" + options).apply(x), Solve(matrix, "ilu" + options).apply(x)),
                    1e-12)
              << type << block_size << options;
        }
      }
    }
  }
}

TEST(Factors, FillAndOrderingsEqualPcicc) {
  for (const int block_size : {1, 3}) {
    Entries a = random_entries(3, 60, block_size, Symmetry::values, 2);
    for (auto &[place, value] : a.at) value = PetscRealPart(value);
    const Values x = Random(1).values(a.size);
    for (const std::string &options : levels_and_orders()) {
      // PCICC reorders only AIJ. For symmetric values PCILU is the same operator, and reorders blocks.
      const bool natural = options.find("natural") != std::string::npos;
      for (MatType type : {MATAIJ, MATBAIJ, MATSBAIJ}) {
        const bool aij = std::string(type) == MATAIJ;
        const Values expected =
            Solve(a.matrix(aij || natural ? MATAIJ : MATBAIJ), (aij || natural ? "icc" : "ilu") + options).apply(x);
        EXPECT_LT(relative_error(Solve(a.matrix(type), "gpuicc" + options).apply(x), expected), 1e-12)
            << type << block_size << options;
      }
    }
  }
}

TEST(Factors, GpuiccTellsHermitianFromSymmetric) {
  for (const Symmetry symmetry : {Symmetry::values, Symmetry::hermitian}) {
    for (const int block_size : {1, 3}) {
      const Entries a = random_entries(4, 40, block_size, symmetry);
      const Values x = Random(1).values(a.size), expected = Solve(a.matrix(), "ilu").apply(x);
      EXPECT_LT(relative_error(Solve(a.matrix(), "gpuicc").apply(x), expected), 1e-12);
    }
  }
  const Entries a = random_entries(4, 40, 1, Symmetry::hermitian);
  const Values x = Random(1).values(a.size);
  const Matrix upper = a.matrix(MATSBAIJ);
  check(MatSetOption(upper, MAT_HERMITIAN, PETSC_TRUE));
  EXPECT_LT(relative_error(Solve(upper, "gpuicc").apply(x), Solve(a.matrix(), "ilu").apply(x)), 1e-12);
  EXPECT_LT(relative_error(Solve(upper, "gpuisai -ksp_type cg").solve(a.times(x)).x, x), 1e-8);
}

TEST(Factors, GpuisaiUsesCholeskyForSbaijAndSpd) {
  const Entries a = random_entries(5, 30, 3, Symmetry::values);
  const Values x = Random(1).values(a.size);
  const Matrix marked = a.matrix();
  check(MatSetOption(marked, MAT_SPD, PETSC_TRUE));
  for (const Matrix &matrix : {a.matrix(MATSBAIJ), marked}) {
    const Solve solve(matrix, "gpuisai");
    EXPECT_LT(relative_error(solve.solve(a.times(x)).x, x), 1e-8);
    EXPECT_THAT(solve.view(), AllOf(HasSubstr("ICC(0)"), HasSubstr("resident on the device")));
  }
}

TEST(Factors, ProductEqualsTheMatrixOnItsPatternInEveryOrder) {
  const Entries a = random_entries(6, 40, 3, Symmetry::values);
  for (const std::string type : {"gpuilu", "gpuicc", "gpuisai"}) {
    for (const char *order : {"natural", "multicolor", "rcm", "1wd", "qmd", "multicolor -pc_factor_levels 1"}) {
      const Triple f = factors_of(Solve(a.matrix(), type + " -pc_factor_mat_ordering_type " + order));
      Entries product = f.lower * f.diagonal * f.upper, on_pattern = a;
      for (auto &[place, value] : on_pattern.at) value = product.at[place];
      EXPECT_LT(relative_error(on_pattern, a), 1e-14) << type << order;
    }
  }
}

TEST(Factors, GpuisaiUsesTheBlocksOfAij) {
  Entries a = random_entries(7, 30, 3), padded = a;
  for (int i = 0; i + 3 < a.size; i += 3) {
    if (a.at.erase({i, i + 1})) padded.at[{i, i + 1}] = 0;
  }
  const Values x = Random(1).values(a.size);
  const Solve by_entries(a.matrix(MATAIJ), "gpuisai");
  EXPECT_EQ(by_entries.apply(x), Solve(padded.matrix(MATBAIJ), "gpuisai").apply(x));
  EXPECT_THAT(by_entries.view(), HasSubstr("block size 3"));
  EXPECT_LT(relative_error(Solve(a.matrix(MATAIJ), "gpuilu").apply(x), Solve(a.matrix(MATAIJ), "ilu").apply(x)), 1e-12);
}

TEST(Factors, PositiveDefiniteShiftEqualsPetscs) {
  const Matrix matrix = grid_entries(6, 2.5).matrix();
  const Values x = Random(1).values(36);
  for (const std::string type : {"ilu", "icc"}) {
    const std::string shift = " -pc_factor_shift_type positive_definite";
    const Solve ours(matrix, "gpu" + type + shift);
    EXPECT_GT(ours.figure("shift"), 0);
    EXPECT_LT(relative_error(ours.apply(x), Solve(matrix, type + shift).apply(x)), 1e-12) << type;
  }
}

TEST(Factors, ShiftsOfAGivenAmountEqualPetscs) {
  Entries a = grid_entries(4);
  a.at[{0, 0}] = 0;
  const Values x = Random(1).values(a.size);
  for (const std::string shift : {"nonzero", "inblocks"}) {
    const std::string options = "ilu -pc_factor_shift_amount 0.125 -pc_factor_shift_type " + shift;
    EXPECT_LT(relative_error(Solve(a.matrix(), "gpu" + options).apply(x), Solve(a.matrix(), options).apply(x)), 1e-12)
        << shift;
  }
}

TEST(Sweeps, ApproachTheExactFactorsAndSayHowNear) {
  for (const std::string type : {"gpuilu", "gpuicc", "gpuisai"}) {
    for (const int block_size : {1, 3}) {
      const Entries a = random_entries(8, 50, block_size, type == "gpuicc" ? Symmetry::hermitian : Symmetry::pattern);
      const std::string configuration = type + " -pc_factor_levels 1";
      const Triple exact = factors_of(Solve(a.matrix(), configuration));
      double last_error = 1, last_residual = 1;
      for (const int sweeps : {1, 3, 50}) {
        const Solve solve(a.matrix(), configuration + own_option(type, "sweeps ") + std::to_string(sweeps));
        const Triple f = factors_of(solve);
        const double now = relative_error(f.lower, exact.lower) + relative_error(f.diagonal, exact.diagonal) +
                           relative_error(f.upper, exact.upper);
        EXPECT_LT(now, last_error);
        EXPECT_LT(solve.figure("sweep_residual"), last_residual);
        last_error = now, last_residual = solve.figure("sweep_residual");
        EXPECT_THAT(solve.view(), Not(HasSubstr("diverged")));
      }
      EXPECT_LT(last_error, 1e-14);
      EXPECT_LT(last_residual, 1e-14);
    }
  }
}

TEST(Sweeps, WarmStartNeedsFewer) {
  const auto sweeps_needed = [](const std::string &options) {
    const Solve solve(grid_entries(12).matrix(), "gpuilu" + options);
    int sweeps = 0;
    do {
      grid_entries(12).insert_into(solve.matrix);
      check(PCGPUSetSweeps(solve.pc, 30));
      check(PCSetUp(solve.pc));
      check(MatShift(solve.matrix, 1e-4));
      check(PCGPUSetSweeps(solve.pc, ++sweeps));
    } while (solve.figure("sweep_residual") > 1e-6);
    return sweeps;
  };
  EXPECT_LE(2 * sweeps_needed(" -pc_gpuilu_warm_start"), sweeps_needed(""));
}

}  // namespace
