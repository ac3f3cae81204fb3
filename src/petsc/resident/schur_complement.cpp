#include "petsc/resident/schur_complement.hpp"

#include "petsc/resident/device_mat.hpp"

namespace gpupc {
namespace {

struct OuterBlocks {
  explicit OuterBlocks(Mat complement) {
    check(MatSchurComplementGetSubMatrices(complement, nullptr, nullptr, &b, &c, &d));
  }

  Mat b = nullptr, c = nullptr, d = nullptr;  // the last may stay null
};

}  // namespace

bool is_schur_complement(Mat matrix) { return type_of(matrix) == MATSCHURCOMPLEMENT; }

KSP solver_inside(Mat complement) {
  KSP solver = nullptr;
  check(MatSchurComplementGetKSP(complement, &solver));
  return solver;
}

std::vector<Mat> factors_in_product(Mat matrix) {
  if (!is_schur_complement(matrix)) return {matrix};
  const auto [b, c, d] = OuterBlocks(matrix);
  return d ? std::vector{b, c, d} : std::vector{b, c};
}

std::optional<std::string> why_complement_is_not_resident(Mat complement, Transpose transpose) {
  if (!has_stock_products(complement, transpose)) return "the Schur complement has its own MatMult";
  for (Mat block : factors_in_product(complement)) {
    if (auto reason = why_not_resident(block, "the Schur complement's block", transpose)) return reason;
  }
  return std::nullopt;
}

void ComplementProduct::apply(Mat complement, ResidentScope &scope, Vec x, Vec y, Transpose transpose) const {
  const UsersCodeScope may_call_the_user(scope);
  const auto [b, c, d] = OuterBlocks(complement);
  const bool is_plain = transpose == Transpose::no;
  inner_.attach_to(scope);
  multiply_by(is_plain ? b : c, x, inner_.rhs, transpose);
  solve_part(nullptr, solver_inside(complement), inner_.rhs, inner_.solution, transpose);
  multiply_by(is_plain ? c : b, inner_.solution, y, transpose);
  check(VecScale(y, -1));
  if (d) check(is_plain ? MatMultAdd(d, x, y, y) : MatMultTransposeAdd(d, x, y, y));
}

}  // namespace gpupc
