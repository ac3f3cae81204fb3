#pragma once
#include <cmath>
#include <functional>
#include <map>

#include "precond/preconditioner.hpp"
#include "precond/recipe.hpp"
#include "precond/trial.hpp"

namespace gpupc {

// What a method asks of its candidates.
struct Goal {
  Usage usage;
  KnownSolution solution;
  Side side = Side::left;
  double tolerance = 0;          // at which a trial ends
  double harmless_error = 0;     // that it may leave then
  double ideal_iterations = 1;   // of a solve to 1e-5: no candidate is expected to need fewer
  double set_up_iterations = 0;  // whose work is that of building a candidate
  double most_work_ratio = 1;    // for which an iteration can count beside another candidate's
  double restart = HUGE_VAL;     // beyond this many iterations, a solve's are taken to grow as a trial's square
};

// What came of building a recipe.
struct Candidate {
  std::string name;
  Preconditioner *preconditioner = nullptr;  // the object that it was built in
  std::optional<Failure> failure = {};
  double handicap = 1;               // a factor on its work, for a risk that a trial cannot show
  bool is_eligible = true;           // if not, it came out as something else than was wanted
  bool may_blame_null_space = true;  // for an error that the matrix takes to the level of rounding
};

// What a search leaves for the view and for later set-ups.
struct Choice {
  Recipe recipe;
  Report reasons;
  double handicap = 1;                      // of the candidate
  double applications_for_more = HUGE_VAL;  // with so many behind it, a search would try more than this one did
  Side side = Side::left;                   // a choice for the right might make a solver on the left stop early
  bool residual_lags = false;               // in its trial, the true one behind the reported one
  int set_ups_since = 0;
  std::pair<SharedPattern, BlockShape> made_for;  // empty if the next set-up must choose anew

  bool would_search_further(const Usage &usage) const;
  void describe(Report &report) const;
};

// Whether its products take no longer than their launches. Collective.
bool is_small(const OverlappedMatrix &a);

// One set-up of a method that chooses. It keeps the last choice, or takes a recipe untried, or finds the one under
// which a solve takes the least work and ends with a harmless error. All of it is collective, within Ranks::together.
class Search {
 public:
  using Build = std::function<Candidate(const Recipe &)>;

  // The choice follows the best candidate so far. It holds for later set-ups only once a candidate is kept or taken.
  Search(OverlappedMatrix a, const Goal &goal, Build build, Choice &choice);

  // Builds the old choice for the new values, unless the solves ask for more, or the method finds an obstacle.
  bool keeps_old_choice(const std::function<Obstacle()> &find_obstacle = {});
  // Does no work if the recipe's object still has it.
  Candidate build(const Recipe &recipe);
  // Without a trial.
  std::optional<Failure> take(const Recipe &recipe);
  // Builds and tries a candidate. Returns whether it is the best so far.
  bool consider(const Probe &probe, const Recipe &recipe);
  void forget_candidates() { best_.reset(); }
  // Whether one more could repay the search, or the best reports convergence with a harmful error.
  bool is_worth_another();
  // Whether the best has converged, with a harmless error.
  bool is_trusted() const { return best_ && has_converged(*best_) && !hides_error(); }
  // Whether it has a harmful error when it converges, or would have.
  bool hides_error() const;
  // Whether it has converged with a true residual that has not fallen at all.
  bool is_futile() const { return best_ && has_converged(*best_) && best_->last.true_residual >= 1; }
  const std::optional<Failure> &last_failure() const { return last_failure_; }
  // Leaves it built. If there is none, it returns the last failure.
  std::optional<Failure> take_the_best();

 private:
  struct Entry : Candidate {
    double iteration_work = 0;
    TrialResult last = {};
  };

  std::optional<Entry> try_out(const Probe &probe, const Recipe &recipe);
  bool has_converged(const Entry &entry) const { return entry.last.reported <= goal_.tolerance; }
  double work_ratio(const Entry &entry) const;
  double score(const Entry &entry) const;
  bool beats_the_best(const Entry &entry) const;

  OverlappedMatrix a_;
  Goal goal_;
  Build build_;
  Choice &choice_;
  std::optional<Choice> old_;                                       // if it was made for this pattern and these blocks
  std::map<Preconditioner *, std::pair<Recipe, Candidate>> built_;  // what each object has now
  std::optional<Entry> best_;
  std::optional<Failure> last_failure_;
  double spent_ = 0;  // since the first trial, in iterations of the best candidate
};

}  // namespace gpupc
