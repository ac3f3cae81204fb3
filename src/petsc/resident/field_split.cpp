#include "petsc/resident/field_split.hpp"

#include <algorithm>
#include <numeric>

#include "petsc/collectives.hpp"
#include "petsc/resident/hidden_members.hpp"
#include "petsc/resident/schur_complement.hpp"

namespace gpupc {
namespace {

PCCompositeType type_of_split(PC pc) {
  PCCompositeType type = PC_COMPOSITE_ADDITIVE;
  check(PCFieldSplitGetType(pc, &type));
  return type;
}

IS rows_of_field(PC pc, std::size_t field) {
  IS indices = nullptr;
  check(PCFieldSplitGetISByIndex(pc, static_cast<PetscInt>(field), &indices));
  return indices;
}

std::vector<std::size_t> order_of_fields(std::size_t count, PCCompositeType type, Transpose transpose) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (type == PC_COMPOSITE_SYMMETRIC_MULTIPLICATIVE) {
    for (std::size_t field = count - 1; field > 0; --field) order.push_back(field - 1);
  } else if (type == PC_COMPOSITE_MULTIPLICATIVE && transpose == Transpose::yes) {
    std::reverse(order.begin(), order.end());
  }
  return order;
}

}  // namespace

std::vector<Solver> solvers_of_split(PC pc) {
  Mat complement = complement_of_split(pc);
  PetscInt count = 0;
  KSP *solvers = nullptr;
  check((complement ? PCFieldSplitSchurGetSubKSP : PCFieldSplitGetSubKSP)(pc, &count, &solvers));
  std::vector<Solver> parts = solvers_of(solvers, count);
  check(PetscFree(solvers));
  if (complement && solver_inside(complement) != parts[0].ksp) parts.push_back(solver_of(solver_inside(complement)));
  return parts;
}

std::vector<Mat> couplings_of_split(PC pc, Transpose transpose) {
  const FieldSplitMembers &split = *members_of_split(pc);
  if (split.type == PC_COMPOSITE_ADDITIVE) return {};
  if (split.type == PC_COMPOSITE_SCHUR) {
    if (split.factorization == PC_FIELDSPLIT_SCHUR_FACT_DIAG) return {};
    if (split.factorization == PC_FIELDSPLIT_SCHUR_FACT_FULL) return {split.upper_right, split.lower_left};
    return {split.factorization == PC_FIELDSPLIT_SCHUR_FACT_UPPER ? split.upper_right : split.lower_left};
  }
  if (transpose == Transpose::yes) return {amat_of(pc)};
  const int first = split.type == PC_COMPOSITE_MULTIPLICATIVE ? 1 : 0;
  return {split.couplings + first, split.couplings + split.fields};
}

std::optional<std::string> why_split_is_not_resident(PC pc, Transpose transpose) {
  if (type_of_split(pc) == PC_COMPOSITE_GKB) return "fieldsplit's type is gkb";
  const FieldSplitMembers *split = members_of_split(pc);
  if (!split) return "this release of PETSc has changed fieldsplit's private members";
  if (split->type != PC_COMPOSITE_SCHUR) return std::nullopt;
  if (split->approximation == PC_FIELDSPLIT_SCHUR_PRE_FULL) return "the Schur complement is formed in full";
  if (PETSC_VERSION_LT(3, 20, 0) && transpose == Transpose::yes) return "this PETSc transposes no Schur factorization";
  return std::nullopt;
}

Mat complement_of_split(PC pc) {
  Mat complement = nullptr;
  if (type_of(pc) == PCFIELDSPLIT && type_of_split(pc) == PC_COMPOSITE_SCHUR) {
    check(PCFieldSplitSchurGetS(pc, &complement));
  }
  return complement;
}

void FieldSplit::update(PC pc, const SharedDevice &device) {
  PetscLayout whole = layouts_of(pmat_of(pc)).rows;
  if (!on_any_rank(whole->comm, !has_parts_of(pc))) return;
  const std::vector<Solver> solvers = solvers_of_split(pc);
  fields_ = std::vector<Field>(members_of_split(pc)->fields);
  for (std::size_t k = 0; k < fields_.size(); ++k) {
    fields_[k].make_fit_for(solvers[k].ksp);
    fields_[k].rows = std::make_unique<Selection>(device, whole, rows_of_field(pc, k));
  }
  residual_.fit(whole);
  correction_.fit(layouts_of(pmat_of(solvers[0].pc)).rows);
}

bool FieldSplit::has_parts_of(PC pc) const {
  if (static_cast<std::size_t>(members_of_split(pc)->fields) != fields_.size()) return false;
  const std::vector<Solver> solvers = solvers_of_split(pc);
  PetscLayout whole = layouts_of(pmat_of(pc)).rows;
  for (std::size_t k = 0; k < fields_.size(); ++k) {
    const Field &field = fields_[k];
    if (!field.rows || !field.rows->serves(whole, rows_of_field(pc, k)) || !field.fit_for(solvers[k].ksp)) return false;
  }
  return true;
}

// y = M x, or its transpose times x.
class FieldSplit::Application {
 public:
  Application(FieldSplit &kept, PC pc, ResidentScope &scope, Vec x, Vec y, Transpose transpose)
      : kept_(kept), pc_(pc), scope_(scope), x_(x), y_(y), transpose_(transpose) {}

