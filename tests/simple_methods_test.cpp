// Point-block Jacobi and DILU, against PETSc and their definitions.
#include "problems.hpp"
#include "support.hpp"

namespace {

TEST(Jacobi, EqualsPbjacobi) {
  for (const int block_size : {1, 2, 3, 7}) {
    const Entries a = indefinite_entries(block_size, 40, block_size);
    const Values x = Random(1).values(a.size);
    for (MatType type : {MATAIJ, MATBAIJ}) {
      const Solve ours(a.matrix(type), "gpujacobi");
      const Values expected = Solve(a.matrix(type), "pbjacobi").apply(x);
      EXPECT_LT(relative_error(ours.apply(x), expected), 1e-13) << type << block_size;
      EXPECT_LT(
          relative_error(ours.apply(x, PCApplyTranspose), Solve(a.transposed().matrix(type), "pbjacobi").apply(x)),
          1e-13);
      EXPECT_LT(relative_error(ours.apply(ours.apply(x, PCApplySymmetricLeft), PCApplySymmetricRight), expected),
                1e-13);
      const double rounded =
          relative_error(Solve(a.matrix(type), "gpujacobi -pc_gpujacobi_precision single").apply(x), expected);
      EXPECT_THAT(rounded, AllOf(testing::Gt(1e-10), testing::Lt(2e-7)));
    }
  }
}

TEST(Jacobi, SolvesResidentInTheIterationsOfPbjacobiAfterEachChange) {
  const Entries a = problem_entries("elasticity", 5);
  const Values b = Random(1).values(a.size);
  for (MatType type : {MATAIJ, MATBAIJ, MATSBAIJ}) {
    const Solve ours(a.matrix(type), "gpujacobi -ksp_type cg");
    for (const double shift : {0.0, 1.0}) {
      check(MatShift(ours.matrix, shift));
      // A new matrix each time, as pbjacobi in PETSc 3.22 keeps the old inverses of a shifted BAIJ one.
      const Solve petsc(a.matrix(), "pbjacobi -ksp_type cg");
      check(MatShift(petsc.matrix, shift));
      const Outcome outcome = ours.solve(b);
      EXPECT_NEAR(outcome.iterations, petsc.solve(b).iterations, 1) << type;
      EXPECT_LT(relative_error(entries_of(petsc.matrix).times(outcome.x), b), 1e-8) << type;
      EXPECT_EQ(ours.figure("resident"), 1);
    }
  }
}

TEST(Jacobi, TakesTinySizesAndScalesBeyondSinglePrecision) {
  for (const int rows : {0, 1, 63, 65}) {
    const Entries a = random_entries(1, rows, 3);
    const Values x = Random(1).values(a.size);
    EXPECT_LT(relative_error(Solve(a.matrix(), "gpujacobi").solve(a.times(x)).x, x), 1e-8) << rows;
  }
  const Entries a = random_entries(1, 10, 3), huge = a.scaled(Values(30, 1e60), Values(30, 1));
  const Solve solve(huge.matrix(), "gpujacobi -pc_gpujacobi_precision single");
  EXPECT_LT(relative_error(solve.apply(Values(30, 1e60)), Solve(a.matrix(), "pbjacobi").apply(Values(30, 1))), 1e-13);
  EXPECT_THAT(solve.view(), HasSubstr("stored in double precision"));
}

TEST(Jacobi, FailsCleanlyAndItsAdviceWorks) {
  const Entries saddle = dense_entries(2, {2, 1, 1, 0}), good = dense_entries(2, {2, 1, 1, 2});
  Entries missing = saddle;
  missing.at.erase({1, 1});
  const Values x{1, 2};
  for (const auto &[bad, message] : {std::pair{saddle, "set -pc_gpujacobi_matching"},
                                     {missing, "Zero pivot in row 1"},
                                     {dense_entries(2, {2, 1, NAN, 2}), "NaN or Inf in row 1"}}) {
    const Solve solve(bad.matrix(), "gpujacobi");
    EXPECT_EQ(solve.solve(x).reason, KSP_DIVERGED_PC_FAILED);
    EXPECT_THAT(solve.view(), HasSubstr(message));
    good.insert_into(solve.matrix);
    EXPECT_LT(relative_error(solve.solve(good.times(x)).x, x), 1e-9);
  }
  EXPECT_LT(relative_error(Solve(saddle.matrix(), "gpujacobi -pc_gpujacobi_matching").solve(saddle.times(x)).x, x),
            1e-9);
  EXPECT_THAT(error_of([] { check(PCSetUp(Solve(random_entries(1, 2, 17).matrix(MATAIJ), "gpujacobi").pc)); }),
              HasSubstr("The block size is 17, but the limit is 16"));
  EXPECT_THAT(error_of([&] { factors_of(Solve(good.matrix(), "gpujacobi")); }), HasSubstr("has no factors"));
}

enum class Blocks { on_diagonal, off_diagonal };

Entries only(Blocks which, const Entries &a, int block_size) {
  Entries kept{a.size, block_size, {}};
  for (const auto &[place, value] : a.at) {
    const bool on_diagonal = place.first / block_size == place.second / block_size;
    if (on_diagonal == (which == Blocks::on_diagonal)) kept.at[place] = value;
  }
  return kept;
}

// M = (D + L_A) D^-1 (D + U_A), with the D that gives M the diagonal of A.
TEST(Dilu, HasTheDiagonalOfTheMatrixAndKeepsItsTriangles) {
  for (const std::string type : {"gpuilu", "gpuicc", "gpuisai"}) {
    for (const int size : {1, 3}) {
      const Entries a = random_entries(1, 25, size, type == "gpuicc" ? Symmetry::hermitian : Symmetry::pattern, 5);
      for (const std::string &more :
           {std::string(), std::string(" -pc_factor_mat_ordering_type rcm"), own_option(type, "sweeps 60")}) {
        SCOPED_TRACE(type + more + ", block size " + std::to_string(size));
        const Triple f = factors_of(Solve(a.matrix(), type + own_option(type, "dilu") + more));
        const Entries m = f.lower * f.diagonal * f.upper;
        EXPECT_LT(relative_error(only(Blocks::on_diagonal, m, size), only(Blocks::on_diagonal, a, size)), 1e-14);
        Entries triangles = only(Blocks::off_diagonal, f.lower * f.diagonal, size);
        triangles.at.merge(only(Blocks::off_diagonal, f.diagonal * f.upper, size).at);
        EXPECT_LT(relative_error(triangles, only(Blocks::off_diagonal, a, size)), 1e-14);
        EXPECT_GT(relative_error(f.lower, factors_of(Solve(a.matrix(), type + more)).lower), 1e-3)
            << "ILU(0) is another";
      }
    }
  }
}

TEST(Dilu, IsAppliedAsItsFactorsSay) {
  const Entries a = random_entries(1, 25, 3, Symmetry::pattern, 5);
  const Values x = Random(1).values(a.size);
  const Solve solve(a.matrix(), "gpuilu -pc_gpuilu_dilu");
  const Triple f = factors_of(solve);
  EXPECT_LT(relative_error((f.lower * f.diagonal * f.upper).times(solve.apply(x)), x), 1e-13);
  EXPECT_THAT(solve.view(), HasSubstr("factors: DILU"));
}

TEST(Dilu, EqualsPciluOnASevenPointStencil) {
  const Matrix matrix = bench::to_petsc(bench::make_problem("convection", 9));
  const Values x = Random(1).values(9 * 9 * 9);
  EXPECT_LT(relative_error(Solve(matrix, "gpuilu -pc_gpuilu_dilu").apply(x), Solve(matrix, "ilu").apply(x)), 1e-13);
}

TEST(Dilu, IsSetByItsFunctionTooAndRefusesFill) {
  const Entries a = random_entries(1, 25, 1, Symmetry::pattern, 5);
  const Values x = Random(1).values(a.size);
  const Solve solve(a.matrix(), "gpuilu");
  solve.apply(x);
  PetscBool dilu = PETSC_FALSE;
  check(PCGPUSetDILU(solve.pc, PETSC_TRUE));
  check(PCGPUGetDILU(solve.pc, &dilu));
  EXPECT_EQ(dilu, PETSC_TRUE);
  EXPECT_EQ(solve.apply(x), Solve(a.matrix(), "gpuilu -pc_gpuilu_dilu").apply(x));
  check(PCFactorSetLevels(solve.pc, 1));
  EXPECT_THAT(error_of([&] { check(PCSetUp(solve.pc)); }), HasSubstr("its level of fill must be 0"));
}

}  // namespace
