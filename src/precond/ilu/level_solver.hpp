#pragma once
#include <map>

#include "precond/ilu/sync_free_plan.hpp"
#include "precond/ilu/triangular_solver.hpp"

namespace gpupc {

// Exact triangular solves by level. Where launches would take most of the time and the device allows it, each solve is
// the one launch of the sync-free kernel.
class LevelSolver final : public TriangularSolver {
 public:
  explicit LevelSolver(Device device) : device_(std::move(device)) {}

  void set_up(const TriangularSystem &system, const Packing &packing) override;
  void solve(Part part, const Vector &x, const Vector &y) override;
  Cost cost() const override;
  void describe(Report &report) const override;

 private:
  enum class Launches { by_level, sync_free, by_level_after_giving_way };

  struct Triangle {
    SharedPattern by_rows;
    int direction;  // through the levels: 1 or -1
    Scalars values = {};
    Buffer<Chunk> chunks = {};  // for the sync-free solve
  };
  // All that follows from the patterns.
  struct Plan {
    std::shared_ptr<const LevelOrder> order;
    Triangle lower, upper;
    int lanes_per_row = 1;
    std::vector<Stage> stages = {};
    Launches launches = Launches::by_level;
    int sync_free_group_size = 1;
    Buffer<int> gave_up = {};  // set by a sync-free solve whose wait lasted too long
  };
  // One solve: u = D b - T u, in the factors' numbering.
  struct Substitution {
    const Triangle *triangle;
    Scalars diagonal;  // may be empty
    Vector b;
    Buffer<int> b_order;  // given if b is in the caller's numbering
    Vector u;
    Vector y;  // if given, it gets u in the caller's numbering
  };

  Plan make_plan(const TriangularSystem &system) const;
  Kernel &levels_kernel(int right_hand_sides) const;
  Kernel &sync_free_kernel(int right_hand_sides) const;
  auto arguments_of(const Substitution &substitution) const;
  void pack_rows(Triangle &triangle, const Matrix &source, Transpose transpose, const DiagonalBlocks &diagonal,
                 const Buffer<int> &status);
  void mark_pending(const Vector &u) const;
  void solve_levels(const Substitution &substitution, const Stage &stage, const Buffer<int> &only_if_set = {}) const;
  void solve_sync_free(const Substitution &substitution) const;
  void substitute(const Substitution &substitution);
  bool has_given_up() const;

  Device device_;
  KernelConfig config_;
  std::optional<Plan> plan_;
  Scalars diagonal_;
  std::map<int, unsigned> sync_free_solves_;  // by their number of right-hand sides
  WorkVector lower_result_, upper_result_;
};

}  // namespace gpupc
