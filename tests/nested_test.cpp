// Our types inside PETSc's, on any number of ranks. No test may stop early on one rank, so none uses ASSERT.
#include <petsc/private/pcimpl.h>
#include <petscdmda.h>

#include <regex>

#include "support.hpp"

namespace {

// Three coupled fields on a grid, not symmetric.
Entries three_fields() {
  const Entries grid = grid_entries(12);
  Entries a{3 * grid.size, 3, {}};
  Random random(1);
  for (const auto &[place, value] : grid.at) {
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) {
        a.at[{3 * place.first + i, 3 * place.second + j}] = value * (i == j ? 1 : 0.2) + 0.03 * random.scalar();
      }
    }
  }
  return a;
}

// "@" stands for the type. PETSc's ilu works on several ranks through bjacobi, which gpuilu does by itself.
std::string with_type(const std::string &options, const std::string &type) {
  const std::string by_blocks = type == "ilu" && PetscGlobalSize > 1 ? "bjacobi" : type;
  return std::regex_replace(std::regex_replace(options, std::regex("sub_pc_type @"), "sub_pc_type " + type),
                            std::regex("@"), by_blocks);
}

using MakeSolve = std::function<Solve(const std::string &options)>;

// Solves, changes the matrix and solves again, and then does the same with ilu inside.
void expect_resident_and_like_ilu(const Entries &a, const MakeSolve &make, const std::string &options, Solver solver,
                                  const std::function<void(Mat)> &double_it) {
  SCOPED_TRACE(options);
  const Values b = Random(2).values(a.size);
  const Entries applied = solver == KSPSolve ? a : a.transposed();
  const bool has_levels = options.find("mg") != std::string::npos;
  const auto twice = [&](const Solve &solve) {
    const Counted first = count(solve, b, solver);
    double_it(solve.matrix);
    const Counted second = count(solve, b, solver);
    return std::array{first, second, count(solve, b, solver)};
  };
  const std::string all_options = options + " -ksp_rtol 1e-9 -ksp_pc_side right";
  const auto expected = twice(make(with_type(all_options, "ilu")));
  const Solve solve = make(with_type(all_options, "gpuilu"));
  const auto got = twice(solve);
  for (std::size_t k = 0; k < got.size(); ++k) {
    EXPECT_EQ(got[k].iterations, expected[k].iterations);
    EXPECT_LT(relative_error(got[k].x, expected[k].x), 1e-9);
  }
  EXPECT_LT(relative_error(applied.times(got[0].x), b), 1e-7);
  if (has_levels) {
    EXPECT_LE(got[2].crossings, 2 + 2 * (got[2].iterations + 1)) << "b, x, and the coarsest vector both ways";
  } else {
    EXPECT_LE(got[0].crossings, 5) << "b, x, and a hidden vector's first use";
    EXPECT_EQ(got[2].crossings, 2) << "b and x";
  }
  expect_in_view(solve,
                 has_levels ? "resident on the device, except on the coarsest level\n" : "resident on the device\n");
}

void expect_resident_and_like_ilu(const std::string &options, Solver solver = KSPSolve, MatType type = MATAIJ) {
  const Entries a = three_fields();
  const MakeSolve make = [&](const std::string &all) { return Solve(spread(a, type), all); };
  expect_resident_and_like_ilu(a, make, options, solver, [](Mat matrix) { check(MatScale(matrix, 2)); });
}

const std::string fieldsplit = "fieldsplit -fieldsplit_pc_type @ -pc_fieldsplit_type ";
const std::string composite = "composite -pc_composite_pcs @,@ -pc_composite_type ";

// Debian's PETSc with 64-bit indices fails in its default partitioner, and a debug build wants as many on each rank.
const std::string several_for_asm =
    std::string("asm -mat_partitioning_type average -pc_asm_blocks ") + (PetscDefined(USE_DEBUG) ? "6" : "7");

