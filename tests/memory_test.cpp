// A driver that refuses memory, or loses its context, on the last owner among any number of ranks. No test uses ASSERT.
#include <petsc/private/petscimpl.h>

#include "support.hpp"

namespace {

bool is_last_owner() { return PetscGlobalRank == owners().back(); }

bool on_all_ranks(bool own) { return !on_any_rank(!own); }

const std::string right_side = " -ksp_pc_side right";
const std::string deep_amg = "gpuamg -pc_gpuamg_coarse_eq_limit 8 -pc_gpuamg_power 1";
const std::string deep_cpr = "gpucpr -pressure_pc_gpuamg_coarse_eq_limit 8 -pc_gpucpr_power 1";

struct Problem {
  Entries a = random_entries(1, 36, 2, Symmetry::values);
  Values solution = Random(1).values(a.size), b = a.times(solution);
  Matrix matrix = spread(a, MATAIJ);

  bool is_solved_by(const Outcome &outcome) const {
    return outcome.reason > 0 && relative_error(outcome.x, solution) < 1e-7;
  }
};

// What became of work during which the last owner's driver was to refuse memory.
struct Attempt {
  std::string error;
  bool met_refusal;
};
enum class Refusal { once, from_then_on };

// Gives a new solver to `work` for each of its allocations in turn, which is refused, and then to `judge`.
// Returns the number of attempts.
long for_each_allocation(const Matrix &matrix, const std::string &options, Refusal refusal,
                         const std::function<void(const Solve &)> &work,
                         const std::function<void(const Solve &, const Attempt &)> &judge) {
  open_device();
  const std::size_t held_before = spy::live_bytes();
  long n = 0;
  for (Attempt attempt{"", true}; attempt.met_refusal && !on_any_rank(testing::Test::HasFailure());) {
    SCOPED_TRACE(options + ", allocation " + std::to_string(++n));
    const Solve solve(matrix, options + right_side);
    if (is_last_owner()) refusal == Refusal::once ? spy::refuse_once(n) : spy::fail(spy::allocation, n);
    attempt.error = error_of([&] { work(solve); });
    attempt.met_refusal = on_any_rank(spy::fault_fired());
    spy::fail(spy::allocation, 0);
    judge(solve, attempt);
  }
  EXPECT_EQ(spy::live_bytes(), held_before) << options;
  return n;
}

TEST(RefusedMemory, OneRefusalInASetUpIsOvercome) {
  const Problem problem;
  const auto set_up = [](const Solve &solve) { check(PCSetUp(solve.pc)); };
  const auto judge = [&](const Solve &solve, const Attempt &attempt) {
    EXPECT_EQ(attempt.error, "");
    EXPECT_TRUE(problem.is_solved_by(solve.solve(problem.b)));
  };
  for (const std::string &options : {std::string("gpuilu"), std::string("gpuisai"), std::string("gpuilut"),
                                     std::string("gpuisai -pc_gpuisai_matching"), deep_amg, deep_cpr, deep_ams}) {
    for_each_allocation(problem.matrix, options, Refusal::once, set_up, judge);
  }
}

// Refuses memory from each allocation of a set-up and a solve on. The answer must be right, or all ranks must hear of
// the fault, and the solver must work afterwards.
void sweep(const std::string &options) {
  const Problem problem;
  Outcome outcome;
  const auto work = [&](const Solve &solve) { outcome = solve.solve(problem.b); };
  const auto judge = [&](const Solve &solve, const Attempt &attempt) {
    if (on_any_rank(!attempt.error.empty())) {
      // On the other ranks, that option lets PETSc complain of NaN first.
      const bool may_hear_of_nan = !is_last_owner() && options.find("error_if_not_converged") != std::string::npos;
      EXPECT_THAT(attempt.error, testing::ContainsRegex(may_hear_of_nan ? "out of memory|NaN|Nan" : "out of memory"));
      EXPECT_TRUE(attempt.met_refusal);
      work(solve);
    }
    EXPECT_TRUE(problem.is_solved_by(outcome));
  };
  EXPECT_GE(for_each_allocation(problem.matrix, options, Refusal::from_then_on, work, judge), 10) << options;
}

TEST(RetriedRefusal, IsAnErrorOnAllRanksOrDoesNoHarm) {
  for (const std::string &options : {std::string("gpuisai"), deep_amg}) sweep(options);
}

TEST(RetriedRefusal, SoItIsInsideEachOuterType) {
  for (const std::string outer :
       {"bjacobi -sub_pc_type gpuilu", "asm -sub_pc_type gpuilu", "fieldsplit -fieldsplit_pc_type gpujacobi",
        "composite -pc_composite_pcs gpujacobi,jacobi", "ksp -ksp_type fgmres -ksp_ksp_max_it 2 -ksp_pc_type gpujacobi",
        "mg -mg_levels_ksp_type richardson -mg_levels_pc_type gpujacobi",
        "gamg -pc_gamg_coarse_eq_limit 30 -mg_levels_pc_type bjacobi -mg_levels_sub_pc_type gpujacobi",
        "fieldsplit -fieldsplit_pc_type asm -fieldsplit_sub_pc_type gpujacobi",
        "bjacobi -pc_bjacobi_blocks 3 -sub_pc_type gpujacobi"}) {
    sweep(outer + " -ksp_gmres_restart 5");
  }
  sweep(
      "fieldsplit -pc_fieldsplit_type schur -ksp_type fgmres -ksp_gmres_restart 5 -fieldsplit_pc_type gpujacobi"
      " -fieldsplit_0_ksp_type preonly -fieldsplit_1_ksp_type richardson -fieldsplit_1_ksp_max_it 2");
}

TEST(RetriedRefusal, SoItIsWhereTheOuterSolveCopies) {
  sweep("bjacobi -ksp_type fbcgsr -pc_bjacobi_local_blocks 2 -sub_pc_type gpujacobi");
  sweep("asm -ksp_type fbcgsr -sub_ksp_type richardson -sub_ksp_max_it 2 -sub_pc_type gpujacobi");
}

TEST(RetriedRefusal, SoItIsWhereAFailureIsAnError) {
  if (PetscDefined(USE_DEBUG)) GTEST_SKIP() << "PETSc itself then raises an error on the rank that has NaN";
  sweep("asm -sub_pc_type gpujacobi -ksp_error_if_not_converged -ksp_gmres_restart 5");
}

// These have no hook of ours, and PETSc tells all ranks of a failed PC.
TEST(RefusedMemory, InsideOtherTypesNoRankIsLeftWaiting) {
  const Problem problem;
  Outcome outcome;
  const auto work = [&](const Solve &solve) {
    outcome = {};
    outcome = solve.solve(problem.b);
  };
  const auto judge = [&](const Solve &, const Attempt &attempt) {
    EXPECT_TRUE(attempt.met_refusal ? on_all_ranks(!attempt.error.empty()) || outcome.reason < 0
                                    : problem.is_solved_by(outcome));
  };
  for (const std::string outer : {"gasm -sub_pc_type gpujacobi", "redundant -redundant_pc_type gpujacobi",
                                  "bjacobi -sub_pc_type gpujacobi -gpupc_nested false"}) {
    for_each_allocation(problem.matrix, outer, Refusal::from_then_on, work, judge);
  }
}

// Whether a solver gets by with what other programs leave of the device.
bool solves_within(std::size_t bytes, const Matrix &matrix, const std::string &options) {
  spy::disguise.left_on_device = is_last_owner() ? spy::live_bytes() + bytes : 0;
  const std::string error = error_of([&] { checked_iterations(Solve(matrix, options)); });
  spy::disguise.left_on_device = 0;
  return error.empty();
}

TEST(RefusedMemory, WhereGpuisaiHasRoomSoHaveTheTypesThatWantMore) {
  Entries a = grid_entries(40);
  a.block_size = 2;
  const Matrix matrix = spread(a, MATAIJ);
  const std::string method = " -ksp_type bcgs" + right_side;
  open_device();
  for (const bool late : {false, true}) {
    spy::disguise.refuses_at_first_use = late;
    std::size_t least = 50000;
    while (!solves_within(least, matrix, "gpuisai" + method)) least += least / 20;
    for (const double factor : {1.25, 2.0, 3.0, 5.0}) {
      for (const std::string type : {"gpuamg", "gpucpr", "gpuams", "gpuisai"}) {
        EXPECT_TRUE(solves_within(static_cast<std::size_t>(factor * least), matrix, type + method))
            << type << " with " << factor << " times " << least << " bytes";
      }
    }
  }
  spy::disguise.refuses_at_first_use = false;
}

TEST(RefusedMemory, MultigridThatHadNoRoomForLevelsTakesNewValues) {
  open_device();
  for (const std::string &options : {deep_amg, deep_cpr, deep_ams}) {
    const Problem problem;
    const Solve solve(problem.matrix, options + right_side);
    if (is_last_owner()) spy::refuse_once(1);
    EXPECT_TRUE(problem.is_solved_by(solve.solve(problem.b))) << options;
    expect_in_view(solve, "no coarse levels, as the device has no room for them");
    check(MatShift(problem.matrix, 1));
    checked_iterations(solve);
  }
}

TEST(RefusedMemory, ThresholdFactorsTakeWhatIsLeft) {
  open_device();
  const Matrix matrix = spread(grid_entries(60));
  EXPECT_TRUE(solves_within(2000000 * sizeof(PetscScalar) / 8 / owners().size(), matrix,
                            "gpuilut -pc_gpuilut_fill 1000 -ksp_type bcgs" + right_side));
}

TEST(RefusedMemory, WithoutRoomForTheOperatorTheSolveCopies) {
  const Problem problem;
  const Solve solve(problem.matrix, "gpuilu" + right_side);
  check(PCSetUp(solve.pc));
  if (is_last_owner()) spy::refuse_once(1);
  EXPECT_TRUE(problem.is_solved_by(solve.solve(problem.b)));
  expect_in_view(solve, "copying vectors, because the device has no room for the operator");
}

TEST(RefusedMemory, WithoutRoomForTheBasisTheSolveStartsAgainAndCopies) {
  const Problem problem;
  const Solve solve(problem.matrix, "gpujacobi -ksp_max_it 1 -ksp_initial_guess_nonzero" + right_side);
  solve.solve(problem.b);
  check(KSPSetTolerances(solve.ksp, 1e-10, 0, 1e5, 100));
  if (is_last_owner()) spy::refuse_once(3);
  EXPECT_TRUE(problem.is_solved_by(solve.solve(problem.b)));
  expect_in_view(solve, "copying vectors, because the device has no room for them");
}

TEST(LostContext, IsAnErrorAfterWhichOldAndNewSolversWork) {
  const Disguised fresh({});
  const Problem problem;
  const auto lose_context = [](KSP, PetscInt iteration, PetscReal, void *) {
    if (iteration == 2 && is_last_owner()) spy::lose_contexts();
    return PetscErrorCode{};
  };
  for (const std::string options : {"gpuilu", "bjacobi -sub_pc_type gpuilu"}) {
    const Solve idle(problem.matrix, "gpujacobi" + right_side), solve(problem.matrix, options + right_side);
    idle.solve(problem.b);
    const Vector b = to_vector(problem.matrix, problem.b), x = to_vector(problem.matrix, problem.b);
    check(KSPMonitorSet(solve.ksp, lose_context, nullptr, nullptr));
    EXPECT_THAT(error_of([&] { solve.solve(b, x); }), HasSubstr("OpenCL error")) << options;
    check(KSPMonitorCancel(solve.ksp));
    EXPECT_EQ(values_of(b), problem.b);
    EXPECT_EQ(error_of([&] { values_of(x); }), "");
    EXPECT_TRUE(problem.is_solved_by(Solve(problem.matrix, options + right_side).solve(b, x))) << options;
    EXPECT_TRUE(problem.is_solved_by(solve.solve(b, x))) << options;
    EXPECT_TRUE(problem.is_solved_by(idle.solve(b, x))) << options;
  }
}

}  // namespace
