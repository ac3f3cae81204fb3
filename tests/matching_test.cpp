// Matchings through PETSc's interface. core/matching_test.cpp checks that they are the best.
#include "support.hpp"

namespace {

const std::string gmres = " -ksp_pc_side right -ksp_gmres_restart 200";

Entries stokes() { return problem_entries("stokes", 5); }

TEST(Matching, GivesEachTypeTheMatrixWhoseColumnsWereShuffled) {
  for (const int block_size : {1, 3}) {
    Entries a = random_entries(1, 30, block_size);
    const Entries shuffled = with_shuffled_columns(a, 2);
    a.block_size = 1;
    const Values x = Random(1).values(a.size);
    for (const std::string configuration :
         {"gpuilu", "gpuilu -pc_factor_levels 1 -pc_gpuilu_solve_sweeps 2", "gpujacobi",
          "gpuisai -pc_gpuisai_power 1 -pc_gpuisai_precision double -pc_factor_mat_ordering_type natural"}) {
      Entries stored = shuffled;
      stored.block_size = 1;
      const Solve solve(stored.matrix(), configuration + own_option(configuration, "matching"));
      EXPECT_LT(relative_error(shuffled.times(solve.apply(x)), a.times(Solve(a.matrix(), configuration).apply(x))),
                1e-12)
          << configuration;
      EXPECT_LT(
          checked_iterations(Solve(shuffled.matrix(), configuration + own_option(configuration, "matching") + gmres)),
          30);
    }
  }
}

TEST(Matching, HasTheTransposeTheHalvesAndTheFactorsThatItClaims) {
  for (const int block_size : {1, 2}) {
    const Entries a = with_shuffled_columns(indefinite_entries(1, 12, block_size), 2);
    const Values x = Random(1).values(a.size);
    for (const std::string configuration :
         {"gpuilu -pc_gpuilu_matching", "gpuilu -pc_gpuilu_matching -pc_factor_mat_ordering_type rcm",
          "gpuilut -pc_gpuilut_fill 1.2 -pc_gpuilut_matching",
          "gpuisai -pc_gpuisai_power 1 -pc_gpuisai_precision double"}) {
      SCOPED_TRACE(configuration);
      const Solve solve(a.matrix(), configuration);
      const Entries m = solve.as_matrix();
      EXPECT_GT(solve.figure("moved_columns"), a.size / 2);
      EXPECT_LT(relative_error(solve.as_matrix(PCApplyTranspose), m.transposed()), 1e-11);
      EXPECT_LT(relative_error(solve.apply(solve.apply(x, PCApplySymmetricLeft), PCApplySymmetricRight), m.times(x)),
                1e-11);
      if (configuration.find("isai") == std::string::npos) {
        const Triple f = factors_of(solve);
        EXPECT_LT(relative_error((f.lower * f.diagonal * f.upper).times(m.times(x)), x), 1e-9);
      } else {
        const Triple inverses = factors_of(solve, PCGPUCreateInverses);
        EXPECT_LT(relative_error(inverses.upper * inverses.diagonal * inverses.lower, m), 1e-11);
      }
    }
  }
}

TEST(Matching, IsUsedUnaskedWhereTheDiagonalIsMissingZeroOrTiny) {
  for (const std::optional<double> diagonal : {std::optional<double>(), {0.0}, {-1e-16}}) {
    Entries a = stokes();
    for (int pressure = 0; diagonal && pressure < a.size; pressure += 4) a.at[{pressure, pressure}] = *diagonal;
    for (const std::string type : {"gpuisai", "gpuilut"}) {
      const Solve solve(a.matrix(), type + gmres);
      EXPECT_LT(checked_iterations(solve), 150) << type;
      EXPECT_GT(solve.figure("moved_columns"), 0) << solve.view();
    }
  }
  EXPECT_THAT(error_of([] { check(PCSetUp(Solve(stokes().matrix(), "gpuisai -pc_gpuisai_matching false").pc)); }),
              HasSubstr("missing diagonal entry in row 0"));
}

TEST(Matching, IsNotUsedUnaskedWhereFillGivesBetterPivots) {
  // In the reverse order, each pressure comes after its velocities.
  const Entries forward = stokes();
  const int last = forward.size - 1;
  Entries missing{forward.size, 1, {}};
  for (const auto &[place, value] : forward.at) missing.at[{last - place.first, last - place.second}] = value;
  for (const std::string type : {"gpuisai", "gpuilut"}) {
    const Solve solve(missing.matrix(), type + gmres);
    EXPECT_LT(checked_iterations(solve), 40) << type;
    EXPECT_EQ(solve.figure("moved_columns"), 0) << solve.view();
  }
}

TEST(Matching, ReadsASymmetricMatrixInFull) {
  Entries a = stokes();
  for (int pressure = 0; pressure < a.size; pressure += 4) a.at[{pressure, pressure}] = 0;
  const Values x = Random(1).values(a.size), expected = Solve(a.matrix(), "gpuilu -pc_gpuilu_matching").apply(x);
  EXPECT_EQ(Solve(a.matrix(MATSBAIJ), "gpuilu -pc_gpuilu_matching").apply(x), expected);
  EXPECT_EQ(Solve(a.matrix(), "gpuicc -pc_gpuicc_matching").apply(x), expected);
}

TEST(Matching, IsNotUsedUnaskedInThePlaceOfADefinitePreconditioner) {
  Entries a = stokes();
  for (int pressure = 0; pressure < a.size; pressure += 4) a.at[{pressure, pressure}] = 0;
  const Solve solve(a.matrix(MATSBAIJ), "gpuisai -ksp_type minres");
  checked_iterations(solve);
  EXPECT_EQ(solve.figure("moved_columns"), 0);
}

TEST(Matching, LeavesAGoodDiagonalItsBlocksAndItsSymmetry) {
  const Entries a = problem_entries("elasticity", 4);
  const Values x = Random(1).values(a.size);
  for (const std::string type : {"gpuilu", "gpuicc", "gpuisai", "gpuilut"}) {
    const int matchings = event_count("GPUPCMatching");
    const Values plain = Solve(a.matrix(), type).apply(x);
    EXPECT_EQ(event_count("GPUPCMatching"), matchings) << type;
    const Solve solve(a.matrix(), type);
    EXPECT_EQ(got(PCGPUGetMatching, solve.pc), PETSC_FALSE);
    check(PCGPUSetMatching(solve.pc, PETSC_TRUE));
    EXPECT_EQ(got(PCGPUGetMatching, solve.pc), PETSC_TRUE);
    EXPECT_EQ(solve.apply(x), plain) << type;
    EXPECT_THAT(solve.view(), HasSubstr("the matrix is taken as it is")) << type;
  }
}

TEST(Matching, IsMadeAgainOnlyIfNewValuesSpoilIt) {
  for (const std::string configuration : {"gpuilu -pc_gpuilu_matching", "gpuisai", "gpuilut"}) {
    SCOPED_TRACE(configuration);
    // Each row has one large entry, first to the right of the diagonal and then to the left.
    const auto ring = [](double left, double right) {
      Entries a{30, 1, {}};
      for (int i = 0; i < a.size; ++i)
        a.at[{i, i}] = 0, a.at[{i, (i + 1) % 30}] = right, a.at[{i, (i + 29) % 30}] = left;
      return a;
    };
    const Solve solve(ring(1, 10).matrix(), configuration + gmres);
    const int before = event_count("GPUPCMatching");
    for (const auto &[left, right, matchings] : {std::tuple{1.0, 10.0, 1}, {3.0, 12.0, 1}, {100.0, 1.0, 2}}) {
      ring(left, right).insert_into(solve.matrix);
      EXPECT_LE(checked_iterations(solve), 10);
      EXPECT_EQ(event_count("GPUPCMatching") - before, matchings);
    }
  }
}

TEST(Matching, AStructurallySingularMatrixIsCalledSo) {
  // Rows 1 and 2 have only column 0.
  const Entries with_zeros = dense_entries(3, {1, 2, 3, 4, 0, 0, 5, 0, 0});
  Entries without = with_zeros;
  for (const auto &place : {std::pair{1, 1}, {1, 2}, {2, 1}, {2, 2}}) without.at.erase(place);
  for (const std::string configuration :
       {"gpuilu -pc_gpuilu_matching", "gpujacobi -pc_gpujacobi_matching", "gpuisai", "gpuilut"}) {
    EXPECT_THAT(error_of([&] { check(PCSetUp(Solve(without.matrix(), configuration).pc)); }),
                HasSubstr("structurally singular"));
    const Solve solve(with_zeros.matrix(), configuration);
    const KSPConvergedReason reason = solve.solve({1, 2, 3}).reason;
    EXPECT_LT(reason, 0) << configuration;
    // The other types repair the pivot, and then find no solution.
    const bool asks_for_matching = configuration.find("matching") != std::string::npos;
    EXPECT_EQ(reason == KSP_DIVERGED_PC_FAILED, asks_for_matching) << configuration;
    EXPECT_THAT(solve.view(), HasSubstr("structurally singular"));
  }
}

TEST(Matching, ASingularPatternWithSoundIncompleteFactorsIsTakenOnlyIfTheDiagonalMayBeFilled) {
  // Rows 1 and 2 have only column 0.
  const Entries a{3, 1, {{{0, 0}, 1}, {{0, 1}, 2}, {{0, 2}, 3}, {{1, 0}, 4}, {{2, 0}, 5}}};
  EXPECT_THAT(error_of([&] { check(PCSetUp(Solve(a.matrix(), "gpuisai").pc)); }), HasSubstr("structurally singular"));
  const Solve with_true_residual(a.matrix(), "gpuisai -ksp_pc_side right");  // whose trial finds no fault
  EXPECT_THAT(error_of([&] { with_true_residual.solve({1, 4, 5}); }), HasSubstr("structurally singular"));
  const Values x = Random(1).values(a.size);
  EXPECT_LT(relative_error(
                Solve(a.matrix(), "gpuisai -pc_factor_diagonal_fill -pc_factor_mat_ordering_type natural").apply(x),
                Solve(a.matrix(), "gpuilu -pc_factor_diagonal_fill").apply(x)),
            1e-6);
}

TEST(Matching, NonzerosAlongTheDiagonalAreThoseOfPcilu) {
  Entries a = random_entries(1, 40, 1, Symmetry::pattern, 5);
  for (const int row : {0, 7, 20}) a.at[{row, row}] = 0;
  a.at[{11, 11}] = 1e-4;
  const Values x = Random(1).values(a.size);
  for (const std::string options :
       {" -pc_factor_mat_ordering_type rcm", " -pc_factor_levels 1", " 1e-3 -pc_factor_levels 2"}) {
    const std::string configuration = "ilu -pc_factor_nonzeros_along_diagonal" + options;
    const Solve solve(a.matrix(), "gpu" + configuration);
    EXPECT_LT(relative_error(solve.apply(x), Solve(a.matrix(), configuration).apply(x)), 1e-10) << options;
    EXPECT_GT(solve.figure("moved_columns"), 0) << options;
  }
  // In the natural order without fill, PCILU keeps the pattern from before the swaps. So the definition must serve.
  const Solve by_call(a.matrix(), "gpuilu");
  check(PCFactorReorderForNonzeroDiagonal(by_call.pc, PETSC_DECIDE));
  const Triple f = factors_of(by_call);
  Entries product = f.lower * f.diagonal * f.upper;
  for (const auto &[place, value] : a.at) EXPECT_LT(std::abs(product.at[place] - value), 1e-10);
  EXPECT_EQ(by_call.apply(x), Solve(a.matrix(), "gpuilu -pc_factor_nonzeros_along_diagonal").apply(x));
}

}  // namespace
