// The private member that is read here is asm's lprolongation, which tells whether it uses the inner parts.
#include "petsc/resident/block_solves.hpp"

#include <petsc/private/pcasmimpl.h>

#include <algorithm>

#include "linalg/vector_operations.hpp"
#include "petsc/collectives.hpp"

namespace gpupc {
namespace {

bool is_asm(PC pc) { return type_of(pc) == PCASM; }

// The index sets of asm's blocks on this rank.
struct IndexSets {
  explicit IndexSets(PC pc) {
    if (!is_asm(pc)) return;
    PetscInt count = 0;
    IS *with_overlap = nullptr, *without = nullptr;
    check(PCASMGetLocalSubdomains(pc, &count, &with_overlap, &without));
    whole.assign(with_overlap, with_overlap + count);
    if (static_cast<const PC_ASM *>(pc->data)->lprolongation) inner.assign(without, without + count);
  }

  std::vector<PetscInt> rows() const {
    std::vector<PetscInt> all;
    for (IS set : whole) {
      const std::vector<PetscInt> own = indices_in(set);
      all.insert(all.end(), own.begin(), own.end());
    }
    return all;
  }

  std::vector<PetscInt> inner_rows() const {
    if (inner.empty()) return rows();
    std::vector<PetscInt> all;
    for (std::size_t k = 0; k < whole.size(); ++k) {
      std::vector<PetscInt> kept = indices_in(inner[k]);
      std::sort(kept.begin(), kept.end());
      for (const PetscInt row : indices_in(whole[k])) {
        all.push_back(std::binary_search(kept.begin(), kept.end(), row) ? row : Selection::nothing);
      }
    }
    return all;
  }