// On 2 or 3 ranks, their numbers of blocks differ.
TEST(Nested, InsideSeveralBlocksOnARank) {
  for (const Solver solver : {KSPSolve, KSPSolveTranspose}) {
    for (const std::string &outer :
         {std::string("bjacobi -pc_bjacobi_blocks 7"), several_for_asm, several_for_asm + " -pc_asm_type basic"}) {
      expect_resident_and_like_ilu(outer + " -sub_pc_type @", solver);
    }
  }
  expect_resident_and_like_ilu("bjacobi -pc_bjacobi_blocks 4 -sub_pc_type @", KSPSolve, MATBAIJ);
}

TEST(Nested, ABlockThatSpansRanksCopies) {
  if (PetscGlobalSize == 1) GTEST_SKIP() << "it needs several ranks";
  const Entries a = three_fields();
  const Values solution = Random(2).values(a.size);
  const Solve solve(spread(a, MATAIJ), "bjacobi -pc_bjacobi_blocks 1 -sub_pc_type gpuisai -ksp_type fgmres");
  EXPECT_LT(relative_error(count(solve, a.times(solution), KSPSolve).x, solution), 1e-7);
  expect_in_view(solve, "a block of bjacobi spans ranks");
}

TEST(Nested, InsideBjacobiAndAsm) {
  for (const Solver solver : {KSPSolve, KSPSolveTranspose}) {
    for (const std::string outer :
         {"bjacobi", "asm", "asm -pc_asm_overlap 0", "asm -pc_asm_overlap 2 -pc_asm_type basic",
          "asm -pc_asm_type interpolate", "asm -pc_asm_type none"}) {
      expect_resident_and_like_ilu(outer + " -sub_pc_type @", solver);
    }
  }
  expect_resident_and_like_ilu("bjacobi -sub_pc_type @", KSPSolve, MATBAIJ);
  expect_resident_and_like_ilu("asm -sub_pc_type @", KSPSolve, MATBAIJ);
  expect_resident_and_like_ilu("bjacobi -sub_pc_type @ -ksp_type fgmres -sub_ksp_type gmres -sub_ksp_max_it 3");
}

TEST(Nested, InsideFieldsplitAndComposite) {
  for (const std::string combination : {"additive", "multiplicative", "symmetric_multiplicative"}) {
    for (const Solver solver : {KSPSolve, KSPSolveTranspose}) {
      expect_resident_and_like_ilu(fieldsplit + combination, solver);
      expect_resident_and_like_ilu(composite + combination, solver);
    }
  }
  expect_resident_and_like_ilu(fieldsplit +
                               "multiplicative -pc_fieldsplit_0_fields 2 -pc_fieldsplit_1_fields 0,1"
                               " -fieldsplit_0_pc_type @ -fieldsplit_1_pc_type @");
  expect_resident_and_like_ilu(fieldsplit +
                               "additive -ksp_type fgmres -fieldsplit_ksp_type bcgs -fieldsplit_ksp_max_it 2");
}

TEST(Nested, TwoDeep) {
  expect_resident_and_like_ilu("ksp -ksp_type fgmres -ksp_ksp_max_it 3 -ksp_pc_type asm -ksp_sub_pc_type @");
  expect_resident_and_like_ilu("fieldsplit -fieldsplit_pc_type asm -fieldsplit_sub_pc_type @");
  expect_resident_and_like_ilu("composite -pc_composite_pcs bjacobi,asm -sub_0_sub_pc_type @ -sub_1_sub_pc_type @");
  expect_resident_and_like_ilu("gamg -mg_levels_pc_type bjacobi -mg_levels_sub_pc_type @");
}

TEST(Nested, InsideGamg) {
  expect_resident_and_like_ilu("gamg -mg_levels_pc_type @");
  expect_resident_and_like_ilu("gamg -mg_levels_pc_type @ -mg_levels_ksp_type richardson", KSPSolveTranspose);
  expect_resident_and_like_ilu("gamg -mg_levels_pc_type @ -pc_mg_type kaskade");
  expect_resident_and_like_ilu(
      "gamg -mg_levels_pc_type @ -mg_levels_ksp_type richardson -pc_mg_distinct_smoothup"
      " -mg_levels_up_pc_type @ -mg_levels_up_ksp_type richardson");
}