  void run() {
    for (const Field &field : fields_) field.attach_to(scope_);
    if (split_.type == PC_COMPOSITE_SCHUR) return factor_by_complement();
    correct_in_turn();
  }

 private:
  void take_rhs(const Field &field, Vec whole) const {
    scope_.map(whole, field.rhs, [&](const Vector &all, const Vector &own) { field.rows->restrict_to(all, own); });
  }

  // The field's part of x, less the coupling times what has been solved for.
  void take_residual(const Field &field, Mat coupling, Vec solved) const {
    multiply_by(coupling, solved, field.rhs, transpose_);
    check(VecScale(field.rhs, -1));
    scope_.read(field.rhs);
    scope_.map(x_, field.rhs, [&](const Vector &all, const Vector &own) { field.rows->add_restricted(all, own); });
  }

  void solve(const Field &field, KSP ksp) const { solve_part(pc_, ksp, field.rhs, field.solution, transpose_); }

  void add_solution(const Field &field) {
    const Vector so_far = std::exchange(has_begun_y_, true) ? scope_.read(y_) : Vector();
    scope_.map(field.solution, y_,
               [&](const Vector &own, const Vector &sum) { field.rows->prolong(so_far, own, sum); });
  }

  void take_multiplicative_residual(std::size_t k) const {
    if (transpose_ == Transpose::no) {
      const bool has_one_coupling = split_.type == PC_COMPOSITE_MULTIPLICATIVE && fields_.size() == 2;
      return take_residual(fields_[k], split_.couplings[k], has_one_coupling ? Vec{fields_[0].solution} : y_);
    }
    scope_.attach(kept_.residual_, Owner::solver);
    multiply_by(amat_of(pc_), y_, kept_.residual_, transpose_);
    check(VecAYPX(kept_.residual_, -1, x_));
    take_rhs(fields_[k], kept_.residual_);
  }

  void correct_in_turn() {
    for (const std::size_t k : order_of_fields(fields_.size(), split_.type, transpose_)) {
      if (has_begun_y_ && split_.type != PC_COMPOSITE_ADDITIVE) {
        take_multiplicative_residual(k);
      } else {
        take_rhs(fields_[k], x_);
      }
      solve(fields_[k], solvers_[k].ksp);
      add_solution(fields_[k]);
    }
  }

  // The transpose of a factorization has the other triangle.
  void factor_by_complement() {
    const Field &first = fields_[0], &second = fields_[1];
    KSP for_first = solvers_[0].ksp;
    const bool is_plain = transpose_ == Transpose::no, is_full = split_.factorization == PC_FIELDSPLIT_SCHUR_FACT_FULL;
    Mat above = is_plain ? split_.upper_right : split_.lower_left;
    Mat below = is_plain ? split_.lower_left : split_.upper_right;

    if (split_.factorization == PC_FIELDSPLIT_SCHUR_FACT_DIAG) {
      take_rhs(first, x_);
      solve(first, for_first);
      take_rhs(second, x_);
      solve(second, split_.complement_solver);
      check(VecScale(second.solution, split_.diagonal_scale));
    } else if (!is_full && (split_.factorization == PC_FIELDSPLIT_SCHUR_FACT_UPPER) == is_plain) {
      take_rhs(second, x_);
      solve(second, split_.complement_solver);
      take_residual(first, above, second.solution);
      solve(first, for_first);
    } else {
      take_rhs(first, x_);
      solve(first, is_full && !is_plain ? split_.upper_solver : for_first);
      take_residual(second, below, first.solution);
      solve(second, split_.complement_solver);
      if (is_full) substitute_back(above);
    }
    add_solution(first);
    add_solution(second);
  }

  void substitute_back(Mat above) const {
    const Field &first = fields_[0], &second = fields_[1];
    KSP for_first = solvers_[0].ksp;
    if (split_.upper_solver == for_first || transpose_ == Transpose::yes) {
      multiply_by(above, second.solution, first.solution, transpose_);
      check(VecAXPY(first.rhs, -1, first.solution));
      return solve(first, for_first);
    }
    solve(first, for_first);  // again, as PETSc does, which shows if the solver starts from its last solution
    multiply_by(above, second.solution, first.rhs, transpose_);
    scope_.attach(kept_.correction_, Owner::solver);
    solve_part(pc_, split_.upper_solver, first.rhs, kept_.correction_, transpose_);
    check(VecAXPY(first.solution, -1, kept_.correction_));
  }

  FieldSplit &kept_;
  PC pc_;
  ResidentScope &scope_;
  Vec x_, y_;
  Transpose transpose_;
  const std::vector<Field> &fields_ = kept_.fields_;
  const FieldSplitMembers &split_ = *members_of_split(pc_);
  std::vector<Solver> solvers_ = solvers_of_split(pc_);
  bool has_begun_y_ = false;
};

void FieldSplit::apply(PC pc, ResidentScope &scope, Vec x, Vec y, Transpose transpose) {
  Application(*this, pc, scope, x, y, transpose).run();
}

}  // namespace gpupc
