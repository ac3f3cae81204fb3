// The factors and their inverses as PETSc matrices.
#include "gpupc.h"
#include "petsc/pc/context.hpp"
#include "precond/ilu/ilu.hpp"
#include "precond/ilu/policy.hpp"
#include "precond/matched.hpp"
#include "precond/multigrid_fallback.hpp"

namespace gpupc {
namespace {

using OwnedMat = Owned<Mat, MatDestroy>;

// Fills a sequential AIJ matrix with blocks that are numbered as the factors are.
class BlockWriter {
 public:
  // `off_diagonal` has the lengths of the rows beside their diagonal block, or is null.
  BlockWriter(const Factors &factors, const Pattern *off_diagonal, OwnedMat &matrix)
      : order_(factors.order->numbering->order()), block_size_(factors.block_size()), matrix_(matrix) {
    const PetscInt size = factors.rows() * block_size_;
    std::vector<PetscInt> lengths(factors.rows(), 1);
    for (int p = 0; off_diagonal && p < factors.rows(); ++p)
      lengths[order_[p]] += off_diagonal->row_offsets().length(p);
    check(MatCreate(PETSC_COMM_SELF, matrix_.out()));
    check(MatSetSizes(matrix_, size, size, size, size));
    check(MatSetType(matrix_, MATSEQAIJ));
    check(MatXAIJSetPreallocation(matrix_, block_size_, lengths.data(), nullptr, nullptr, nullptr));
  }

  // Block (p, q), or with a transpose its transpose at (q, p), is the one at `index` of `blocks`.
  void set_block(int p, int q, const std::vector<PetscScalar> &blocks, std::size_t index, Transpose transpose) const {
    const bool transposed = transpose == Transpose::yes;
    const PetscInt i = order_[transposed ? q : p], j = order_[transposed ? p : q];
    check(MatSetOption(matrix_, MAT_ROW_ORIENTED, transposed ? PETSC_TRUE : PETSC_FALSE));
    check(MatSetValuesBlocked(matrix_, 1, &i, 1, &j, &blocks[index * block_size_ * block_size_], INSERT_VALUES));
  }

  void set_identity_block(int p) const {
    for (PetscInt i = order_[p] * block_size_; i < (order_[p] + 1) * block_size_; ++i) {
      check(MatSetValue(matrix_, i, i, 1, INSERT_VALUES));
    }
  }

  void assemble() const {
    check(MatSetOption(matrix_, MAT_ROW_ORIENTED, PETSC_TRUE));
    check(MatAssemblyBegin(matrix_, MAT_FINAL_ASSEMBLY));
    check(MatAssemblyEnd(matrix_, MAT_FINAL_ASSEMBLY));
  }

