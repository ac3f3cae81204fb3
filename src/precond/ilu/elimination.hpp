// The numeric factorization: the launches of kernels/precond/ilu/elimination.cl. They leave the triangles scaled, as
// L D and D U.
#pragma once
#include "precond/ilu/factors.hpp"
#include "precond/ilu/parameters.hpp"

namespace gpupc {

class Elimination {
 public:
  Elimination(Matrix a, UpdatedEntries updated) : a_(std::move(a)), updated_(updated) {}

  const Matrix &matrix() const { return a_; }

  // Exact factors, level by level. If given, `pivot_thresholds` gets for each block row with a zero pivot what that
  // should have exceeded.
  PivotStatus by_levels(const PivotRule &rule, const Factors &factors,
                        const Buffer<double> &pivot_thresholds = {}) const;
  // One Chow-Patel sweep over all entries. Without `from`, it copies the matrix's entries.
  void sweep(const PivotRule &rule, const Factors *from, const Factors &to, const DeviceStatus &status) const;

 private:
  // Which pivots a launch takes, and how many work-items each gets.
  struct Work {
    Buffer<int> level_start;
    Stage stage;
    int lanes;
    Grid grid;
  };

  Kernel &kernel() const;
  int lanes_for(const Factors &factors, int first_level, int end_level) const;
  int lanes_for(const Factors &factors, const Stage &stage) const;
  void launch(const Work &work, const PivotRule &rule, const Factors *from, const Factors &to,
              const DeviceStatus &status, const Buffer<double> &pivot_thresholds) const;

  Matrix a_;
  UpdatedEntries updated_;
};

// L D and D U become L and U.
void divide_by_diagonal(const Factors &factors);
// And back.
void multiply_by_diagonal(const Factors &factors);

}  // namespace gpupc
