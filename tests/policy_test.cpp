// What gpuisai chooses with no option.
#include "hard_systems.hpp"
#include "problems.hpp"
#include "support.hpp"

namespace {

using MakeSystem = HardSystem (*)(Random &, int);

std::string view_after_set_up(const Solve &solve) {
  check(PCSetUp(solve.pc));
  return solve.view();
}

struct Result {
  bool converged;
  PetscInt iterations;
  double residual;  // the true one
};

Result run(const Solve &solve, const HardSystem &system) {
  const Values b = system.a.times(system.solution);
  const Outcome outcome = solve.solve(b);
  return {outcome.reason > 0, outcome.iterations, relative_error(system.a.times(outcome.x), b)};
}

struct Tally {
  int solved_by_pcilu = 0;
  bool needed_a_choice = false;  // on one of those, as the fastest candidate would not do
};

void expect_near_ilu(const HardSystem &system, const std::string &method, Tally &tally) {
  const Matrix matrix = system.a.matrix(system.storage);
  const std::string options = " -ksp_rtol 1e-8 -ksp_max_it 1000 " + method;
  const Result theirs = run(Solve(matrix, "ilu" + options), system);
  if (!theirs.converged || !(theirs.residual < 1e-6)) return;
  const auto is_near = [&](const Result &ours) {
    return ours.converged && ours.residual < std::max(1e-6, 10 * theirs.residual) &&
           ours.iterations <= 3 * theirs.iterations + 10;
  };
  for (const char *type : {"gpuisai", "gpuisai -pc_gpuisai_multigrid_fallback false", "gpuamg"}) {
    const Solve solve(matrix, type + options);
    const Result ours = run(solve, system);
    EXPECT_TRUE(is_near(ours)) << method << ": a residual of " << ours.residual << " in " << ours.iterations
                               << " iterations, and PCILU took " << theirs.iterations << "\n"
                               << solve.view();
  }
  ++tally.solved_by_pcilu;
  const std::string fastest =
      "gpuisai -pc_factor_mat_ordering_type multicolor -pc_factor_shift_type none -pc_gpuisai_power 1 "
      "-pc_gpuisai_precision single -pc_gpuisai_matching false -pc_gpuisai_multigrid_fallback false";
  tally.needed_a_choice = tally.needed_a_choice || !is_near(run(Solve(matrix, fastest + options), system));
}

class HardKinds : public testing::TestWithParam<MakeSystem> {};
INSTANTIATE_TEST_SUITE_P(Policy, HardKinds,
                         testing::Values(tied_system, penalty_system, transport_system, thin_system, wave_system,
                                         plate_system, gram_system));

// GPUPC_CASES asks for a longer run.
TEST_P(HardKinds, ConvergeTrulyWhereverPciluDoes) {
  const int seeds = std::max(6, number_from_environment("GPUPC_CASES", 0) / 100);
  Tally tally;
  for (int seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    const HardSystem system = GetParam()(random, 12 + random.below(14));
    for (const char *side : {"left", "right"}) {
      expect_near_ilu(system, std::string("-ksp_gmres_restart 100 -ksp_pc_side ") + side, tally);
    }
  }
  EXPECT_GE(tally.solved_by_pcilu, seeds);
  EXPECT_TRUE(tally.needed_a_choice || GetParam() == gram_system);  // which needs one only under CG
}

// With a multiplier's diagonal near 1e-10, a cycle can magnify rounding so much that GMRES reports 1e-8 and leaves
// 1e-2.
TEST(Policy, OnTheRightTheTrueResidualFollowsTheReportedOne) {
  Tally tally;
  for (const int seed : {12, 28, 34}) {
    Random random(seed);
    expect_near_ilu(tied_system(random, 12 + random.below(14)), "-ksp_gmres_restart 100 -ksp_pc_side right", tally);
  }
  EXPECT_EQ(tally.solved_by_pcilu, 3);
}

// Coarse levels left errors of 1% to 5% on these.
TEST(Policy, OnTheLeftMultigridHidesNoErrorBesideMultipliers) {
  for (const int seed : {50, 75, 90, 91, 141}) {
    Random random(seed);
    const HardSystem system = tied_system(random, 12 + random.below(14));
    const Solve solve(system.a.matrix(system.storage), "gpuamg -ksp_rtol 1e-5");
    const Outcome outcome = solve.solve(system.a.times(system.solution));
    EXPECT_GT(outcome.reason, 0);
    EXPECT_LT(relative_error(outcome.x, system.solution), 1e-3) << solve.view();
  }
}

// On the way, the pivots of the multicolour order grow, and then the prolongator inflates the multipliers.
TEST(Policy, NoErrorIsHiddenWhileTheMultipliersDiagonalFalls) {
  for (const std::string type : {"gpuisai", "gpuamg"}) {
    for (const int seed : {1, 2, 3}) {
      const auto system_with = [&](double diagonal) {
        Random random(seed);
        return tied_system_with_diagonal(random, 24, diagonal);
      };
      const Solve solve(system_with(-0.5).a.matrix(), type + " -ksp_rtol 1e-5");
      for (const double diagonal : {-0.5, -0.02, -0.004, -1e-5, -1e-9}) {
        const HardSystem system = system_with(diagonal);
        system.a.insert_into(solve.matrix);
        const Outcome outcome = solve.solve(system.a.times(system.solution));
        EXPECT_GT(outcome.reason, 0);
        EXPECT_LT(relative_error(outcome.x, system.solution), 1e-2) << diagonal << "\n" << solve.view();
      }
    }
  }
}

TEST(Policy, FindsOneTinyPivotAndThinLayersInLargeMatrices) {
  Entries tied = grid_entries(300, 4.5);
  const int multiplier = tied.size++;
  tied.at[{multiplier, 301 + 300}] = tied.at[{301 + 300, multiplier}] = 1;
  tied.at[{multiplier, 303 + 300}] = tied.at[{303 + 300, multiplier}] = -1;
  tied.at[{multiplier, multiplier}] = -1e-9;
  Random random(1);
  const HardSystem one_tie{tied, random.values(tied.size)};
  Tally tally;
  expect_near_ilu(one_tie, "", tally);
  EXPECT_THAT(view_after_set_up(Solve(tied.matrix(), "gpuisai")),
              AllOf(HasSubstr("tried: multicolor order with a pivot growth of"), Not(HasSubstr("chosen: multicolor"))));
  expect_near_ilu(thin_system(random, 70), "-ksp_type bcgs", tally);
  EXPECT_EQ(tally.solved_by_pcilu, 2);
}

TEST(Policy, KeepsTheFastestCandidateWithoutAComparisonWhereItIsGood) {
  for (const char *name : {"poisson", "elasticity"}) {
    const Solve solve(bench::to_petsc(bench::make_problem(name, 16)), "gpuisai");
    EXPECT_EQ(solve.figure("single_precision"), 1);
    EXPECT_EQ(solve.figure("shift"), 0);
    EXPECT_THAT(solve.view(),
                AllOf(HasSubstr("chosen: multicolor order, which needs no comparison"), Not(HasSubstr("reference"))));
  }
}

TEST(Policy, ASmootherDoesNotTakeAPenaltyForAFloatingPart) {
  Random random(1);
  for (int large_penalties = 0; large_penalties < 3;) {
    const HardSystem system = penalty_system(random, 20);
    if (std::abs(system.a.at.at({1, 1})) < 1e9) continue;
    ++large_penalties;
    const Solve solve(system.a.matrix(MATAIJ), "gpuamg -pc_gpuamg_smoother isai -ksp_pc_side right -ksp_rtol 1e-6");
    const Result result = run(solve, system);
    EXPECT_LE(result.iterations, 15) << solve.view();
    EXPECT_LT(result.residual, 1e-5);
  }
}

TEST(Policy, StoresIllConditionedPivotsInDouble) {
  Random random(1);
  HardSystem system = penalty_system(random, 12);
  for (int e = 0; e < 4; ++e) system.a.at[{40 + e % 2, 40 + e / 2}] += 1e10;
  for (const int block_size : {1, 2}) {
    system.a.block_size = block_size;
    const Solve solve(system.a.matrix(MATAIJ), "gpuisai");
    EXPECT_EQ(solve.figure("single_precision"), 0);
    EXPECT_GT(solve.figure("cancellation"), 1e8);
    EXPECT_THAT(solve.view(), HasSubstr("precision: double, as the pivots magnify rounding by"));
  }
}

TEST(Policy, GivesCgADefinitePreconditionerThatBeatsJacobi) {
  int shifted = 0;
  for (unsigned seed = 0; seed < 4; ++seed) {
    Random random(seed);
    const HardSystem system = gram_system(random, 24);
    const std::string cg = " -ksp_type cg -ksp_norm_type unpreconditioned -ksp_rtol 1e-8";
    const Result jacobi = run(Solve(system.a.matrix(), "jacobi" + cg), system);
    for (const std::string order : {"", " -pc_factor_mat_ordering_type natural"}) {
      const Solve solve(system.a.matrix(), "gpuisai" + cg + order);
      const Result ours = run(solve, system);
      EXPECT_TRUE(ours.converged) << solve.view();
      EXPECT_LT(ours.residual, 1e-7);
      EXPECT_LT(ours.iterations, 0.7 * jacobi.iterations) << solve.view();
      if (solve.figure("shift") == 0) continue;
      ++shifted;
      EXPECT_THAT(solve.view(), testing::ContainsRegex("chosen: [a-z]+ order shifted to definite pivots"));
    }
  }
  EXPECT_GT(shifted, 0);
}

TEST(Policy, ARowOfZerosInABlockDoesNotDefeatTheDefiniteShift) {
  Entries a = dense_entries(4, {2, -1, -1, 0, -1, 2, 0, 0, -1, 0, 2, 0, 0, 0, 0, 0}, 2);
  const Values b = a.times({1, 2, 3, 4});
  for (const std::string type : {"gpuisai", "gpuicc", "gpuilu"}) {
    const Outcome outcome = Solve(a.matrix(), type + " -ksp_type cg -pc_factor_shift_type positive_definite").solve(b);
    EXPECT_GT(outcome.reason, 0) << type;
    EXPECT_LT(relative_error(a.times(outcome.x), b), 1e-8) << type;
  }
}

TEST(Policy, KeepsWhatTheUserSets) {
  Random random(1);
  const Matrix transport = transport_system(random, 16).a.matrix();
  Entries kershaw = dense_entries(4, {3, -2, 0, 2, -2, 3, -2, 0, 0, -2, 3, -2, 2, 0, -2, 3});
  for (const auto &place : {std::pair{0, 2}, {2, 0}, {1, 3}, {3, 1}}) kershaw.at.erase(place);
  EXPECT_EQ(Solve(transport, "gpuisai").figure("natural_order"), 1);
  EXPECT_EQ(Solve(transport, "gpuisai -pc_factor_mat_ordering_type multicolor").figure("natural_order"), 0);
  const Solve fixed_power(transport, "gpuisai -pc_gpuisai_power 1 -pc_gpuisai_relaxations 2");
  EXPECT_EQ(fixed_power.figure("exact_solves"), 0);
  EXPECT_EQ(fixed_power.figure("power"), 1);
  EXPECT_EQ(fixed_power.figure("relaxations"), 2);
  const std::string natural = "gpuisai -pc_factor_mat_ordering_type natural";
  EXPECT_GT(Solve(kershaw.matrix(), natural).figure("shift"), 0);
  EXPECT_EQ(Solve(kershaw.matrix(), natural + " -pc_factor_shift_type none").figure("shift"), 0);
  Entries penalty = dense_entries(2, {1e9 + 1, 1e9, 1e9, 1e9 + 1}, 2);
  EXPECT_EQ(Solve(penalty.matrix(), "gpuisai").figure("single_precision"), 0);
  EXPECT_EQ(Solve(penalty.matrix(), "gpuisai -pc_gpuisai_precision single").figure("single_precision"), 1);
}

// The lines of the view that give the reasons.
std::string reasons_of(const Solve &solve) {
  const std::string view = view_after_set_up(solve);
  const std::size_t first = view.find('\n', view.find("device: "));
  return view.substr(first, view.find("pattern: ") - first);
}

TEST(Policy, ScalingRowsChangesNoFigureAndScalingColumnsNoChoice) {
  Random random(1);
  for (const Entries &a : {problem_entries("poisson", 12), tied_system(random, 16).a, transport_system(random, 16).a,
                           thin_system(random, 20).a}) {
    const auto powers_of_two = [&](int most) {
      Values scales(a.size);
      for (PetscScalar &scale : scales) scale = std::ldexp(1.0, random.below(2 * most + 1) - most);
      return scales;
    };
    // The inverses are fixed, because their own error is measured under the scaling by the pivots.
    const std::string configuration = "gpuisai -pc_gpuisai_power 4";
    const Solve plain(a.matrix(), configuration),
        by_rows(a.scaled(powers_of_two(12), Values(a.size, 1)).matrix(), configuration);
    EXPECT_EQ(reasons_of(by_rows), reasons_of(plain));
    EXPECT_EQ(by_rows.figure("probe_error"), plain.figure("probe_error"));
    const Matrix scaled = a.scaled(powers_of_two(12), powers_of_two(12)).matrix();
    const Solve unscaled(a.matrix(), "gpuisai"), both(scaled, "gpuisai");
    for (const char *figure : {"natural_order", "shift"}) {
      EXPECT_EQ(both.figure(figure), unscaled.figure(figure)) << figure << both.view();
    }
    // Exact solves in their place take double precision.
    EXPECT_EQ(Solve(scaled, configuration).figure("single_precision"), plain.figure("single_precision"));
  }
}

TEST(Policy, RepeatsBitForBit) {
  Random random(1);
  for (const HardSystem &system : {thin_system(random, 20), plate_system(random, 20)}) {
    const Solve first(system.a.matrix(), "gpuisai"), second(system.a.matrix(), "gpuisai");
    EXPECT_EQ(first.apply(system.solution), second.apply(system.solution));
    EXPECT_EQ(first.figure("probe_error"), second.figure("probe_error"));
    EXPECT_EQ(first.view(), second.view());
  }
}

TEST(Policy, NewValuesKeepTheChoiceCheaplyUntilTheyDrift) {
  const auto with_flow = [](double flow) {
    Entries a = grid_entries(40, 4 + 2 * flow);
    for (auto &[place, value] : a.at) value -= place.second < place.first ? flow : 0;
    return a;
  };
  const Solve solve(with_flow(0).matrix(), "gpuisai");
  EXPECT_EQ(solve.figure("natural_order"), 0);
  const auto expect_kept = [&](double flow) {
    with_flow(flow).insert_into(solve.matrix);
    const int factorizations = event_count("GPUPCFactor"), analyses = event_count("GPUPCAnalysis");
    EXPECT_EQ(solve.figure("set_ups_since_choice"), 1);
    EXPECT_EQ(event_count("GPUPCFactor"), factorizations + 1);
    EXPECT_EQ(event_count("GPUPCAnalysis"), analyses);
  };
  expect_kept(0.02);
  with_flow(1000).insert_into(solve.matrix);
  EXPECT_EQ(solve.figure("natural_order"), 1);
  expect_kept(1100);
  with_flow(0).insert_into(solve.matrix);
  EXPECT_EQ(solve.figure("natural_order"), 0);
}

TEST(Policy, NoticesAPivotOrABlockThatNewValuesSpoil) {
  Random random(3);
  HardSystem system = tied_system(random, 16);
  const Entries spoiled = system.a;
  for (int i = 16 * 16; i < system.a.size; ++i) system.a.at[{i, i}] = -4;
  const Solve solve(system.a.matrix(), "gpuisai -ksp_rtol 1e-8");
  EXPECT_EQ(solve.figure("natural_order"), 0);
  system.a = spoiled;
  system.a.insert_into(solve.matrix);
  EXPECT_LT(run(solve, system).residual, 1e-6);

  const Solve blocks(dense_entries(2, {2, 1, 1, 2}, 2).matrix(), "gpuisai");
  EXPECT_EQ(blocks.figure("single_precision"), 1);
  dense_entries(2, {1e9 + 1, 1e9, 1e9, 1e9 + 1}, 2).insert_into(blocks.matrix);
  EXPECT_EQ(blocks.figure("single_precision"), 0);
}

TEST(Policy, WithoutRoomForTheReferenceSaysSoAndGoesOn) {
  const Entries a = grid_entries(200);
  const double held = Solve(a.matrix(), "gpuisai -pc_gpuisai_resident false").figure("device_bytes");
  spy::Disguise small;
  small.memory = static_cast<std::size_t>(1.9 * held);
  const Disguised disguised(small);
  EXPECT_THAT(view_after_set_up(Solve(a.matrix(), "gpuisai")),
              AllOf(HasSubstr("no room for a second set of factors"), HasSubstr("2 colours")));
}

}  // namespace
