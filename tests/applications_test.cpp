// The ways to apply factors, against their definitions.
#include "problems.hpp"
#include "support.hpp"

namespace {

const std::string in_double = " -pc_gpuisai_precision double -pc_gpuisai_power ";

Entries identity(int size) {
  Entries result{size, 1, {}};
  for (int i = 0; i < size; ++i) result.at[{i, i}] = 1;
  return result;
}

// How far `product` is from the identity at the places of `pattern`.
double distance_to_identity(Entries product, const Entries &pattern) {
  Entries found{pattern.size, 1, {}};
  for (const auto &entry : pattern.at) found.at[entry.first] = product.at[entry.first];
  return relative_error(found, identity(pattern.size));
}

bool same_pattern(const Entries &a, const Entries &b) {
  return std::equal(a.at.begin(), a.at.end(), b.at.begin(), b.at.end(),
                    [](auto x, auto y) { return x.first == y.first; });
}

void expect_defining_equations(const Entries &a, int power, const std::string &order) {
  SCOPED_TRACE(testing::Message() << "block size " << a.block_size << ", power " << power << ", " << order);
  const Solve solve(a.matrix(), "gpuisai -pc_factor_mat_ordering_type " + order + in_double + std::to_string(power));
  const Triple f = factors_of(solve), m = factors_of(solve, PCGPUCreateInverses);
  Entries lower_power = f.lower, upper_power = f.upper;
  for (int k = 1; k < power; ++k) lower_power = lower_power * f.lower, upper_power = upper_power * f.upper;
  EXPECT_TRUE(same_pattern(m.lower, lower_power));
  EXPECT_TRUE(same_pattern(m.upper, upper_power));
  EXPECT_LT(distance_to_identity(m.lower * f.lower, m.lower), 1e-14);
  EXPECT_LT(distance_to_identity(f.upper * m.upper, m.upper), 1e-14);
  EXPECT_LT(relative_error(m.diagonal * f.diagonal, identity(a.size)), 1e-14);
  const Values x = Random(1).values(a.size);
  EXPECT_LT(relative_error(solve.apply(x), m.upper.times(m.diagonal.times(m.lower.times(x)))), 1e-14);
}

TEST(Isai, MeetsItsDefiningEquations) {
  for (const int block_size : {1, 3}) {
    for (const int power : {1, 2, 3}) {
      for (const char *order : {"natural", "multicolor"})
        expect_defining_equations(random_entries(power, 30, block_size), power, order);
    }
  }
}

TEST(Isai, MeetsItsDefiningEquationsInLongRows) {
  for (const int block_size : {1, 3}) {
    Entries a = random_entries(1, 90, block_size);
    Random random(2);
    for (int i = a.size - block_size; i < a.size; ++i) {
      for (int j = 0; j < a.size - block_size; ++j)
        a.at[{i, j}] = 0.01 * random.scalar(), a.at[{j, i}] = 0.01 * random.scalar();
    }
    expect_defining_equations(a, 1, "natural");
  }
}

TEST(Isai, SingleStorageOnlyRounds) {
  const Entries a = random_entries(1, 50, 3);
  const Values x = Random(1).values(a.size);
  const std::string stored_in =
      "gpuisai -pc_gpuisai_power 2 -pc_factor_mat_ordering_type multicolor -pc_gpuisai_precision ";
  const double error = relative_error(Solve(a.matrix(), stored_in + "single").apply(x),
                                      Solve(a.matrix(), stored_in + "double").apply(x));
  EXPECT_LT(error, 2e-7);
  EXPECT_GT(error, 1e-10);
}

TEST(AutomaticPower, StaysAtOneWhereThatIsEnough) {
  EXPECT_EQ(Solve(grid_entries(20).matrix(), "gpuisai").figure("power"), 1);
  const Solve solve(bench::to_petsc(bench::make_problem("elasticity", 12)), "gpuisai");
  EXPECT_EQ(solve.figure("power"), 1);
  EXPECT_THAT(solve.view(), HasSubstr("0 relaxations"));
}

TEST(AutomaticPower, RisesRelaxesOrSolvesExactlyAsTheFactorsAsk) {
  const std::string natural = "gpuisai -pc_factor_mat_ordering_type natural";
  EXPECT_GT(Solve(grid_entries(20).matrix(), natural).figure("power"), 1);
  // The inverses of a long chain's factors hardly decay.
  Entries chain{400, 1, {}};
  for (int i = 0; i < chain.size; ++i) {
    chain.at[{i, i}] = 2;
    if (i > 0) chain.at[{i, i - 1}] = chain.at[{i - 1, i}] = -1;
  }
  const Solve solve(chain.matrix(), natural);
  EXPECT_LE(solve.solve(Random(1).values(chain.size)).iterations, 4);
  EXPECT_THAT(solve.view(), HasSubstr("exact triangular solves are used"));
}

TEST(AutomaticPower, NoticesOneBadPlaceInALargeMatrix) {
  Entries a{60000, 1, {}};
  for (int i = 0; i < a.size; ++i) a.at[{i, i}] = 1;
  a.at[{1, 0}] = a.at[{2, 1}] = 2;
  EXPECT_EQ(Solve(a.matrix(), "gpuisai -pc_factor_mat_ordering_type natural").figure("power"), 2);
}

TEST(AutomaticOrder, GivesWayToTheNaturalOneAtAZeroPivot) {
  // The last row's zero fills in only after the row before it, which has a later colour.
  const Entries a{3, 1, {{{0, 0}, 2}, {{0, 1}, 1}, {{1, 0}, 1}, {{1, 1}, 2}, {{1, 2}, 1}, {{2, 1}, 1}, {{2, 2}, 0}}};
  const Values x{1, 2, 3};
  const Solve solve(a.matrix(), "gpuisai");
  EXPECT_LT(relative_error(solve.solve(a.times(x)).x, x), 1e-9);
  EXPECT_THAT(solve.view(), HasSubstr("passed over: multicolor order, whose set-up met a zero pivot"));
  EXPECT_EQ(
      Solve(a.matrix(), "gpuisai -pc_factor_mat_ordering_type multicolor -pc_gpuisai_matching false").solve(x).reason,
      KSP_DIVERGED_PC_FAILED);
}

// Options that end where the parameter goes.
const std::vector<std::string> approximations{
    "gpuilu -pc_gpuilu_solve_sweeps ",
    "gpuilu -pc_gpuilu_tile 16 -pc_gpuilu_solve_sweeps ",
    "gpuicc -pc_gpuicc_solve_sweeps ",
    "gpuicc -pc_gpuicc_tile 32 -pc_gpuicc_solve_sweeps ",
    "gpuisai -pc_factor_mat_ordering_type natural" + in_double,
    "gpuisai -pc_factor_mat_ordering_type natural" + in_double + "1 -pc_gpuisai_relaxations "};

TEST(Approximations, ReachTheExactSolveAsTheirParameterGrows) {
  for (const int block_size : {1, 3}) {
    const Entries a = random_entries(1, 120 / block_size, block_size, Symmetry::hermitian);
    const Values x = Random(1).values(a.size), exact = Solve(a.matrix(), "ilu").apply(x);
    for (const std::string &configuration : approximations) {
      const auto error = [&](const char *parameter) {
        return relative_error(Solve(a.matrix(), configuration + parameter).apply(x), exact);
      };
      EXPECT_LT(error("2"), error("1")) << configuration;
      EXPECT_LT(error("40"), 1e-13) << configuration;
    }
  }
}

TEST(Approximations, AreSymmetricForASymmetricMatrix) {
  for (const int block_size : {1, 3}) {
    const Matrix matrix = random_entries(2, 48 / block_size, block_size, Symmetry::values).matrix();
    for (const std::string &configuration : approximations) {
      const Entries m = Solve(matrix, configuration + "1").as_matrix();
      EXPECT_LT(relative_error(m.transposed(), m), 1e-14) << configuration;
    }
    const Entries m = Solve(matrix, "gpuisai").as_matrix();
    EXPECT_LT(relative_error(m.transposed(), m), 1e-7);
  }
}

TEST(Approximations, JacobiStepsAreATruncatedNeumannSeries) {
  const Entries a = random_entries(3, 30, 3);
  const Solve solve(a.matrix(), "gpuilu -pc_gpuilu_solve_sweeps 2");
  const Triple f = factors_of(solve);
  const auto steps = [](const Entries &triangle, const Values &b) {
    Values y = b;
    for (int step = 0; step < 2; ++step) {
      const Values product = triangle.times(y);
      for (std::size_t i = 0; i < y.size(); ++i) y[i] += b[i] - product[i];
    }
    return y;
  };
  const Values x = Random(1).values(a.size);
  const Values middle = Solve(f.diagonal.matrix(), "lu").apply(steps(f.lower, x));
  EXPECT_LT(relative_error(solve.apply(x), steps(f.upper, middle)), 1e-14);
}

TEST(Tiles, AreInvertedExactly) {
  for (const int block_size : {1, 3}) {
    const Entries a = random_entries(4, 150 / block_size, block_size, Symmetry::none, 6);
    for (const int tile : {16, 32, 64, 128}) {
      const Solve solve(a.matrix(), "gpuilu -pc_gpuilu_solve_sweeps 1 -pc_gpuilu_tile " + std::to_string(tile));
      const Triple f = factors_of(solve), m = factors_of(solve, PCGPUCreateInverses);
      const auto tiles_of = [span = tile / block_size * block_size](const Entries &triangle) {
        Entries tiles{triangle.size, 1, {}};
        for (const auto &[place, value] : triangle.at) {
          if (place.first / span == place.second / span) tiles.at[place] = value;
        }
        return tiles;
      };
      EXPECT_LT(relative_error(m.lower * tiles_of(f.lower), identity(a.size)), 1e-14) << tile;
      EXPECT_LT(relative_error(m.upper * tiles_of(f.upper), identity(a.size)), 1e-14) << tile;
    }
  }
}

class EveryWay : public testing::TestWithParam<int> {
 protected:
  static Entries entries_for(const std::string &configuration) {
    return random_entries(5, 36 / GetParam(), GetParam(),
                          configuration == "gpuicc" ? Symmetry::hermitian : Symmetry::none);
  }
  static double tolerance(const std::string &configuration) {
    return configuration.find("isai") != std::string::npos || configuration.find("single") != std::string::npos ? 1e-6
                                                                                                                : 1e-14;
  }
};
INSTANTIATE_TEST_SUITE_P(Applications, EveryWay, testing::Values(1, 3));

TEST_P(EveryWay, HasTheTransposeThatItClaims) {
  for (const std::string &configuration : all_configurations(GetParam())) {
    const Solve solve(entries_for(configuration).matrix(), configuration);
    for (int round = 0; round < 2; ++round) {
      EXPECT_LT(relative_error(solve.as_matrix(PCApplyTranspose), solve.as_matrix().transposed()), 1e-14)
          << configuration;
      check(MatShift(solve.matrix, 1));
    }
  }
}

TEST_P(EveryWay, IsItsRightHalfAfterItsLeft) {
  for (const std::string &configuration : one_level_configurations()) {
    const Solve solve(entries_for(configuration).matrix(), configuration);
    const Values x = Random(1).values(36);
    EXPECT_LT(relative_error(solve.apply(solve.apply(x, PCApplySymmetricLeft), PCApplySymmetricRight), solve.apply(x)),
              tolerance(configuration))
        << configuration;
  }
}

TEST_P(EveryWay, CholeskyHalvesAreEachOthersTranspose) {
  Entries a = random_entries(5, 12, GetParam(), Symmetry::values);
  for (auto &[place, value] : a.at) value = PetscRealPart(value);
  const Solve solve(a.matrix(), "gpuicc -ksp_pc_side symmetric");
  EXPECT_LT(relative_error(solve.as_matrix(PCApplySymmetricLeft).transposed(), solve.as_matrix(PCApplySymmetricRight)),
            1e-14);
  const Values x = Random(1).values(a.size);
  EXPECT_LT(relative_error(solve.solve(a.times(x)).x, x), 1e-8);
}

TEST_P(EveryWay, AppliesToSeveralColumnsInOnePass) {
  constexpr int size = 36, stride = 40, count = 7;
  for (const std::string &configuration : all_configurations(GetParam())) {
    const Solve solve(entries_for(configuration).matrix(), configuration);
    Values x = Random(1).values(stride * count), y(x.size());
    const auto column = [](const Values &all, std::ptrdiff_t k) {
      return Values(&all[k * stride], &all[k * stride] + size);
    };
    const Matrix input, output;
    for (const auto &[matrix, values] : {std::pair{input, &x}, {output, &y}}) {
      check(MatCreateSeqDense(PETSC_COMM_SELF, size, count, values->data(), matrix.out()));
      check(MatDenseSetLDA(matrix, stride));
    }
    check(PCSetUp(solve.pc));
    spy::log = {};
    check(PCMatApply(solve.pc, input, output));
    const long together = std::exchange(spy::log, {}).calls[spy::launch];
    for (int k = 0; k < count; ++k)
      EXPECT_LT(relative_error(column(y, k), solve.apply(column(x, k))), 1e-14) << configuration;
    EXPECT_EQ(together * count, 2 * spy::log.calls[spy::launch]) << configuration;
  }
}

}  // namespace
