// Singular systems, with no option and with PETSc's default norms.
#include "support.hpp"
#include "weak_systems.hpp"

namespace {

const std::vector<std::string> automatic_types{"gpuisai", "gpuilut", "gpuamg"};

Entries uniform_cells(int width, int height) {
  return cell_entries(std::vector<double>(std::size_t{1} * width * height, 1), width);
}

Entries beside_each_other(Entries first, const Entries &second) {
  for (const auto &[place, value] : second.at) first.at[{first.size + place.first, first.size + place.second}] = value;
  first.size += second.size;
  return first;
}

void expect_solves(const Entries &a, const std::string &options, MatType storage = nullptr) {
  const Solve solve(a.matrix(storage), options + " -ksp_rtol 1e-9 -ksp_max_it 1000");
  const Values b = a.times(Random(1).values(a.size));
  const Outcome outcome = solve.solve(b);
  EXPECT_GT(outcome.reason, 0) << options << solve.view();
  EXPECT_LT(relative_error(a.times(outcome.x), b), 1e-6) << options << solve.view();
}

TEST(Singular, FloatingPartsOfEverySizeNeedNoOption) {
  for (const auto &[width, height] : {std::pair{2, 1}, {3, 1}, {2, 2}, {3, 2}, {5, 5}}) {
    SCOPED_TRACE(testing::Message() << width << " by " << height << " cells");
    const Entries a = beside_each_other(grid_entries(25), uniform_cells(width, height));
    for (const std::string &type : automatic_types) {
      expect_solves(a, type);
      expect_solves(a, type + " -ksp_type cg", MATSBAIJ);
    }
  }
}

TEST(Singular, NorDoSystemsOnWhichTheFactorsAreExact) {
  Random random(1);
  std::vector<double> conductivity(6000);
  for (double &own : conductivity) own = random.between_powers_of_ten(0, 1);
  Entries dense{60, 1, {}};
  for (int k = 0; k < 3600; ++k) {
    const int i = k / 60, j = k % 60;
    dense.at[{i, j}] -= std::exp(-0.2 * std::abs(i - j));
    dense.at[{i, i}] += std::exp(-0.2 * std::abs(i - j));
  }
  for (const Entries &a :
       {dense, cell_entries(conductivity, 1), cell_entries(conductivity, 3), uniform_cells(3, 2000)}) {
    SCOPED_TRACE(a.at.size());
    for (const std::string &type : automatic_types) expect_solves(a, type + " -ksp_type cg");
  }
}

TEST(Singular, NorDoesANeumannGridWithOnePinnedRow) {
  for (const int pinned : {0, 465, 899}) {
    Entries a = uniform_cells(30, 30);
    for (auto &[place, value] : a.at) {
      if (place.first == pinned) value = place.second == pinned;
    }
    for (const std::string &type : automatic_types) expect_solves(a, type);
  }
}

TEST(Singular, RowsOfZerosAreTakenStoredOrNotAndInBlocks) {
  std::vector<double> conductivity(900, 1e-7);
  for (const int solid : {0, 100, 101, 431, 899}) conductivity[solid] = 0;
  Entries stored = cell_entries(conductivity, 30), empty{stored.size, 1, {}};
  stored.at[{5, 5}] += 1e-7;
  for (const auto &[place, value] : stored.at) {
    if (value != 0.0) empty.at[place] = value;
  }
  Entries blocks = stored;
  blocks.block_size = 2;
  for (const std::string &type : automatic_types) {
    for (const Entries &a : {stored, empty}) {
      expect_solves(a, type);
      EXPECT_EQ(Solve(a.matrix(), type).figure("zero_rows"), 5);
    }
    expect_solves(blocks, type + " -ksp_type cg", MATSBAIJ);
  }
}

TEST(Singular, MultigridLeavesTheMeanOfASmallFloatingPartAtZero) {
  const Entries a = beside_each_other(grid_entries(25), uniform_cells(2, 1));
  Values solution = Random(1).values(a.size);
  solution.back() = -solution[a.size - 2];
  EXPECT_LT(relative_error(Solve(a.matrix(), "gpuamg").solve(a.times(solution)).x, solution), 1e-4);
}

TEST(Singular, ASystemWithoutASolutionNeverConverges) {
  const Entries zero_row{1, 1, {{{0, 0}, 0}}};
  for (const Entries &part : {zero_row, uniform_cells(2, 1), uniform_cells(2, 2), uniform_cells(30, 30)}) {
    const Entries a = beside_each_other(grid_entries(25), part);
    for (const std::string &type : automatic_types) {
      for (const char *method : {" -ksp_type gmres", " -ksp_type cg"}) {
        const Solve solve(a.matrix(), type + method + " -ksp_rtol 1e-5 -ksp_max_it 200");
        EXPECT_LT(solve.solve(Values(a.size, 1)).reason, 0) << type << method << ", " << part.size << " rows\n"
                                                            << solve.view();
      }
    }
  }
}

TEST(Singular, TheViewTellsOfEachRepairedPivot) {
  const Entries a = beside_each_other(beside_each_other(grid_entries(25), uniform_cells(2, 1)), uniform_cells(2, 1));
  const Solve one_level(a.matrix(), "gpuisai"), levels(a.matrix(), "gpuamg");
  EXPECT_EQ(one_level.figure("repaired_pivots"), 2);
  EXPECT_THAT(one_level.view(), testing::ContainsRegex("were repaired: 2, the first in row 62[56]"));
  EXPECT_EQ(levels.figure("repaired_pivots"), 2);
  EXPECT_THAT(levels.view(),
              AllOf(HasSubstr("dense inverse; zero pivots repaired: 2"), HasSubstr("which a shift repairs: 2")));
  EXPECT_EQ(Solve(grid_entries(25).matrix(), "gpuamg").figure("repaired_pivots"), 0);
}

}  // namespace
