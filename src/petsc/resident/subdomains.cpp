#include "petsc/resident/subdomains.hpp"

#include <numeric>

#include "petsc/collectives.hpp"
#include "petsc/locks.hpp"
#include "petsc/resident/work_vectors.hpp"

namespace gpupc {
namespace {

Mat pmat_of(PC pc) {
  Mat pmat = nullptr;
  check(PCGetOperators(pc, nullptr, &pmat));
  return pmat;
}

PCASMType asm_type_of(PC pc) {
  PCASMType type = PC_ASM_BASIC;
  if (type_of(pc) == PCASM) check(PCASMGetType(pc, &type));
  return type;
}

IS indices_of(PC pc, std::size_t part) {
  const auto indices = outer_type_of(pc)->indices;
  return indices ? indices(pc, part) : nullptr;
}

// Whether the restriction, and the prolongation, include the overlap.
std::pair<Reach, Reach> reaches_of(PC pc, Transpose transpose) {
  const PCASMType type = asm_type_of(pc);
  const Reach restriction = type == PC_ASM_BASIC || type == PC_ASM_RESTRICT ? Reach::all_ranks : Reach::own_rank;
  const Reach prolongation = type == PC_ASM_BASIC || type == PC_ASM_INTERPOLATE ? Reach::all_ranks : Reach::own_rank;
  return transpose == Transpose::no ? std::pair{restriction, prolongation} : std::pair{prolongation, restriction};
}

std::vector<std::size_t> order_of_parts(std::size_t count, PCCompositeType combination, Transpose transpose) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (combination == PC_COMPOSITE_SYMMETRIC_MULTIPLICATIVE) {
    for (std::size_t part = count - 1; part > 0; --part) order.push_back(part - 1);
  } else if (combination == PC_COMPOSITE_MULTIPLICATIVE && transpose == Transpose::yes) {
    std::reverse(order.begin(), order.end());
  }
  return order;
}

// A plain vector, whatever type the matrix would choose.
void create_vector(PetscLayout layout, Owned<Vec, VecDestroy> &vector) {
  vector.share(nullptr);
  *vector.out() = create_work_vector(layout);
}

bool has_layout(Vec vector, PetscLayout layout) {
  PetscLayout own = nullptr;
  if (vector) check(VecGetLayout(vector, &own));
  return own && own->comm == layout->comm && own->n == layout->n && own->N == layout->N;
}

PetscLayout layout_of(KSP ksp) {
  Mat pmat = nullptr;
  check(KSPGetOperators(ksp, nullptr, &pmat));
  return layouts_of(pmat).rows;
}

void solve_part(PC pc, KSP ksp, Vec rhs, Vec solution, Transpose transpose) {
  drop_locks(rhs, 0);  // which an error in a part on the host leaves
  check(transpose == Transpose::no ? KSPSolve(ksp, rhs, solution) : KSPSolveTranspose(ksp, rhs, solution));
  check(KSPCheckSolve(ksp, pc, solution));
}

// Makes a vector use another's memory on the device, for a scope.
class Borrowed {
 public:
  Borrowed(Vec vector, Vector memory, Offload current) : state_(*find_attached(vector)) {
    state_.data = std::move(memory);
    state_.current = current;
    check(PetscObjectStateIncrease(as_object(vector)));
  }
  ~Borrowed() {
    state_.data = {};
    state_.current = Offload::zero;
  }
  Borrowed(const Borrowed &) = delete;
  Borrowed &operator=(const Borrowed &) = delete;

 private:
  DeviceVec &state_;
};

}  // namespace

void pass_on_reuse(PC outer, PC inner) {
  PetscBool reuse = PETSC_FALSE;
  check(PCGetReusePreconditioner(outer, &reuse));
  check(PCSetReusePreconditioner(inner, reuse));
}

void Subdomains::update(PC pc, const SharedDevice &device) {
  const std::vector<Solver> solvers = outer_type_of(pc)->parts(pc);
  PetscLayout whole = layouts_of(pmat_of(pc)).rows;
  if (!on_any_rank(whole->comm, !serves(pc))) return;
  parts_.clear();
  for (std::size_t k = 0; k < solvers.size(); ++k) {
    auto part = std::make_unique<Part>();
    if (IS indices = indices_of(pc, k)) part->selection = std::make_unique<Selection>(device, whole, indices);
    create_vector(layout_of(solvers[k].ksp), part->rhs);
    create_vector(layout_of(solvers[k].ksp), part->solution);
    parts_.push_back(std::move(part));
  }
}

