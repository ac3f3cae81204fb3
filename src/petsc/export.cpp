// The factors and their inverses as PETSc matrices.
#include "gpupc.h"
#include "petsc/pc.hpp"

namespace gpupc {
namespace {

enum class Shape { lower, diagonal, upper };

// `values` are the blocks of the diagonal, or of `pattern`, to which the identity is added.
void create_matrix(const Analysis &analysis, Shape shape, const TrianglePattern &pattern, const Buffer &values,
                   Mat *result) {
  if (!result) return;
  const PetscInt size = analysis.variant.block_size, rows = analysis.rows();
  const Indices &order = analysis.levels.order;
  const auto blocks = analysis.device.download<PetscScalar>(values, values.bytes() / sizeof(PetscScalar));
  std::vector<PetscInt> lengths(rows, 1);
  for (int p = 0; shape != Shape::diagonal && p < rows; ++p) {
    lengths[order[p]] += (shape == Shape::lower ? pattern.rows : pattern.columns)->outline().length(p);
  }
  Owned<Mat, MatDestroy> matrix;
  check(MatCreate(PETSC_COMM_SELF, matrix.out()));
  check(MatSetSizes(matrix, rows * size, rows * size, rows * size, rows * size));
  check(MatSetType(matrix, MATSEQAIJ));
  check(MatXAIJSetPreallocation(matrix, size, lengths.data(), nullptr, nullptr, nullptr));
  // The blocks of an upper triangle are stored transposed, so they are read by rows.
  check(MatSetOption(matrix, MAT_ROW_ORIENTED, shape == Shape::upper ? PETSC_TRUE : PETSC_FALSE));
  const auto set_block = [&](PetscInt i, PetscInt j, std::size_t at) {
    check(MatSetValuesBlocked(matrix, 1, &i, 1, &j, &blocks[at * size * size], INSERT_VALUES));
  };
  for (int p = 0; p < rows; ++p) {
    if (shape == Shape::diagonal) {
      set_block(order[p], order[p], p);
      continue;
    }
    for (PetscInt i = order[p] * size; i < (order[p] + 1) * size; ++i)
      check(MatSetValue(matrix, i, i, 1, INSERT_VALUES));
    const PatternView triangle = pattern.view();
    for (int at = triangle.start[p]; at < triangle.start[p + 1]; ++at) {
      const int i = order[p], j = order[triangle.column[at]];
      shape == Shape::lower ? set_block(i, j, at) : set_block(j, i, at);
    }
  }
  check(MatSetOption(matrix, MAT_ROW_ORIENTED, PETSC_TRUE));
  check(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  *result = matrix.release();
}

void create_matrices(PC pc, bool inverses, Mat *lower, Mat *diagonal, Mat *upper) {
  const Context *context = find_context(pc);
  if (!context) raise(PETSC_ERR_ARG_WRONG, text("A PC of type ", type_of(pc), " has no factors on a device"));
  if (!context->setup || !pc->setupcalled) raise(PETSC_ERR_ARG_WRONGSTATE, "Call PCSetUp() first");
  if (!context->setup->failure.empty())
    raise(PETSC_ERR_ARG_WRONGSTATE, "The set-up failed: " + context->setup->failure);
  Preconditioner &preconditioner = *context->setup->preconditioner;
  const Factors &factors = preconditioner.factors();
  const Triangles triangles = inverses ? preconditioner.inverses() : factors.triangles;
  if (!triangles.lower.values) {
    raise(PETSC_ERR_ARG_WRONGSTATE, "Only gpuisai, and solve sweeps with tiles, have approximate inverses");
  }
  const Analysis &analysis = preconditioner.analysis();
  std::array<Owned<Mat, MatDestroy>, 3> made;
  create_matrix(analysis, Shape::lower, triangles.lower.pattern, triangles.lower.values,
                lower ? made[0].out() : nullptr);
  create_matrix(analysis, Shape::diagonal, {}, inverses ? factors.inverse_diagonal : factors.diagonal,
                diagonal ? made[1].out() : nullptr);
  create_matrix(analysis, Shape::upper, triangles.upper.pattern, triangles.upper.values,
                upper ? made[2].out() : nullptr);
  if (lower) *lower = made[0].release();
  if (diagonal) *diagonal = made[1].release();
  if (upper) *upper = made[2].release();
}

}  // namespace
}  // namespace gpupc

PetscErrorCode PCGPUCreateFactors(PC pc, Mat *lower, Mat *diagonal, Mat *upper) {
  return gpupc::guarded([&] { gpupc::create_matrices(pc, false, lower, diagonal, upper); });
}

PetscErrorCode PCGPUCreateInverses(PC pc, Mat *lower, Mat *diagonal, Mat *upper) {
  return gpupc::guarded([&] { gpupc::create_matrices(pc, true, lower, diagonal, upper); });
}
