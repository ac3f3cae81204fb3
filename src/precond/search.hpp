#pragma once
#include <cmath>
#include <functional>

#include "precond/preconditioner.hpp"
#include "precond/recipe.hpp"
#include "precond/trial.hpp"

namespace gpupc {

// What a method asks of its candidates.
struct Goal {
  KnownSolution solution;
  Side side = Side::left;
  double tolerance = 0;          // at which a trial ends
  double harmless_error = 0;     // that it may leave then
  double ideal_iterations = 1;   // of a solve to 1e-5: no candidate is expected to need fewer
  double set_up_iterations = 0;  // whose work is that of building a candidate
  double most_work_ratio = 1;    // for which an iteration can count beside another candidate's
  double restart = HUGE_VAL;     // beyond this many iterations, a solve's are taken to grow as a trial's square
};

// A preconditioner that was set up for the probe's matrix, or else why it is none to judge.
struct Candidate {
  std::string name;
  Preconditioner *preconditioner = nullptr;
  std::optional<Failure> failure = {};
  double handicap = 1;               // a factor on its work, for a risk that a trial cannot show
  bool may_blame_null_space = true;  // for an error that the matrix takes to the level of rounding
};

// What a search leaves for the view and for later set-ups.
struct Choice {
  Recipe recipe;
  Report reasons;
  double handicap = 1;  // of the candidate
  // With so many applications behind it, a search would try more than this one did.
  double applications_for_more = HUGE_VAL;
  Side side = Side::left;  // a choice for the right might make a solver on the left stop early
  int set_ups_since = 0;
  std::pair<SharedPattern, BlockShape> made_for;  // empty if the next set-up must choose anew

  // A set-up begins with the first and ends with the second, so that one that fails leaves no choice. The first
  // returns whether the choice was made for this pattern and these blocks.
  bool reopen(const Matrix &a) { return std::exchange(made_for, {}) == std::pair{a.pattern, a.block}; }
  void close(const Matrix &a) { made_for = {a.pattern, a.block}; }
  Depth renewed() const { return set_ups_since == 0 ? Depth::all : Depth::transfers; }
  bool would_search_further(const Usage &usage) const;
  void describe(Report &report) const;
};

// Whether its products take no longer than their launches. Collective.
bool is_small(const Probe &probe);

// Finds the candidate under which a solve takes the least work and ends with a harmless error. search.cpp says how.
// All of it is collective, within Ranks::together.
class Search {
 public:
  // For the same recipe it must make the same preconditioner.
  using Build = std::function<Candidate(const Recipe &)>;

  // The choice follows the best candidate so far.
  Search(const Probe &probe, const Goal &goal, const Usage &usage, Build build, Choice &choice)
      : probe_(probe), goal_(goal), usage_(usage), build_(std::move(build)), choice_(choice) {}

  // Builds and tries a candidate. Returns whether it is the best so far.
  bool consider(const Recipe &recipe);
  void forget_candidates() { best_.reset(); }
  // Whether one more candidate could save the expected solves more work than the search would then have taken. It
  // always is while the best one reports convergence with a harmful error.
  bool is_worth_another();
  // Whether the best has converged, with a harmless error.
  bool is_trusted() const { return best_ && has_converged(*best_) && best_->last.error <= goal_.harmless_error; }
  // Whether it has a harmful error when it converges, or would have.
  bool hides_error() const;
  // Whether a candidate has met a fault of the matrix that no factors overcome.
  bool has_met_faulty_matrix() const { return last_failure_ && last_failure_->is_in_the_matrix(); }
  // Leaves the best candidate built. If there is none, it returns the last failure.
  std::optional<Failure> finish();

 private:
  struct Entry : Candidate {
    double iteration_work = 0;
    TrialResult last = {};
  };

  std::optional<Entry> try_out(const Recipe &recipe);
  bool has_converged(const Entry &entry) const { return entry.last.reported <= goal_.tolerance; }
  double work_ratio(const Entry &entry) const;
  double score(const Entry &entry) const;
  bool beats_the_best(const Entry &entry) const;

  const Probe &probe_;
  Goal goal_;
  Usage usage_;
  Build build_;
  Choice &choice_;
  std::optional<Entry> best_;
  bool best_is_built_ = false;
  std::optional<Failure> last_failure_;
  double spent_ = 0;  // since the first trial, in iterations of the best candidate
};

}  // namespace gpupc