 private:
  const Indices &order_;
  PetscInt block_size_;
  OwnedMat &matrix_;
};

void export_diagonal(const Factors &factors, const Scalars &diagonal, OwnedMat &result) {
  const auto blocks = factors.device().download<PetscScalar>(diagonal);
  const BlockWriter writer(factors, nullptr, result);
  for (int p = 0; p < factors.rows(); ++p) writer.set_block(p, p, blocks, p, Transpose::no);
  writer.assemble();
}

// The identity plus the triangle, or its transpose.
void export_triangle(const Factors &factors, const Matrix &triangle, Transpose transpose, OwnedMat &result) {
  const auto blocks = factors.device().download<PetscScalar>(triangle.values);
  const SharedPattern &by_rows = transpose == Transpose::yes ? triangle.pattern->transposed() : triangle.pattern;
  const BlockWriter writer(factors, by_rows.get(), result);
  const PatternView pattern = triangle.pattern->on_host();
  for (int p = 0; p < pattern.rows; ++p) {
    writer.set_identity_block(p);
    for (int at = pattern.start[p]; at < pattern.start[p + 1]; ++at) {
      writer.set_block(p, pattern.column[at], blocks, at, transpose);
    }
  }
  writer.assemble();
}

struct Results {
  Mat *lower, *diagonal, *upper;  // each may be null
};

enum class Exported { factors, inverses };

// The matrix with these entries, one in each row.
void create_monomial(const std::function<std::pair<int, double>(int)> &entry_of_row, int rows, OwnedMat &result) {
  check(MatCreateSeqAIJ(PETSC_COMM_SELF, rows, rows, 1, nullptr, result.out()));
  for (int row = 0; row < rows; ++row) {
    const auto [column, value] = entry_of_row(row);
    check(MatSetValue(result, row, column, value, INSERT_VALUES));
  }
  check(MatAssemblyBegin(result, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(result, MAT_FINAL_ASSEMBLY));
}

void replace_by_product(OwnedMat &replaced, Mat left, Mat right) {
  if (!replaced) return;
  OwnedMat product;
  check(MatMatMult(left, right, MAT_INITIAL_MATRIX, 1, product.out()));
  check(MatProductClear(product));
  replaced.share(product);
}

// The triangles are those of R A C Q. The lower one takes in R and the upper one C Q, so that they are those of A.
void take_in(const Matching &matching, Exported exported, OwnedMat &lower, OwnedMat &upper) {
  const auto rows = static_cast<int>(matching.column_of.size());
  OwnedMat of_rows, of_columns;
  if (exported == Exported::factors) {
    const Indices &column_of = matching.column_of;
    create_monomial([&](int i) { return std::pair{i, 1 / matching.row_scale[i]}; }, rows, of_rows);
    create_monomial(
        [&](int i) {
          return std::pair{column_of[i], 1 / matching.column_scale[column_of[i]]};
        },
        rows, of_columns);
    replace_by_product(lower, of_rows, lower);
    replace_by_product(upper, upper, of_columns);
  } else {
    const Indices row_of = inverse_permutation(matching.column_of);
    create_monomial([&](int i) { return std::pair{i, matching.row_scale[i]}; }, rows, of_rows);
    create_monomial([&](int j) { return std::pair{row_of[j], matching.column_scale[j]}; }, rows, of_columns);
    replace_by_product(lower, lower, of_rows);
    replace_by_product(upper, of_columns, upper);
  }
}

struct Factorization {
  Ilu *ilu = nullptr;
  std::optional<int> power;  // of gpuisai's inverses, also where it solves exactly
  const Rearrangement *rearrangement = nullptr;

  std::optional<Triangles> inverses() const {
    return power ? ilu->isai().invert(ilu->factors(), *power) : ilu->inverses();
  }
};

Factorization factorization_in(Preconditioner &outer) {
  if (const auto *fallback = dynamic_cast<MultigridFallback *>(&outer)) return factorization_in(fallback->one_level());
  if (const auto *matched = dynamic_cast<Matched *>(&outer)) return factorization_in(*matched->chosen());
  if (const auto *rearranged = dynamic_cast<Rearranged *>(&outer)) {
    const Factorization inner = factorization_in(rearranged->inner());
    return {inner.ilu, inner.power, &rearranged->rearrangement()};
  }
  const auto *isai = dynamic_cast<AutomaticIlu *>(&outer);
  if (isai) return {&isai->current()->ilu, isai->current()->inverses.solve.power};
  return {&dynamic_cast<Ilu &>(outer), std::nullopt};
}

void export_all(const Factorization &factorization, Exported exported, const Triangles &triangles, Results results) {
  const Factors &factors = factorization.ilu->factors();
  const Scalars &diagonal_blocks = exported == Exported::factors ? factors.diagonal : factors.inverse_diagonal;
  OwnedMat lower, diagonal, upper;
  if (results.lower) export_triangle(factors, triangles.lower, Transpose::no, lower);
  if (results.diagonal) export_diagonal(factors, diagonal_blocks, diagonal);
  if (results.upper) export_triangle(factors, triangles.upper_transposed(), Transpose::yes, upper);
  if (factorization.rearrangement) take_in(factorization.rearrangement->matching(), exported, lower, upper);
  if (results.lower) *results.lower = lower.release();
  if (results.diagonal) *results.diagonal = diagonal.release();
  if (results.upper) *results.upper = upper.release();
}

Factorization factorization_of(PC pc) {
  const Context *context = find_context(pc);
  if (!context || !parameters_in_force(pc).factorizer || context->method.has(Feature::coarse_levels)) {
    throw_petsc_error(PETSC_ERR_ARG_WRONG, concat("A PC of type ", type_of(pc), " has no factors on a device"));
  }
  if (!context->setup || !pc->setupcalled) throw_petsc_error(PETSC_ERR_ARG_WRONGSTATE, "Call PCSetUp() first");
  if (context->setup->failure)
    throw_petsc_error(PETSC_ERR_ARG_WRONGSTATE, "The set-up failed: " + *context->setup->failure);
  if (context->setup->group().size() > 1) {
    throw_petsc_error(PETSC_ERR_SUP, "One rank has the factors of its whole group. Set -gpupc_group_size 1");
  }
  return factorization_in(*context->setup->preconditioner);
}

}  // namespace
}  // namespace gpupc

using namespace gpupc;

PetscErrorCode PCGPUCreateFactors(PC pc, Mat *lower, Mat *diagonal, Mat *upper) {
  return guarded([&] {
    const Factorization factorization = factorization_of(pc);
    export_all(factorization, Exported::factors, factorization.ilu->factors().triangles, {lower, diagonal, upper});
  });
}

PetscErrorCode PCGPUCreateInverses(PC pc, Mat *lower, Mat *diagonal, Mat *upper) {
  return guarded([&] {
    const Factorization factorization = factorization_of(pc);
    const std::optional<Triangles> inverses = factorization.inverses();
    if (!inverses) {
      throw_petsc_error(PETSC_ERR_ARG_WRONGSTATE,
                        "Only gpuisai, and solve sweeps with tiles, have approximate inverses");
    }
    export_all(factorization, Exported::inverses, *inverses, {lower, diagonal, upper});
  });
}
