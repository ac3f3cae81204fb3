// The coarse matrices against PETSc's own products.
#include "core/reference.hpp"
#include "petsc_system.hpp"
#include "precond/amg/smoothed_aggregation.hpp"
#include "precond/jacobi.hpp"

namespace gpupc::reference {
namespace {

using bench::check;

constexpr Field field = sizeof(PetscScalar) == sizeof(PetscReal) ? Field::real : Field::complex;

bench::Matrix to_petsc(const Matrix &matrix) {
  bench::Matrix result;
  const Shape shape = matrix.shape();
  check(MatCreateSeqAIJ(PETSC_COMM_SELF, shape.rows, shape.columns, shape.columns, nullptr, result.out()));
  for (const auto &[place, value] : entries_of(matrix).at) {
#if defined(PETSC_USE_COMPLEX)
    check(MatSetValue(result, place.first, place.second, value, INSERT_VALUES));
#else
    check(MatSetValue(result, place.first, place.second, value.real(), INSERT_VALUES));
#endif
  }
  check(MatAssemblyBegin(result, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(result, MAT_FINAL_ASSEMBLY));
  return result;
}

double distance(Mat found, Mat expected) {
  PetscReal size = 0, difference = 0;
  check(MatNorm(expected, NORM_FROBENIUS, &size));
  check(MatAXPY(found, -1, expected, DIFFERENT_NONZERO_PATTERN));
  check(MatNorm(found, NORM_FROBENIUS, &difference));
  return difference / size;
}

// Random blocks on a grid, with mostly negative entries beside the diagonal.
Entries grid_matrix(Random &random, int side, int block_size, Symmetry symmetry) {
  Entries a =
      random_matrix(random, grid_places(side), {side * side, side * side}, BlockShape::square(block_size), field)
          .entries;
  for (auto &[place, value] : a.at) {
    const auto [i, j] = place;
    value += i == j ? 8.0 * block_size : -1.0;
    if (symmetry != Symmetry::general && i > j) value = a.at.at({j, i});
  }
  return a;
}

class Galerkin : public testing::Test {
 protected:
  // This program has its own copy of the core, whose device PetscFinalize does not close.
  void TearDown() override { Device::close_all(); }
};

TEST_F(Galerkin, CoarseMatricesEqualMatPtAPOrMatMatMatMultForFirstAndNewValues) {
  constexpr int side = 14;
  Random random(1);
  for (const auto &[block_size, mode_count] : {std::pair{1, 0}, {1, 2}, {3, 0}, {3, 6}}) {
    for (const Symmetry symmetry : {Symmetry::upper_symmetric, Symmetry::general}) {
      SCOPED_TRACE(testing::Message() << "blocks of " << block_size << ", " << mode_count << " modes");
      Matrix a = to_matrix(grid_matrix(random, side, block_size, symmetry), field, block_size);
      const Vector modes =
          mode_count ? to_vector(random.values(field, a.shape().rows * mode_count), field, mode_count) : Vector();
      const auto coarsening = smoothed_aggregation({a, modes}, symmetry, {});
      for (int round = 0; round < 2; ++round) {
        Jacobi jacobi(device());
        ASSERT_FALSE(jacobi.set_up(a));
        const Transfer transfer = coarsening->transfer_for(a, {jacobi.inverse_diagonal(), 2});
        const LevelMatrix coarse = coarsening->coarse_matrix({a}, transfer, DeviceStatus(device()));
        const bench::Matrix fine = to_petsc(a), p = to_petsc(transfer.prolongator), expected;
        if (symmetry == Symmetry::general) {
          check(MatMatMatMult(to_petsc(transfer.restriction), fine, p, MAT_INITIAL_MATRIX, 2, expected.out()));
        } else {
          check(MatPtAP(fine, p, MAT_INITIAL_MATRIX, 2, expected.out()));
        }
        EXPECT_LT(distance(to_petsc(coarse.a.square), expected), 1e-14);
        a.values = to_matrix(grid_matrix(random, side, block_size, symmetry), field, block_size).values;
      }
    }
  }
}

}  // namespace
}  // namespace gpupc::reference
