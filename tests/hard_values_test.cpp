// Values that break preconditioners of this kind.
#include "support.hpp"

namespace {

const std::string no_shift = " -pc_factor_shift_type none";

// The reason is set, the view names the row, and the same PC works once the matrix is good.
void expect_reported(const Entries &bad, const Entries &good, const std::string &configuration,
                     const std::string &message) {
  SCOPED_TRACE(configuration);
  const Values x = Random(1).values(good.size);
  for (const char *method : {" -ksp_type gmres", " -ksp_type cg", " -ksp_type preonly"}) {
    const Solve solve(bad.matrix(), configuration + method);
    EXPECT_EQ(solve.solve(x).reason, KSP_DIVERGED_PC_FAILED);
    PCFailedReason reason = PC_NOERROR;
    check(PCGetFailedReason(solve.pc, &reason));
    EXPECT_NE(reason, PC_NOERROR);
    EXPECT_THAT(solve.view(), HasSubstr(message));
  }
  const Solve solve(bad.matrix(), configuration);
  EXPECT_EQ(error_of([&] { solve.solve(x); }), "");
  good.insert_into(solve.matrix);
  EXPECT_LT(relative_error(solve.solve(good.times(x)).x, x), 1e-8);
}

// The same where the failure is an error.
void expect_raised(const Entries &bad, const Entries &good, const std::string &configuration,
                   const std::string &message) {
  SCOPED_TRACE(configuration);
  const Values x = Random(1).values(good.size);
  const Solve solve(bad.matrix(), configuration + " -ksp_error_if_not_converged");
  EXPECT_THAT(error_of([&] { solve.solve(x); }), HasSubstr(message));
  good.insert_into(solve.matrix);
  EXPECT_LT(relative_error(solve.solve(good.times(x)).x, x), 1e-8);
}

class Failures : public testing::TestWithParam<decltype(&expect_reported)> {
 protected:
  const ParamType expect_clean_failure = GetParam();
};
INSTANTIATE_TEST_SUITE_P(Reported, Failures, testing::Values(expect_reported));
INSTANTIATE_TEST_SUITE_P(Raised, Failures, testing::Values(expect_raised));

// For a matrix that may be taken by scalars or by blocks.
std::vector<std::string> configurations_of_all_types() {
  std::vector<std::string> configurations = all_configurations(2);
  configurations.push_back(deep_ams);
  return configurations;
}
int block_size_for(const std::string &configuration) { return has_type(configuration, PCGPUCPR) ? 2 : 1; }

void expect_solves(const Entries &a, const std::string &configuration, MatType type = nullptr) {
  const Values b = a.times(Random(1).values(a.size));
  const Outcome outcome = Solve(a.matrix(type), configuration + " -ksp_pc_side right").solve(b);
  EXPECT_GT(outcome.reason, 0) << configuration;
  EXPECT_LT(relative_error(a.times(outcome.x), b), 1e-8) << configuration;
}

// gpucpr and gpuams have no such option.
std::string without_matching(const std::string &configuration) {
  if (has_type(configuration, PCGPUAMG)) return configuration + " -pc_gpuamg_smoother isai";
  return may_match(configuration) ? configuration + own_option(configuration, "matching false") : configuration;
}

TEST(HardValues, AMissingDiagonalIsMatchedOrNamedAndAShiftTakesItForZero) {
  for (const int block_size : {1, 3}) {
    Entries missing = random_entries(1, 8, block_size, Symmetry::values), zero = missing;
    for (int e = 0; e < block_size * block_size; ++e) {
      const std::pair place{5 * block_size + e % block_size, 5 * block_size + e / block_size};
      missing.at.erase(place), zero.at[place] = 0;
    }
    const Values x = Random(1).values(zero.size);
    for (const std::string &configuration : all_configurations(block_size)) {
      if (may_match(configuration)) expect_solves(missing, configuration);
      if (has_type(configuration, PCGPUCPR) || has_type(configuration, PCGPUAMS)) continue;
      EXPECT_THAT(
          error_of([&] { Solve(missing.matrix(), without_matching(configuration)).solve(x); }),
          AllOf(HasSubstr("missing diagonal entry in row " + std::to_string(5 * block_size)), HasSubstr("Store it")));
      if (has_threshold(configuration)) continue;  // the stored zero counts towards its fill
      const std::string shifted =
          without_matching(configuration) + " -pc_factor_shift_type nonzero -pc_factor_shift_amount 0.5";
      EXPECT_LT(relative_error(Solve(missing.matrix(), shifted).apply(x), Solve(zero.matrix(), shifted).apply(x)),
                1e-14)
          << configuration;
    }
  }
}

TEST_P(Failures, SingularPivotsFailCleanlyAndShiftsCureThem) {
  const Entries ones = dense_entries(2, {1, 1, 1, 1}), rank_two = dense_entries(3, {1, 2, 3, 2, 5, 7, 3, 7, 10}, 3);
  const auto expect_failure_and_cure = [&](const Entries &bad, const Entries &good, const std::string &message) {
    for (const std::string &configuration : all_configurations(bad.block_size)) {
      if (has_type(configuration, PCGPUAMS)) {  // which raises the diagonal, so that only a zero stays singular
        expect_solves(bad, configuration + no_shift);
        expect_clean_failure(dense_entries(2, {1, 0, 0, 0}), good, configuration + no_shift, message);
      } else {
        expect_clean_failure(bad, good, configuration + no_shift, message);
      }
      expect_solves(bad, configuration + " -pc_factor_shift_type nonzero");
      expect_solves(bad, configuration + " -pc_factor_shift_type inblocks");
    }
  };
  expect_failure_and_cure(ones, dense_entries(2, {2, 1, 1, 2}), "Zero pivot in row 1");
  expect_failure_and_cure(rank_two, dense_entries(3, {9, 2, 3, 2, 15, 7, 3, 7, 20}, 3), "Zero pivot in row 2");
}

TEST_P(Failures, AGivenZeroPivotIsAbsolute) {
  const Entries small = dense_entries(2, {1, 0, 0, 1e-6});
  expect_clean_failure(small, dense_entries(2, {1, 0, 0, 1}), "gpuilu -pc_factor_zeropivot 1e-3",
                       "Zero pivot in row 1");
}

TEST(HardValues, DiagonalBlocksMayBePermutations) {
  Entries a = random_entries(1, 20, 3, Symmetry::values);
  for (auto &[place, value] : a.at) {
    const auto [i, j] = place;
    value = i / 3 == j / 3 ? PetscScalar(i % 3 + j % 3 == 2) : 0.02 * value;
  }
  const Values x = Random(1).values(a.size);
  for (const std::string &configuration : all_configurations(3)) expect_solves(a, configuration);
  expect_solves(a, "gpuisai", MATAIJ);
  EXPECT_LT(relative_error(Solve(a.matrix(), "gpuilu").apply(x), Solve(a.matrix(), "ilu").apply(x)), 1e-12);
}

TEST(HardValues, KershawsMatrixIsShiftedAndConverges) {
  Entries a = dense_entries(4, {3, -2, 0, 2, -2, 3, -2, 0, 0, -2, 3, -2, 2, 0, -2, 3});
  for (const auto &place : {std::pair{0, 2}, {2, 0}, {1, 3}, {3, 1}}) a.at.erase(place);
  const Matrix marked = a.matrix();
  check(MatSetOption(marked, MAT_SPD, PETSC_TRUE));
  const Values x = Random(1).values(4);
  for (const std::string configuration :
       {"gpuicc", "gpuicc -pc_gpuicc_sweeps 5", "gpuisai", "gpuisai -pc_factor_mat_ordering_type natural",
        "gpuamg -pc_factor_mat_ordering_type natural"}) {
    const Solve solve(marked, configuration + " -ksp_type cg");
    EXPECT_LT(relative_error(solve.solve(a.times(x)).x, x), 1e-8) << configuration;
    if (configuration == "gpuisai") continue;  // in the multicolour order this matrix needs no shift
    EXPECT_GT(solve.figure("shift"), 0) << configuration;
  }
}

TEST_P(Failures, NanOrInfInTheMatrixFailsCleanly) {
  for (const int block_size : {1, 3}) {
    const Entries good = random_entries(1, 12, block_size, Symmetry::values);
    for (const double poison : {double{NAN}, HUGE_VAL}) {
      Entries bad = good;
      (std::isnan(poison) ? bad.at.lower_bound({7, 0})->second : bad.at[{7, 7}]) = poison;
      for (const std::string &configuration : all_configurations(block_size))
        expect_clean_failure(bad, good, configuration, "NaN or Inf in row 7");
    }
  }
}

TEST_P(Failures, FactorsThatOverflowFailCleanly) {
  const Entries bad = dense_entries(2, {1e-300, 1e300, 1e300, 1});
  for (const std::string &configuration : all_configurations()) {
    if (!has_type(configuration, PCGPUAMS)) {
      expect_clean_failure(bad, dense_entries(2, {2, 1, 1, 2}), without_matching(configuration) + no_shift,
                           "The factors overflow in row 1");
    }
    if (!may_match(configuration)) continue;
    EXPECT_LT(relative_error(Solve(bad.matrix(), configuration).apply({2e300, 1e300}), {1, 2}), 1e-6) << configuration;
  }
}

TEST(HardValues, NanInVectorsEndsTheSolveAndOldOutputHasNoEffect) {
  Entries a = grid_entries(10);
  const Values x = Random(1).values(a.size);
  for (const std::string &configuration : configurations_of_all_types()) {
    a.block_size = block_size_for(configuration);
    const Solve solve(a.matrix(), configuration + " -ksp_type bcgs");
    for (const double poison : {double{NAN}, HUGE_VAL}) {
      Values b = x;
      b[17] = poison;
      EXPECT_EQ(solve.solve(b).reason, KSP_DIVERGED_NANORINF) << configuration;
    }
    const Outcome after = solve.solve(to_vector(solve.matrix, x), to_vector(solve.matrix, Values(a.size, NAN)));
    EXPECT_EQ(after.x, Solve(a.matrix(), configuration + " -ksp_type bcgs").solve(x).x) << configuration;
    EXPECT_GT(after.reason, 0);
  }
}

// Of the rows and the columns. The kinds are: all tiny, all huge, random and equal, and random and different.
std::pair<Values, Values> wild_scales(Random &random, int size, int kind) {
  Values rows(size), columns(size);
  for (int i = 0; i < size; ++i) {
    rows[i] = std::pow(10.0, kind == 0 ? -60 : kind == 1 ? 60 : 60 * random.real());
    columns[i] = kind == 3 ? std::pow(10.0, 60 * random.real()) : rows[i];
  }
  return {rows, columns};
}

TEST(HardValues, ScalingChangesNothingButTheUnits) {
  for (const int block_size : {1, 3}) {
    const Entries a = random_entries(1, 30, block_size, Symmetry::values);
    Random random(2);
    const Values x = random.values(a.size);
    for (const int kind : {0, 1, 2, 3}) {
      const auto [rows, columns] = wild_scales(random, a.size, kind);
      for (const std::string &configuration : one_level_configurations()) {
        if (kind == 3 && configuration == "gpuicc") continue;
        // The automatic power and the sweeps may choose a more exact way when rows and columns are scaled apart.
        const bool may_choose =
            kind == 3 && (configuration == "gpuisai" || configuration.find("ilu_sweeps") != std::string::npos);
        Values b = x;
        for (int i = 0; i < a.size; ++i) b[i] *= rows[i];
        Values y = Solve(a.scaled(rows, columns).matrix(), configuration).apply(b);
        for (int i = 0; i < a.size; ++i) y[i] *= columns[i];
        const Values unscaled = Solve(a.matrix(), configuration).apply(x);
        const bool single =
            configuration.find("isai") != std::string::npos || configuration.find("single") != std::string::npos;
        if (kind == 3 && has_threshold(configuration)) {  // which has no symmetric pattern then
          EXPECT_LT(relative_error(a.times(y), x), 2 * relative_error(a.times(unscaled), x) + 1e-12) << configuration;
        } else if (may_choose || (configuration == "gpuisai" && block_size > 1)) {
          EXPECT_LT(relative_error(a.times(y), x), 1.1 * relative_error(a.times(unscaled), x)) << configuration << kind;
        } else {
          EXPECT_LT(relative_error(y, unscaled), single ? 1e-6 : 1e-12) << configuration << kind;
        }
      }
    }
  }
}

// The coarse levels depend on the units, so the results differ. multigrid_test.cpp has a system that needs those
// levels.
TEST(HardValues, ScalingLeavesSeveralLevelsAsGood) {
  for (const int block_size : {1, 3}) {
    const Entries a = random_entries(1, 30, block_size, Symmetry::values);
    Random random(2);
    for (const std::string &configuration : multilevel_configurations(block_size)) {
      const PetscInt unscaled = checked_iterations(Solve(a.matrix(), configuration + " -ksp_pc_side right"));
      for (const int kind : {0, 1, 2, 3}) {
        const auto [rows, columns] = wild_scales(random, a.size, kind);
        // gpuams takes an edge's equation to have the units of its unknown.
        const PetscInt most = kind == 3 && has_type(configuration, PCGPUAMS) ? 2 * unscaled : unscaled + 2;
        EXPECT_LE(iterations_when_scaled(a, rows, columns, configuration), most) << configuration << ", " << kind;
      }
    }
  }
}

TEST(HardValues, DiagonalAndNegativeDefiniteMatricesAreAsGoodAsAny) {
  Entries positive = grid_entries(10), negative = grid_entries(10, -4, 1);
  Entries diagonal{positive.size, 1, {}};
  for (int i = 0; i < diagonal.size; ++i) diagonal.at[{i, i}] = i + 1;
  const Values x = Random(1).values(positive.size);
  for (const std::string &configuration : configurations_of_all_types()) {
    positive.block_size = negative.block_size = diagonal.block_size = block_size_for(configuration);
    // gpuams raises the diagonal, and so gives a multiple of the solution.
    const Values found = has_type(configuration, PCGPUAMS)
                             ? Solve(diagonal.matrix(), configuration + " -ksp_max_it 1").solve(diagonal.times(x)).x
                             : Solve(diagonal.matrix(), configuration).apply(diagonal.times(x));
    EXPECT_LT(relative_error(found, x), 1e-7) << configuration;
    EXPECT_LT(relative_error(Solve(negative.matrix(), configuration).apply(negative.times(x)),
                             Solve(positive.matrix(), configuration).apply(positive.times(x))),
              1e-14)
        << configuration;
  }
}

TEST(HardValues, DivergingSweepsGiveWayToExactFactors) {
  const Matrix matrix = grid_entries(9, 1, 35).matrix();
  const Values x = Random(1).values(81);
  for (const std::string type : {"gpuilu", "gpuicc", "gpuisai", "gpuamg"}) {
    const std::string configuration = type + no_shift + " -pc_factor_mat_ordering_type natural";
    const Solve solve(matrix, configuration + own_option(type, "sweeps 3"));
    EXPECT_EQ(solve.apply(x), Solve(matrix, configuration).apply(x)) << type;
    EXPECT_THAT(solve.view(), HasSubstr("the sweeps diverged, so exact factors are used"));
  }
}

TEST(HardValues, UnsymmetricPatternsWithStoredZerosEqualPcilu) {
  for (const int block_size : {1, 3}) {
    Entries a = random_entries(1, 40, block_size);
    Random random(2);
    for (auto &[place, value] : a.at) {
      if (place.first != place.second && random.below(3) == 0) value = 0;
    }
    const Values x = random.values(a.size), expected = Solve(a.matrix(), "ilu").apply(x);
    for (const char *configuration :
         {"gpuilu", "gpuilu -pc_gpuilu_sweeps 40 -pc_gpuilu_solve_sweeps 40",
          "gpuisai -pc_gpuisai_power 40 -pc_gpuisai_precision double -pc_factor_mat_ordering_type natural"}) {
      EXPECT_LT(relative_error(Solve(a.matrix(), configuration).apply(x), expected), 1e-12) << configuration;
    }
    for (const std::string &configuration : multilevel_configurations(block_size)) expect_solves(a, configuration);
  }
}

}  // namespace