  std::vector<IS> whole, inner;
};

// All that the selections depend on.
std::vector<PetscObjectId> key_of(PC pc) {
  const IndexSets sets(pc);
  PetscLayout layout = layouts_of(pmat_of(pc)).rows;
  std::vector<PetscObjectId> key{layout->rstart, layout->rend};
  for (const auto *kind : {&sets.whole, &sets.inner}) {
    for (IS set : *kind) key.insert(key.end(), {id_of(set), state_of(set)});
  }
  return key;
}

// Whether asm's type takes in the rows of other ranks, in the part of it that `bit` names.
Reach reach_of(PC pc, PCASMType bit) {
  PCASMType type = PC_ASM_BASIC;
  check(PCASMGetType(pc, &type));
  return type == PC_ASM_BASIC || type == bit ? Reach::all_ranks : Reach::own_rank;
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

std::vector<Solver> solvers_of_blocks(PC pc) {
  PetscInt count = 0;
  KSP *solvers = nullptr;
  check((is_asm(pc) ? PCASMGetSubKSP : PCBJacobiGetSubKSP)(pc, &count, nullptr, &solvers));
  return solvers_of(solvers, count);
}

std::optional<std::string> why_blocks_are_not_resident(PC pc, Transpose transpose) {
  const std::vector<Solver> blocks = solvers_of_blocks(pc);
  if (blocks.empty() || size_of(comm_of(blocks[0].pc)) > 1) return "a block of " + type_of(pc) + " spans ranks";
  if (!is_asm(pc)) return std::nullopt;
  PCASMType type = PC_ASM_BASIC;
  PCCompositeType on_a_rank = PC_COMPOSITE_ADDITIVE;
  check(PCASMGetType(pc, &type));
  check(PCASMGetLocalType(pc, &on_a_rank));
  if (type > PC_ASM_BASIC) return concat("asm's type is ", PCASMTypes[type]);
  const bool is_additive = on_a_rank == PC_COMPOSITE_ADDITIVE || blocks.size() == 1 || transpose == Transpose::yes;
  if (!is_additive) return "asm's local type is multiplicative";
  // Releases differ in what they do then.
  if (type != PC_ASM_RESTRICT && !IndexSets(pc).inner.empty()) return "asm's type has changed since its set-up";
  return std::nullopt;
}

void BlockSolves::update(PC pc, const SharedDevice &device) {
  PetscLayout whole = layouts_of(pmat_of(pc)).rows;
  if (!on_any_rank(whole->comm, !has_parts_of(pc))) return;
  blocks_.clear();
  rows_.reset();
  inner_rows_.reset();
  const IndexSets sets(pc);
  if (is_asm(pc)) rows_ = std::make_unique<Selection>(device, whole, sets.rows());
  if (on_any_rank(whole->comm, !sets.inner.empty())) {
    inner_rows_ = std::make_unique<Selection>(device, whole, sets.inner_rows());
  }
  const std::vector<Solver> solvers = solvers_of_blocks(pc);
  blocks_ = std::vector<InnerVectors>(solvers.size());
  for (std::size_t k = 0; k < solvers.size(); ++k) blocks_[k].make_fit_for(solvers[k].ksp);
  made_for_ = key_of(pc);
}

bool BlockSolves::has_parts_of(PC pc) const {
  if (made_for_ != key_of(pc)) return false;
  const std::vector<Solver> solvers = solvers_of_blocks(pc);
  return std::equal(solvers.begin(), solvers.end(), blocks_.begin(), blocks_.end(),
                    [](const Solver &solver, const InnerVectors &block) { return block.fit_for(solver.ksp); });
}

void BlockSolves::restrict_to_blocks(PC pc, const Vector &whole, const Vector &rhs, Transpose transpose) const {
  rows_->restrict_to(whole, rhs, reach_of(pc, transpose == Transpose::no ? PC_ASM_RESTRICT : PC_ASM_INTERPOLATE));
}

void BlockSolves::prolong_from_blocks(PC pc, const Vector &solution, const Vector &whole, Transpose transpose) const {
  constexpr bool transpose_uses_inner_parts = PETSC_VERSION_LT(3, 20, 0);
  Selection &rows = inner_rows_ && (transpose == Transpose::no || transpose_uses_inner_parts) ? *inner_rows_ : *rows_;
  rows.prolong(Vector(), solution, whole,
               reach_of(pc, transpose == Transpose::no ? PC_ASM_INTERPOLATE : PC_ASM_RESTRICT));
}

// The block's vectors are x and y themselves, so nothing is copied.
void BlockSolves::solve_on_own_rows(PC pc, KSP ksp, ResidentScope &scope, Vec x, Vec y, Transpose transpose) {
  const InnerVectors &block = blocks_.front();
  pass_on_reuse(pc, pc_of(ksp));
  const Borrowed rhs(block.rhs, scope.read(x), Offload::device);
  scope.write(y, [&](Vector &result) {
    const Borrowed solution(block.solution, result, Offload::zero);
    solve_part(pc, ksp, block.rhs, block.solution, transpose);
    result = scope.read(block.solution);
  });
  scope.read(block.rhs);  // the KSP may have scaled it on the host, and back
  check(PetscObjectStateIncrease(as_object(y)));
}

void BlockSolves::solve_in_turn(PC pc, ResidentScope &scope, const Vector &rhs, const Vector &solution,
                                Transpose transpose) {
  const std::vector<Solver> solvers = solvers_of_blocks(pc);
  int first = 0;
  for (std::size_t k = 0; k < blocks_.size(); ++k) {
    const InnerVectors &block = blocks_[k];
    scope.write(block.rhs, [&](const Vector &own) { copy_range(rhs, first, own, 0, own.size()); });
    check(PetscObjectStateIncrease(as_object<Vec>(block.rhs)));
    solve_part(pc, solvers[k].ksp, block.rhs, block.solution, transpose);
    const Vector own = scope.read(block.solution);
    copy_range(own, 0, solution, first, own.size());
    first += own.size();
  }
}

template <class Solve>
void BlockSolves::on_all_rows(PC pc, ResidentScope &scope, Vec x, Vec y, Transpose transpose, const Solve &solve) {
  scope.map(x, y, [&](const Vector &input, const Vector &output) {
    if (!rows_) return solve(input, output);
    const Vector rhs = all_rhs_.get(scope.device().here(), petsc_field, rows_->size());
    const Vector solution = all_solution_.like(scope.device().here(), rhs);
    restrict_to_blocks(pc, input, rhs, transpose);
    solve(rhs, solution);
    prolong_from_blocks(pc, solution, output, transpose);
  });
}

void BlockSolves::apply(PC pc, ResidentScope &scope, Vec x, Vec y, Transpose transpose) {
  for (const InnerVectors &block : blocks_) block.attach_to(scope);
  if (blocks_.size() > 1) {
    return on_all_rows(pc, scope, x, y, transpose, [&](const Vector &rhs, const Vector &solution) {
      solve_in_turn(pc, scope, rhs, solution, transpose);
    });
  }
  KSP ksp = solvers_of_blocks(pc).front().ksp;
  if (!rows_) return solve_on_own_rows(pc, ksp, scope, x, y, transpose);
  const InnerVectors &block = blocks_.front();
  scope.map(x, block.rhs,
            [&](const Vector &whole, const Vector &own) { restrict_to_blocks(pc, whole, own, transpose); });
  solve_part(pc, ksp, block.rhs, block.solution, transpose);
  scope.map(block.solution, y,
            [&](const Vector &own, const Vector &whole) { prolong_from_blocks(pc, own, whole, transpose); });
}

void BlockSolves::apply_jointly(PC pc, Operator *blocks, ResidentScope &scope, Vec x, Vec y, Transpose transpose) {
  on_all_rows(pc, scope, x, y, transpose,
              [&](const Vector &rhs, const Vector &solution) { blocks->apply(rhs, solution, transpose); });
}

}  // namespace gpupc
