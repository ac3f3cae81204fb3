// PETSc may hand over a row's columns, and the ghosts, in any order. These run on any number of ranks, so none uses
// ASSERT.
#include <petsc/private/petscimpl.h>

#include <numeric>

#include "support.hpp"

namespace {

// Nine points on a grid, so that a row has several ghosts, with blocks of 2. It is symmetric and positive definite.
Entries nine_points() {
  constexpr int side = 12;
  Entries a{2 * side * side, 2, {}};
  for (int i = 0; i < a.size; ++i) {
    for (int j = 0; j < a.size; ++j) {
      const int along = std::abs(i / 2 % side - j / 2 % side), across = std::abs(i / 2 / side - j / 2 / side);
      if (along > 1 || across > 1) continue;
      const double of_nodes = along + across == 0 ? 8.5 : -1 + 0.01 * ((i / 2 + j / 2) % 7);
      a.at[{i, j}] = of_nodes * (i % 2 != j % 2 ? 0.5 : 2 + i % 2);
    }
  }
  return a;
}

enum class Order { nodes_reversed, nodes_shuffled, unknowns_swapped };

// The row that takes each place. Rows stay on their ranks.
std::vector<PetscInt> rows_in(Order order, Mat matrix) {
  const PetscInt *starts = nullptr;
  check(MatGetOwnershipRanges(matrix, &starts));
  std::vector<PetscInt> rows;
  Random random(1);
  for (int rank = 0; rank < PetscGlobalSize; ++rank) {
    std::vector<PetscInt> nodes((starts[rank + 1] - starts[rank]) / 2);
    std::iota(nodes.begin(), nodes.end(), starts[rank] / 2);
    if (order == Order::nodes_reversed) std::reverse(nodes.begin(), nodes.end());
    for (int k = 1; order == Order::nodes_shuffled && k < static_cast<int>(nodes.size()); ++k) {
      std::swap(nodes[k], nodes[random.below(k + 1)]);
    }
    const int first = order == Order::unknowns_swapped ? 1 : 0;
    for (const PetscInt node : nodes) rows.insert(rows.end(), {2 * node + first, 2 * node + 1 - first});
  }
  return rows;
}

Matrix submatrix(Mat matrix, const std::vector<PetscInt> &rows) {
  PetscInt first = 0, end = 0;
  check(MatGetOwnershipRange(matrix, &first, &end));
  const bench::Handle<IS, ISDestroy> own;
  check(ISCreateGeneral(PETSC_COMM_WORLD, end - first, &rows[first], PETSC_COPY_VALUES, own.out()));
  check(ISSetBlockSize(own, 2));
  Matrix result;
  check(MatCreateSubMatrix(matrix, own, own, MAT_INITIAL_MATRIX, result.out()));
  return result;
}

Entries renumbered(const Entries &a, const std::vector<PetscInt> &rows) {
  std::vector<int> place(a.size);
  for (int k = 0; k < a.size; ++k) place[rows[k]] = k;
  Entries result{a.size, a.block_size, {}};
  for (const auto &[where, value] : a.at) result.at[{place[where.first], place[where.second]}] = value;
  return result;
}

TEST(Orders, AReorderedSubmatrixEqualsOneThatIsAssembledSo) {
  if (PetscDefined(USE_DEBUG)) GTEST_SKIP() << "PETSc's own checks refuse such a submatrix";
  const Entries a = nine_points();
  const Values b = Random(1).values(a.size);
  const std::vector<std::pair<MatType, Order>> kinds{{MATAIJ, Order::nodes_reversed},
                                                     {MATAIJ, Order::nodes_shuffled},
                                                     {MATAIJ, Order::unknowns_swapped},
                                                     {MATBAIJ, Order::nodes_shuffled}};
  for (const auto &[type, order] : kinds) {
    const Matrix matrix = spread(a, type);
    const std::vector<PetscInt> rows = rows_in(order, matrix);
    const Matrix reordered = submatrix(matrix, rows), assembled = spread(renumbered(a, rows), type);
    for (const std::string options : {"gpuamg -pc_gpuamg_coarse_eq_limit 20", "gpucpr", "gpuisai", "gpuilu",
                                      "fieldsplit -fieldsplit_pc_type gpuamg"}) {
      if (type == std::string(MATBAIJ) && options[0] == 'f') continue;  // PETSc does not split blocks
      SCOPED_TRACE(testing::Message() << options << ", " << type << ", order " << static_cast<int>(order));
      const Solve solve(reordered, options + " -ksp_max_it 4"), expected(assembled, options + " -ksp_max_it 4");
      for (int round = 0; round < 2; ++round) {
        EXPECT_LT(relative_error(solve.solve(b).x, expected.solve(b).x), 1e-9);
        for (Mat each : {Mat{reordered}, Mat{assembled}}) check(MatShift(each, 1));
      }
    }
  }
}

TEST(Orders, AFieldMayHaveItsRowsInAnyOrder) {
  const Matrix matrix = spread(nine_points(), MATAIJ);
  PetscInt first = 0, end = 0;
  check(MatGetOwnershipRange(matrix, &first, &end));
  const std::vector<PetscInt> rows = rows_in(Order::nodes_shuffled, matrix);
  const auto iterations = [&](const std::string &options) {
    const Solve solve(matrix, "fieldsplit -ksp_pc_side right -pc_fieldsplit_type multiplicative " + options);
    for (const int field : {0, 1}) {
      std::vector<PetscInt> own;
      for (PetscInt k = first + field; k < end; k += 2) own.push_back(rows[k]);
      const bench::Handle<IS, ISDestroy> indices;
      check(ISCreateGeneral(PETSC_COMM_WORLD, (end - first) / 2, own.data(), PETSC_COPY_VALUES, indices.out()));
      check(PCFieldSplitSetIS(solve.pc, nullptr, indices));
    }
    return checked_iterations(solve);
  };
  if (error_of([&] { iterations(""); }).find("must be sorted") != std::string::npos)
    GTEST_SKIP() << "not in this PETSc";
  const std::string inner = " -fieldsplit_0_ksp_type cg -fieldsplit_0_ksp_max_it 3 -ksp_type fgmres";
  EXPECT_EQ(iterations("-fieldsplit_0_pc_type gpujacobi -fieldsplit_1_pc_type gpujacobi" + inner),
            iterations("-fieldsplit_0_pc_type jacobi -fieldsplit_1_pc_type jacobi" + inner));
  EXPECT_LT(iterations("-fieldsplit_0_pc_type gpuamg -fieldsplit_1_pc_type gpuamg"), 12);
}

TEST(Orders, AnUpperTriangleWithEntriesBelowItIsRefused) {
  std::vector<PetscInt> start{0, 1, 3}, column{0, 1, 0};
  Values values{4, 4, 1};
  const Matrix matrix;
  check(
      MatCreateSeqSBAIJWithArrays(PETSC_COMM_SELF, 1, 2, 2, start.data(), column.data(), values.data(), matrix.out()));
  EXPECT_THAT(error_of([&] { Solve(matrix, "gpujacobi").solve({1, 1}); }), HasSubstr("but row 1 does not"));
}

TEST(Orders, AProgramsOwnRowsNeedNotBeSorted) {
  const Entries a = random_entries(1, 50, 1);
  std::vector<PetscInt> start(a.size + 1), column;
  Values values;
  for (const auto &[place, value] : a.at) {
    column.push_back(place.second);
    values.push_back(value);
    start[place.first + 1] = static_cast<PetscInt>(column.size());
  }
  const Matrix matrix;
  check(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, a.size, a.size, start.data(), column.data(), values.data(),
                                  matrix.out()));
  for (int i = 0; i < a.size; ++i) {  // afterwards, since a debug build of PETSc checks the order
    std::reverse(column.begin() + start[i], column.begin() + start[i + 1]);
    std::reverse(values.begin() + start[i], values.begin() + start[i + 1]);
  }
  const Values x = Random(1).values(a.size);
  const Solve solve(matrix, "gpuilu");
  EXPECT_LT(relative_error(solve.apply(x), Solve(a.matrix(), "ilu").apply(x)), 1e-13);
  const int uploads = event_count("GPUPCMatToDev");
  for (int round = 0; round < 2; ++round) EXPECT_LT(relative_error(solve.solve(a.times(x)).x, x), 1e-8);
  EXPECT_EQ(event_count("GPUPCMatToDev"), uploads + 1) << "the checksums are of the arrays as they are";
}

}  // namespace
