#pragma once
#include <map>

#include "precond/preconditioner.hpp"
#include "precond/row_profile.hpp"

namespace gpupc {

// How far a solve has come.
struct Progress {
  int iterations = 0;
  double decades = 0;  // by which its residual has fallen
  bool has_converged = false;

  double iterations_per_decade() const { return iterations / decades; }
  // Whether to set up anew and start again would be sooner, for a solve that should be like the given one.
  bool is_far_behind(const Progress &standard) const;
};

// Sets a preconditioner up for one matrix after another, each time no deeper than pays. refresh.cpp says how.
class Refresher {
 public:
  // Without a depth that is `asked` for, it chooses one. Collective if the matrix has a halo.
  std::optional<Failure> refresh(Preconditioner &preconditioner, const DistributedMatrix &a,
                                 std::optional<Depth> asked = std::nullopt);

  // Whether the last set-up kept something of earlier values, by this object's choice.
  bool has_kept_something() const { return is_chosen_ && renewed_ < Depth::all; }
  // The last of the solves that came about as far as any.
  const std::optional<Progress> &last_solve() const { return last_solve_; }
  // For a solve with the values of the last set-up, which applied the preconditioner so many times.
  void note_solve(const Progress &solve, double applications);
  // Makes the next set-up renew all.
  void note_false_start(const Progress &solve);

  void describe(Report &report) const;

 private:
  // What is known since the last set-up that had at least some depth.
  struct Standard {
    RowProfile values;
    std::optional<Progress> solve = {};  // the slowest with those values, or else the first with later ones
    double lost_applications = 0;        // by later solves, beside that one
  };
  struct Decision {
    Depth depth;
    std::string reason;
    double drift = 1;
  };

  Decision decide(const RowProfile &values, Ranks &ranks) const;
  double cost_of(Depth depth) const;

  std::map<Depth, Standard> since_;  // for all depths but the first; empty if the next set-up must renew all
  Depth renewed_ = Depth::all;
  bool is_chosen_ = false;
  std::string reason_;
  std::optional<Progress> last_solve_;
  double last_applications_ = 0;
  double drift_ = 1;                   // of the values from those of the coarse matrices
  std::optional<double> sensitivity_;  // as a solve with these transfers has shown
  std::optional<int> false_start_;     // its iterations
  int false_starts_ = 0;
  int futile_rebuilds_ = 0;  // in a row
};

}  // namespace gpupc