TEST(Nested, InsideHmg) {
  expect_resident_and_like_ilu("hmg -hmg_inner_pc_type gamg -mg_levels_ksp_type richardson -mg_levels_pc_type @");
}

// With several fields, the interpolation is a MAIJ matrix.
TEST(Nested, InsideMgOnAGrid) {
  constexpr int points = 129;
  for (const int fields : {1, 2}) {
    Entries a{points * fields, fields, {}};
    for (int i = 0; i < a.size; ++i) {
      a.at[{i, i}] = 2.01;
      if (i >= fields) a.at[{i, i - fields}] = a.at[{i - fields, i}] = -1;
      if (i + fields + 1 < a.size) a.at[{i, i + fields + 1}] = 0.001;
    }
    const MakeSolve make = [&](const std::string &options) {
      const bench::Handle<DM, DMDestroy> grid;
      check(DMDACreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, points, fields, 1, nullptr, grid.out()));
      check(DMSetUp(grid));
      PetscInt own_points = 0;
      check(DMDAGetCorners(grid, nullptr, nullptr, nullptr, &own_points, nullptr, nullptr));
      Solve solve(a.matrix(MATAIJ, PETSC_COMM_WORLD, own_points * fields), options);
      check(PCSetDM(solve.pc, grid));
      return solve;
    };
    expect_resident_and_like_ilu(
        a, make, "mg -pc_mg_levels 3 -pc_mg_galerkin -mg_levels_ksp_type richardson -mg_levels_pc_type @", KSPSolve,
        [](Mat matrix) { check(MatScale(matrix, 2)); });
  }
}

// Of the first field and the two others, without the upper right block.
Matrix triangular_nest(const Entries &a) {
  const Matrix whole = spread(a, MATAIJ);
  PetscInt first = 0, end = 0;
  check(MatGetOwnershipRange(whole, &first, &end));
  std::array<IS, 2> fields{};
  std::array<Mat, 4> blocks{};
  check(ISCreateStride(PETSC_COMM_WORLD, (end - first) / 3, first, 3, &fields[0]));
  check(ISComplement(fields[0], first, end, &fields[1]));
  for (const int k : {0, 2, 3})
    check(MatCreateSubMatrix(whole, fields[k / 2], fields[k % 2], MAT_INITIAL_MATRIX, &blocks[k]));
  Matrix nest;
  check(MatCreateNest(PETSC_COMM_WORLD, 2, fields.data(), 2, fields.data(), blocks.data(), nest.out()));
  for (Mat &block : blocks) check(MatDestroy(&block));
  for (IS &field : fields) check(ISDestroy(&field));
  return nest;
}

TEST(Nested, InsideFieldsplitOfAMatNest) {
  Entries a = three_fields();
  for (auto &[place, value] : a.at) {
    if (place.first % 3 == 0 && place.second % 3 != 0) value = 0;  // the block that the nest lacks
  }
  const MakeSolve make = [&](const std::string &options) { return Solve(triangular_nest(a), options); };
  const auto double_one_block = [](Mat nest) {
    Mat block = nullptr;
    check(MatNestGetSubMat(nest, 1, 1, &block));
    check(MatScale(block, 2));
  };
  const std::string inner = " -fieldsplit_0_pc_type @ -fieldsplit_1_pc_type @";
  for (const std::string combination : {"additive", "multiplicative"}) {
    for (const Solver solver : {KSPSolve, KSPSolveTranspose}) {
      expect_resident_and_like_ilu(a, make, "fieldsplit -pc_fieldsplit_type " + combination + inner, solver,
                                   double_one_block);
    }
  }
}

TEST(Nested, EveryTypeOfOursIsResidentInside) {
  const Entries a = three_fields();
  for (const std::string type : {"gpuisai", "gpuamg", "gpucpr", "gpujacobi"}) {
    const Solve solve(spread(a, MATAIJ), "bjacobi -ksp_type bcgs -ksp_pc_side right -sub_pc_type " + type);
    checked_iterations(solve);
    EXPECT_EQ(count(solve, Values(a.size, 1)).crossings, 2) << type;
  }
}

