// gpucpr through PETSc's interface.
#include "problems.hpp"
#include "support.hpp"

namespace {

const std::string bcgs = " -ksp_type bcgs -ksp_pc_side right";

Entries reservoir(int side) { return problem_entries("reservoir", side); }

// Moves each cell's unknowns on by so many places, and gives its equations and unknowns other units.
Entries rearranged(const Entries &a, int places) {
  constexpr std::array equation_unit{1e3, 1.0, 1e-2}, unknown_unit{1e-6, 1.0, 10.0};
  Entries result{a.size, 3, {}};
  for (const auto &[place, value] : a.at) {
    const auto [i, j] = place;
    result.at[{i, j - j % 3 + (j + places) % 3}] = equation_unit[i % 3] * value * unknown_unit[j % 3];
  }
  return result;
}

TEST(Cpr, NeedsFarFewerIterationsThanItsSecondStage) {
  const Matrix matrix = bench::to_petsc(bench::make_problem("reservoir", 24));
  const Solve solve(matrix, "gpucpr" + bcgs);
  const PetscInt count = checked_iterations(solve);
  EXPECT_LE(count, 25);
  EXPECT_LT(3 * count, checked_iterations(Solve(matrix, "gpuisai" + bcgs)));
  EXPECT_GE(solve.figure("multigrid_levels"), 3);
  EXPECT_THAT(solve.view(), AllOf(HasSubstr("pressure: unknown 0"), HasSubstr("operator complexity")));
}

TEST(Cpr, FindsThePressureWhereverItIsAndInAnyUnits) {
  for (const int place : {0, 1, 2}) {
    for (MatType type : {MATAIJ, MATBAIJ}) {
      const Solve solve(rearranged(reservoir(8), place).matrix(type), "gpucpr" + bcgs);
      EXPECT_LE(checked_iterations(solve), 15) << type;
      EXPECT_EQ(solve.figure("pressure_index"), place) << type;
    }
  }
}

// The row of the inverse diagonal block that gives the pressure, with a largest entry of 1.
Values impes_weights(const Entries &a) {
  Values unit(a.size);
  for (int i = 0; i < a.size; i += 3) unit[i] = 1;
  Values weights = Solve(a.transposed().matrix(), "pbjacobi").apply(unit);
  for (int i = 0; i < a.size; i += 3) {
    const double largest = std::max({std::abs(weights[i]), std::abs(weights[i + 1]), std::abs(weights[i + 2])});
    for (int k = 0; k < 3; ++k) weights[i + k] /= largest;
  }
  return weights;
}

// A block diagonal of the sums of the block columns, but with the matrix's own for the pressure.
Entries storage_terms(const Entries &a) {
  Entries sums{a.size, 3, {}};
  for (const auto &[place, value] : a.at) {
    const auto [i, j] = place;
    if (j % 3 != 0 || i / 3 == j / 3) sums.at[{j - j % 3 + i % 3, j}] += value;
  }
  return sums;
}

// x = E p + S (r - A E p), where p = V W r. The cycle V and the second stage S are PCs of their own.
Values cpr_by_parts(const Entries &a, const Values &weights, const Values &r) {
  Entries pressure{a.size / 3, 1, {}};
  for (const auto &[place, value] : a.at) {
    if (place.second % 3 == 0) pressure.at[{place.first / 3, place.second / 3}] += weights[place.first] * value;
  }
  Values restricted(pressure.size), first(a.size);
  for (int i = 0; i < a.size; ++i) restricted[i / 3] += weights[i] * r[i];
  const Values p =
      Solve(pressure.matrix(), "gpuamg -pc_gpuamg_smoother jacobi -pc_gpuamg_precision double").apply(restricted);
  for (int i = 0; i < a.size; i += 3) first[i] = p[i / 3];
  Values residual = a.times(first);
  for (int i = 0; i < a.size; ++i) residual[i] = r[i] - residual[i];
  Values x =
      Solve(a.matrix(), "gpuisai -pc_gpuisai_power 2 -pc_gpuisai_precision double -pc_factor_mat_ordering_type natural")
          .apply(residual);
  for (int i = 0; i < a.size; ++i) x[i] += first[i];
  return x;
}

TEST(Cpr, EqualsItsDefinitionWithEachKindOfWeights) {
  const Entries a = reservoir(8);
  const Values r = Random(1).values(a.size);
  const Solve solve(a.matrix(),
                    "gpucpr -pressure_pc_gpuamg_smoother jacobi -pc_gpucpr_power 2 -pc_gpucpr_precision double "
                    "-pc_factor_mat_ordering_type natural -pc_gpucpr_pressure_index 0" +
                        bcgs);
  check(KSPSetUp(solve.ksp));
  EXPECT_EQ(got(PCGPUAMGGetSmoother, solve.pc), PC_GPUAMG_SMOOTHER_JACOBI);
  EXPECT_EQ(got(PCGPUCPRGetPressureIndex, solve.pc), 0);
  EXPECT_LT(relative_error(solve.apply(r), cpr_by_parts(a, impes_weights(storage_terms(a)), r)), 1e-9);

  check(PCGPUCPRSetWeighting(solve.pc, PC_GPUCPR_WEIGHTING_QUASI_IMPES));
  EXPECT_LT(relative_error(solve.apply(r), cpr_by_parts(a, impes_weights(a), r)), 1e-9);

  check(PCGPUCPRSetWeighting(solve.pc, PC_GPUCPR_WEIGHTING_SUM));
  EXPECT_EQ(got(PCGPUCPRGetWeighting, solve.pc), PC_GPUCPR_WEIGHTING_SUM);
  const Values summed = solve.apply(r);
  EXPECT_LT(relative_error(summed, cpr_by_parts(a, Values(a.size, 1), r)), 1e-9);

  Values weights(a.size);
  for (int i = 0; i < a.size; ++i) weights[i] = 1 + 0.01 * (i % 3);
  check(PCGPUCPRSetWeights(solve.pc, to_vector(solve.matrix, weights)));
  EXPECT_EQ(values_of(got(PCGPUCPRGetWeights, solve.pc)), weights);
  EXPECT_LT(relative_error(solve.apply(r), cpr_by_parts(a, weights, r)), 1e-9);
  check(PCGPUCPRSetWeights(solve.pc, nullptr));
  EXPECT_LT(relative_error(solve.apply(r), summed), 1e-2);
}

TEST(Cpr, HasTheTransposeThatItClaimsAndKeepsItsPatterns) {
  const Solve solve(reservoir(4).matrix(),
                    "gpucpr -pressure_pc_gpuamg_coarse_eq_limit 4 -pc_gpucpr_expected_solves 4" + bcgs);
  check(KSPSetUp(solve.ksp));
  for (int round = 0; round < 2; ++round) {
    const int analyses = event_count("GPUPCAnalysis");
    EXPECT_LT(relative_error(solve.as_matrix(PCApplyTranspose), solve.as_matrix().transposed()), 1e-11);
    EXPECT_GE(solve.figure("multigrid_levels"), 3);
    EXPECT_EQ(event_count("GPUPCAnalysis") > analyses, round == 0);
    check(MatScale(solve.matrix, 1.5));
  }
}

TEST(Cpr, SaysWhatItLacks) {
  const auto error = [](const Solve &solve) { return error_of([&] { check(PCSetUp(solve.pc)); }); };
  EXPECT_THAT(error(Solve(grid_entries(4).matrix(), "gpucpr")),
              AllOf(HasSubstr("block size is 1"), HasSubstr("use gpuamg")));
  const Matrix matrix = reservoir(3).matrix();
  EXPECT_THAT(error(Solve(matrix, "gpucpr -pc_gpucpr_pressure_index 3")), HasSubstr("count from 0 to 2"));
  const Solve solve(matrix, "gpucpr");
  check(PCGPUCPRSetWeights(solve.pc, to_vector(grid_entries(2).matrix(), Values(4, 1))));
  EXPECT_THAT(error(solve), HasSubstr("4 weights for 81 rows"));
  check(PCGPUCPRSetWeights(solve.pc, to_vector(matrix, Values(81, NAN))));
  EXPECT_THAT(error(solve), HasSubstr("weights have NaN or Inf"));
  check(PCGPUCPRSetWeights(solve.pc, to_vector(matrix, Values(81, 0))));
  EXPECT_LE(checked_iterations(solve), 30);
  EXPECT_THAT(solve.view(), HasSubstr("no pressure stage, as the pressure matrix cannot be factored"));
}

}  // namespace