bool Subdomains::serves(PC pc) const {
  if (outer_type_of(pc)->obstacle(pc)) return false;
  const std::vector<Solver> solvers = outer_type_of(pc)->parts(pc);
  if (solvers.size() != parts_.size()) return false;
  for (std::size_t k = 0; k < solvers.size(); ++k) {
    const Part &part = *parts_[k];
    IS indices = indices_of(pc, k);
    const bool same_rows =
        indices ? part.selection && part.selection->serves(layouts_of(pmat_of(pc)).rows, indices) : !part.selection;
    if (!same_rows || !has_layout(part.rhs, layout_of(solvers[k].ksp))) return false;
  }
  return true;
}

// The block's vectors are x and y themselves, so nothing is copied.
void Subdomains::solve_on_own_rows(PC pc, KSP ksp, ResidentScope &scope, Vec x, Vec y, Transpose transpose) {
  const Part &part = *parts_.front();
  pass_on_reuse(pc, pc_of(ksp));
  const Borrowed rhs(part.rhs, scope.read(x), Offload::device);
  scope.write(y, [&](Vector &result) {
    const Borrowed solution(part.solution, result, Offload::zero);
    solve_part(pc, ksp, part.rhs, part.solution, transpose);
    result = scope.read(part.solution);
  });
  scope.read(part.rhs);  // the KSP may have scaled it on the host, and back
  check(PetscObjectStateIncrease(as_object(y)));
}

Vec Subdomains::residual_of(Mat matrix, ResidentScope &scope, Vec x, Vec y, Transpose transpose) {
  PetscLayout layout = layouts_of(matrix).rows;
  if (!has_layout(residual_, layout)) create_vector(layout, residual_);
  scope.attach(residual_, Owner::solver);
  check(transpose == Transpose::no ? MatMult(matrix, y, residual_) : MatMultTranspose(matrix, y, residual_));
  check(VecAYPX(residual_, -1, x));
  return residual_;
}

void Subdomains::apply(PC pc, ResidentScope &scope, Vec x, Vec y, Transpose transpose) {
  for (const auto &part : parts_) {
    scope.attach(part->rhs, Owner::solver);
    scope.attach(part->solution, Owner::solver);
  }
  const std::vector<Solver> solvers = outer_type_of(pc)->parts(pc);
  if (!parts_.front()->selection) return solve_on_own_rows(pc, solvers.front().ksp, scope, x, y, transpose);

  const std::pair<Reach, Reach> reaches = reaches_of(pc, transpose);
  const std::vector<Mat> coupling = outer_type_of(pc)->matrices(pc, transpose);
  bool is_first = true;
  for (const std::size_t k : order_of_parts(parts_.size(), combination_of(pc), transpose)) {
    const Part &part = *parts_[k];
    Vec residual = !coupling.empty() && !is_first ? residual_of(coupling.front(), scope, x, y, transpose) : x;
    scope.map(residual, part.rhs,
              [&](const Vector &whole, const Vector &own) { part.selection->restrict_to(whole, own, reaches.first); });
    solve_part(pc, solvers[k].ksp, part.rhs, part.solution, transpose);
    const Vector so_far = is_first ? Vector() : scope.read(y);
    scope.map(part.solution, y,
              [&](const Vector &own, const Vector &sum) { part.selection->prolong(so_far, own, sum, reaches.second); });
    is_first = false;
  }
}

void Subdomains::apply_jointly(PC pc, Operator *blocks, ResidentScope &scope, Vec x, Vec y, Transpose transpose) {
  scope.map(x, y, [&](const Vector &input, const Vector &output) {
    Selection *selection = parts_.front()->selection.get();
    if (!selection) return blocks->apply(input, output, transpose);
    const auto [restriction, prolongation] = reaches_of(pc, transpose);
    const Vector rhs = joint_rhs_.get(scope.device().here(), petsc_field, selection->size());
    const Vector solution = joint_solution_.like(scope.device().here(), rhs);
    selection->restrict_to(input, rhs, restriction);
    blocks->apply(rhs, solution, transpose);
    selection->prolong(Vector(), solution, output, prolongation);
  });
}

}  // namespace gpupc