TEST(Nested, WhatStillCopiesSaysWhy) {
  const Entries a = three_fields();
  const std::string two_fields =
      "fieldsplit -pc_fieldsplit_0_fields 0 -pc_fieldsplit_1_fields 1,2 -fieldsplit_0_pc_type gpuilu";
  for (const auto &[options, reason] : std::vector<std::pair<std::string, std::string>>{
           {several_for_asm + " -pc_asm_local_type multiplicative -sub_pc_type gpuilu",
            "because asm's local type is multiplicative"},
           {"gamg -mg_levels_pc_type gpuilu -ksp_type fbcgsr", "because the KSP's type is fbcgsr"},
           {"bjacobi -sub_pc_type gpuilu -sub_pc_gpuilu_resident false", "because -pc_gpuilu_resident is false"},
           {"bjacobi -sub_pc_type gpuilu -sub_ksp_type bicg -sub_ksp_rtol 1e-12", "because the KSP's type is bicg"},
           {two_fields + " -pc_fieldsplit_type schur -fieldsplit_ksp_rtol 1e-10 -pc_fieldsplit_schur_precondition full "
                         "-fieldsplit_1_pc_type jacobi",
            "because the Schur complement is formed in full"},
           {two_fields + " -fieldsplit_1_pc_type sor",
            "for the solver with the prefix 'fieldsplit_1_', because its PC is sor"},
           {"bjacobi -sub_pc_type gpuilu -gpupc_nested false", "-gpupc_nested is false"}}) {
    SCOPED_TRACE(options);
    const Solve solve(spread(a, MATAIJ), options + " -ksp_pc_side right");
    const int before = crossings();
    const PetscInt iterations = checked_iterations(solve);
    EXPECT_GE(crossings() - before, 2 * iterations);
    expect_in_view(solve, reason);
    EXPECT_THAT(solve.view(), Not(HasSubstr("resident on the device")));
  }
}

TEST(Nested, AReusedPcKeepsTheValuesThatItWasSetUpWith) {
  const Entries a = three_fields();
  const Values b = Random(2).values(a.size);
  for (const std::string &options :
       {fieldsplit + "additive", fieldsplit + "symmetric_multiplicative", std::string("asm -sub_pc_type @")}) {
    SCOPED_TRACE(options);
    const auto before_and_after = [&](const Solve &solve) {
      const Counted before = count(solve, b);
      check(MatScale(solve.matrix, 10));
      return std::pair{before, count(solve, b)};
    };
    const std::string reused = options + " -ksp_reuse_preconditioner -ksp_pc_side right";
    const Counted expected = before_and_after(Solve(spread(a, MATAIJ), with_type(reused, "ilu"))).second;
    const Solve solve(spread(a, MATAIJ), with_type(reused, "gpuilu"));
    const auto [before, after] = before_and_after(solve);
    EXPECT_LE(before.crossings, 5);
    EXPECT_EQ(after.iterations, expected.iterations);
    EXPECT_LT(relative_error(after.x, expected.x), 1e-9);
    expect_in_view(solve, "resident on the device\n");
  }
}

TEST(Nested, JacobiBesideOursIsOnTheDeviceToo) {
  const Solve solve(spread(three_fields(), MATAIJ), "composite -pc_composite_pcs jacobi,gpuilu -ksp_pc_side right");
  const int before = crossings();
  EXPECT_GT(checked_iterations(solve), 5);
  EXPECT_LE(crossings() - before, 4) << "b, x, the diagonal, and a hidden vector's first use";
  EXPECT_EQ(count(solve, Values(three_fields().size, 1)).crossings, 3) << "b, x and the diagonal";
}

