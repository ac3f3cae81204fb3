// Solves for which a refreshed PC turns out not to do, on any number of ranks. No test may stop early on one rank.
#include "support.hpp"

namespace {

const Entries &plain() {
  static const Entries a = grid_entries(48);
  return a;
}

// The same with random signs of the unknowns. No magnitude tells it from the plain one, but the old coarse levels are
// of no use to it.
Entries with_random_signs() {
  Random random(1);
  Values signs(plain().size);
  for (PetscScalar &sign : signs) sign = random.below(2) == 0 ? -1 : 1;
  return plain().scaled(signs, signs);
}

const std::string amg = "gpuamg -pc_gpuamg_smoother isai -ksp_type cg ";

// From a first guess, which counts if the options say so.
Outcome solve_for(const Solve &solve, const Entries &a) {
  const Values b = a.times(Random(2).values(a.size));
  return solve.solve(to_vector(solve.matrix, b), to_vector(solve.matrix, Random(3).values(a.size)));
}

PetscInt first_solve_and_change(const Solve &solve) {
  const PetscInt iterations = solve_for(solve, plain()).iterations;
  with_random_signs().insert_into(solve.matrix);
  return iterations;
}

TEST(FalseStart, EndsWithTheSolveOfANewPc) {
  for (const std::string &options :
       {amg, amg + "-ksp_initial_guess_nonzero -ksp_converged_use_initial_residual_norm",
        amg + "-ksp_error_if_not_converged", amg + "-pc_gpuamg_resident false", amg + "-ksp_type gmres",
        std::string("composite -pc_composite_pcs gpuamg -sub_0_pc_gpuamg_smoother isai -ksp_type cg")}) {
    const Solve solve(spread(plain()), options);
    first_solve_and_change(solve);
    const Outcome again = solve_for(solve, with_random_signs());
    const Outcome fresh = solve_for(Solve(spread(with_random_signs()), options), with_random_signs());
    EXPECT_GT(again.reason, 0) << options;
    EXPECT_EQ(again.iterations, fresh.iterations) << options;
    EXPECT_LT(relative_error(again.x, fresh.x), 1e-12) << options;
    expect_in_view(solve, "a solve was given up after");
  }
}

TEST(FalseStart, IsShortAndHappensOnce) {
  const Solve solve(spread(plain()), amg);
  const PetscInt first = first_solve_and_change(solve);
  std::vector<PetscInt> seen;
  const auto note = [](KSP, PetscInt iteration, PetscReal, void *list) {
    static_cast<std::vector<PetscInt> *>(list)->push_back(iteration);
    return static_cast<PetscErrorCode>(0);
  };
  check(KSPMonitorSet(solve.ksp, note, &seen, nullptr));
  const PetscInt second = solve_for(solve, with_random_signs()).iterations;
  EXPECT_EQ(std::count(seen.begin(), seen.end(), 0), 2);
  EXPECT_LE(static_cast<PetscInt>(seen.size()) - second, 2.5 * first + 7);
  check(MatScale(solve.matrix, 1.01));
  solve_for(solve, with_random_signs());
  EXPECT_EQ(solve.figure("false_starts"), 1);
  EXPECT_EQ(solve.figure("refresh_depth"), 1);
}

TEST(FalseStart, ALimitThatTheLastSolveMetIsTriedAgainAndAnyOtherIsTheUsersWish) {
  const PetscInt needed = solve_for(Solve(spread(plain()), amg), plain()).iterations;
  for (const PetscInt limit : {needed - 2, needed + 2}) {
    const Solve solve(spread(plain()), amg + "-ksp_max_it " + std::to_string(limit));
    first_solve_and_change(solve);
    solve_for(solve, with_random_signs());
    EXPECT_EQ(solve.figure("false_starts"), limit > needed);
  }
}

TEST(FalseStart, IsLeftToAUserWhoNamesTheDepthOrKeepsThePc) {
  for (const char *option : {"-pc_gpuamg_refresh galerkin", "-ksp_reuse_preconditioner"}) {
    const Solve solve(spread(plain()), amg + option);
    first_solve_and_change(solve);
    const int aggregations = event_count("GPUPCAggregate");
    EXPECT_GT(solve_for(solve, with_random_signs()).reason, 0);
    EXPECT_EQ(event_count("GPUPCAggregate"), aggregations) << option;
  }
}

}  // namespace
