// Threshold factors, in gpuilut and gpuisai.
#include "support.hpp"

namespace {

const std::string gmres = " -ksp_pc_side right -ksp_gmres_restart 200";
const std::string cg = " -ksp_type cg -ksp_norm_type unpreconditioned";

// The five-point stencil, with these couplings along its axes.
Entries layered_grid(int side, double along_x, double along_y) {
  Entries a = grid_entries(side, 2 * (along_x + along_y), -along_x);
  for (auto &[place, value] : a.at) {
    if (std::abs(place.first - place.second) == side) value = -along_y;
  }
  return a;
}

TEST(Threshold, EnoughFillGivesTheExactLu) {
  for (const int block_size : {1, 3}) {
    for (const Symmetry symmetry : {Symmetry::none, Symmetry::values, Symmetry::hermitian}) {
      for (const Entries &a :
           {random_entries(1, 40, block_size, symmetry), indefinite_entries(1, 40, block_size, symmetry)}) {
        const Values x = Random(1).values(a.size), exact = Solve(a.matrix(), "lu").apply(x);
        for (const char *order : {"natural", "nd", "multicolor"}) {
          const Solve solve(a.matrix(),
                            std::string("gpuilut -pc_gpuilut_fill 100 -pc_factor_mat_ordering_type ") + order);
          EXPECT_LT(relative_error(solve.apply(x), exact), 1e-8) << order;
          EXPECT_THAT(solve.view(), HasSubstr("nothing was dropped"));
        }
      }
    }
  }
}

TEST(Threshold, TheFactorsKeepWithinTheFillAndEqualTheMatrixOnTheirPattern) {
  for (const Entries &a : {random_entries(1, 300, 1), random_entries(1, 100, 3, Symmetry::values)}) {
    double last_error = HUGE_VAL;
    for (const double fill : {0.6, 1.0, 2.0, 3.0}) {
      const Solve solve(a.matrix(), "gpuilut -pc_factor_shift_type none");
      EXPECT_EQ(got(PCGPUGetFill, solve.pc), 3);
      check(PCGPUSetFill(solve.pc, fill));
      EXPECT_THAT(solve.figure("fill"), AllOf(testing::Le(fill), testing::Gt(0.95 * fill)));
      const Triple f = factors_of(solve);
      Entries product = f.lower * f.diagonal * f.upper, given = a;
      const double error = relative_error(product, a);
      EXPECT_LT(error, std::exchange(last_error, error)) << fill;
      for (const Entries &triangle : {f.lower, f.upper}) {
        for (const auto &[place, value] : triangle.at) EXPECT_LT(std::abs(product.at[place] - given.at[place]), 1e-11);
      }
      const Values x = Random(1).values(a.size);
      EXPECT_LT(relative_error(product.transposed().times(solve.apply(x, PCApplyTranspose)), x), 1e-12);
    }
  }
}

TEST(Threshold, BeatsLevelsOfFillWithAsManyEntriesWhereCouplingsVary) {
  Random random(1);
  Entries a = grid_entries(40, 1e-6);
  for (auto &[place, value] : a.at) {
    const auto [i, j] = place;
    if (j <= i) continue;
    value = a.at.at({j, i}) = -std::pow(10.0, 3 * random.real());
    for (const int end : {i, j}) a.at.at({end, end}) -= value;
  }
  const Solve by_levels(a.matrix(), "gpuicc -pc_factor_levels 3" + cg), by_size(a.matrix(), "gpuilut" + cg);
  check(PCGPUSetFill(by_size.pc, by_levels.figure("factor_entries") / static_cast<double>(a.at.size())));
  EXPECT_LT(2 * checked_iterations(by_size), checked_iterations(by_levels));
}

TEST(Threshold, IsHermitianAndDefiniteWhenTheMatrixIs) {
  // The square of a Laplacian has incomplete factors with negative pivots.
  const Entries plate = with_phases(grid_entries(12) * grid_entries(12));
  for (const Entries &a : {plate, problem_entries("elasticity", 4)}) {
    for (const std::string configuration :
         {"gpuilut -pc_gpuilut_fill 0.7", "gpuilut", "gpuisai -pc_gpuisai_fill 1.5"}) {
      const Solve solve(a.matrix(), configuration + cg);
      const Entries m = solve.as_matrix();
      Entries adjoint = m.transposed();
      for (auto &[place, value] : adjoint.at) value = PetscConj(value);
      EXPECT_LT(relative_error(m, adjoint), 1e-6) << configuration;
      EXPECT_LT(checked_iterations(solve), 120) << configuration;
      EXPECT_THAT(solve.view(), HasSubstr("symmetric threshold pattern")) << configuration;
    }
  }
}

TEST(Threshold, NewValuesKeepThePatternWhileItServes) {
  for (const std::string configuration : {"gpuilut -pc_gpuilut_fill 1.6", "gpuisai -pc_gpuisai_fill 1.6"}) {
    const std::string options = configuration + " -pc_factor_mat_ordering_type multicolor" + cg;
    const Solve solve(layered_grid(20, 1, 1e-3).matrix(), options);
    checked_iterations(solve);
    const int analyses = event_count("GPUPCAnalysis");
    layered_grid(20, 1100, 1).insert_into(solve.matrix);
    checked_iterations(solve);
    EXPECT_EQ(event_count("GPUPCAnalysis"), analyses) << configuration;

    const Entries turned = layered_grid(20, 1e-3, 1);
    turned.insert_into(solve.matrix);
    const Values x = Random(1).values(turned.size);
    EXPECT_EQ(solve.apply(x), Solve(turned.matrix(), options).apply(x)) << configuration;
  }
}

TEST(Threshold, TakesNoMoreThanTheDeviceHasRoomFor) {
  spy::Disguise small;
  small.memory = 6 << 20;
  const Disguised disguised(small);
  const Solve solve(grid_entries(70).matrix(), "gpuilut -pc_gpuilut_fill 1000" + cg);
  EXPECT_LT(checked_iterations(solve), 25);
  EXPECT_THAT(solve.view(), HasSubstr("the device has room for no more"));
}

// Each of the first rows is a hub, whose elimination would couple all its neighbours.
TEST(Threshold, TheCandidatesFollowTheEntriesAndNotTheHubs) {
  constexpr int hubs = 60, spokes = 300;
  Entries a{hubs * (1 + spokes), 1, {}};
  for (int i = hubs; i < a.size; ++i) {
    a.at[{i, i % hubs}] = a.at[{i % hubs, i}] = -1;
    a.at[{i, i}] = 1.5;
    a.at[{i % hubs, i % hubs}] += 1;
  }
  const Solve solve(a.matrix(), "gpuilut" + cg);
  spy::log = {};
  EXPECT_LT(checked_iterations(solve), 10);
  EXPECT_LT(spy::log.largest_allocation, hubs * spokes * spokes * sizeof(int) / 3);
}

TEST(Threshold, SweepsThatLeaveALargeDefectGiveWayToShiftedFactors) {
  const Entries a = indefinite_entries(1, 70, 1);
  const Values x = Random(1).values(a.size);
  const Solve exact(a.matrix(), "gpuilut -pc_gpuilut_fill 0.8");
  EXPECT_GT(exact.figure("shift"), 0);
  EXPECT_EQ(Solve(a.matrix(), "gpuilut -pc_gpuilut_fill 0.8 -pc_gpuilut_sweeps 70").apply(x), exact.apply(x));
}

TEST(Threshold, GpuisaiFallsBackOnShiftedFactors) {
  // A Helmholtz problem, whose incomplete factors are unstable without a shift.
  const Solve solve(grid_entries(16, 2).matrix(), "gpuisai -pc_gpuisai_fill 3" + gmres);
  EXPECT_LT(checked_iterations(solve), 150);
  EXPECT_GT(solve.figure("shift"), 0) << solve.view();
}

TEST(Threshold, SolvesAFloatingBody) {
  Entries a = grid_entries(20);
  const Values sums = a.times(Values(a.size, 1));
  for (int i = 0; i < a.size; ++i) a.at[{i, i}] -= sums[i];
  EXPECT_LT(checked_iterations(Solve(a.matrix(), "gpuilut" + gmres)), 25);
}

}  // namespace