TEST(Nested, ASolverWithoutOurTypesIsLeftAlone) {
  const Entries a = three_fields();
  const Values b = Random(1).values(a.size);
  for (const std::string options : {"bjacobi", "asm", "gamg", "fieldsplit -fieldsplit_pc_type gamg",
                                    "composite -pc_composite_pcs bjacobi,jacobi"}) {
    const Solve without_plugin(spread(a, MATAIJ), options + " -gpupc_nested false");
    const Counted expected = count(without_plugin, b);
    EXPECT_EQ(without_plugin.pc->ops->presolve, nullptr);
    spy::log = {};
    const Counted got = count(Solve(spread(a, MATAIJ), options), b);
    EXPECT_EQ(got.iterations, expected.iterations) << options;
    EXPECT_LT(relative_error(got.x, expected.x), 1e-13) << options << ": gamg's sums follow the order of messages";
    EXPECT_EQ(spy::log.calls, spy::Log().calls) << options;
  }
}

TEST(Nested, AReusedPcStaysAndTheOperatorIsNew) {
  const Entries a = three_fields();
  const Values b = Random(1).values(a.size);
  for (const std::string options : {"bjacobi -sub_pc_type @", "composite -pc_composite_pcs @,@"}) {
    const auto after_a_shift = [&](const std::string &type) {
      const Solve solve(spread(a, MATAIJ), with_type(options + " -ksp_reuse_preconditioner -ksp_max_it 4", type));
      solve.solve(b);
      check(MatShift(solve.matrix, 1));
      return solve.solve(b).x;
    };
    EXPECT_LT(relative_error(after_a_shift("gpuilu"), after_a_shift("ilu")), 1e-10) << options;
  }
}

TEST(Nested, AnInnerSolveThatWasPreparedAndNeverRanDoesNoHarm) {
  const Solve solve(spread(three_fields(), MATAIJ), "bjacobi -sub_pc_type gpuilu -ksp_pc_side right");
  const PetscInt iterations = checked_iterations(solve);
  KSP block = solve.first_block();
  check(PCPreSolve(pc_of(block), block));
  check(PCPostSolve(pc_of(block), block));
  EXPECT_EQ(checked_iterations(solve), iterations);
}

TEST(Nested, KnollsGuessLeavesTheSolveResident) {
  const Entries a = three_fields();
  const Solve solve(spread(a, MATAIJ), "bjacobi -sub_pc_type gpuilu -ksp_knoll -ksp_type bcgs -ksp_pc_side right");
  EXPECT_GT(checked_iterations(solve), 4);
  EXPECT_LE(count(solve, Values(a.size, 1)).crossings, 6);
}

TEST(Nested, AResetFreesTheDeviceAndTheNextSolveIsResident) {
  const Entries a = three_fields();
  for (const std::string options : {"asm -sub_pc_type gpuilu", "bjacobi -sub_pc_type gpuilu"}) {
    const std::size_t bytes = spy::live_bytes();
    const Solve solve(spread(a, MATAIJ), options + " -ksp_pc_side right");
    for (int round = 0; round < 2; ++round) {
      check(KSPSetOperators(solve.ksp, solve.matrix, solve.matrix));
      EXPECT_LE(count(solve, Values(a.size, 1)).crossings, 3) << options << ": b, x, and a hidden vector's first use";
      check(KSPReset(solve.ksp));
      EXPECT_EQ(spy::live_bytes(), bytes) << options;
    }
  }
}

TEST(Nested, AnErrorInAnInnerSolveLeavesAllUsable) {
  const Entries a = three_fields();
  const Solve solve(spread(a, MATAIJ), "asm -sub_pc_type gpuilu -ksp_pc_side right");
  const PetscInt iterations = checked_iterations(solve);
  KSP *blocks = nullptr;
  check(PCASMGetSubKSP(solve.pc, nullptr, nullptr, &blocks));
  check(KSPMonitorSet(
      blocks[0], [](KSP, PetscInt, PetscReal, void *) -> PetscErrorCode { return PETSC_ERR_USER; }, nullptr, nullptr));
  const Vector b = to_vector(solve.matrix, Values(a.size, 1)), x = to_vector(solve.matrix, Values(a.size));
  for (int round = 0; round < 3; ++round) EXPECT_EQ(KSPSolve(solve.ksp, b, x), PETSC_ERR_USER);
  check(VecScale(b, 2));  // no lock is left
  check(KSPMonitorCancel(blocks[0]));
  EXPECT_EQ(checked_iterations(solve), iterations);
}

}  // namespace
