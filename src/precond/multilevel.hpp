#pragma once
#include "precond/ilu/parameters.hpp"
#include "precond/search.hpp"

namespace gpupc {

// The coarse levels see to the weakest modes, so a smoother does best to ground all pivots that have lost half their
// digits.
constexpr double smoothers_floating_pivot = 1e-8;

// Its known solution has a part that only coarse levels resolve.
Goal multilevel_goal(const OverlappedMatrix &a, const Usage &usage);

// The user's parameters of gpuisai, for a candidate's finest smoother.
AutomaticIluParameters for_smoother(AutomaticIluParameters isai, const Recipe &recipe);

// A preconditioner that puts coarse levels under gpuisai. multilevel.cpp lists the candidates.
class Multilevel : public Preconditioner {
 public:
  std::optional<Failure> set_up(const Matrix &a) final { return refresh({a}, Depth::transfers); }
  void forget_choices() final { choice_.made_for = {}; }
  // Collective, within Ranks::together, and so are the applications from then on. A failure is one on all ranks.
  std::optional<Failure> refresh(const DistributedMatrix &a, Depth depth) final;
  std::optional<Depth> renewed() const final { return depth_; }
  void describe(Report &report) const final;
  bool would_search_further(const Usage &usage) const override { return choice_.would_search_further(usage); }
  bool magnifies_errors() const final { return probe_error_ > 1 || choice_.residual_lags; }
  // For the next set-up, after one that ran out of memory.
  void do_without_coarse_levels() { lacks_room_ = true; }
  // Those that applications use, from the finest on.
  int levels_in_use() const { return levels_in_use_; }

 protected:
  // The matrix of a set-up. On a single rank the two probes are one.
  struct Input {
    const DistributedMatrix &parts;
    Probe whole;
    Probe diagonal;  // of this rank's block, for its smoother

    Ranks &ranks() const { return whole.overlapped().ranks(); }
  };

  // Other factors for the finest smoother, as far as the user has left that open.
  std::vector<Change> smoother_changes() const;

  // What the set-up that is under way must renew. It may find that it has to go deeper; all ranks must agree on that.
  Depth depth() const { return depth_; }
  void deepen(Depth depth) { depth_ = std::max(depth_, depth); }

 private:
  // Sets up as many levels as the recipe and the matrix allow, with the aggregates that it has if those are for this
  // recipe. Returns their number. It fails only if the finest level does. Collective.
  virtual std::variant<int, Failure> build(const Input &input, const Recipe &recipe) = 0;
  // Frees the others.
  virtual void keep_levels(int count) = 0;
  // Drops all that was chosen for earlier values.
  virtual void start_choosing(const Input &input) = 0;
  // Why that would give wrong answers for these values, however well it converges. Collective.
  virtual Obstacle why_unsafe(const Input &) const { return std::nullopt; }
  virtual const AutomaticIluParameters &isai_parameters() const = 0;
  // Those that the user has left open. The most promising comes first.
  virtual std::vector<Change> open_changes() const { return {}; }
  // False if the user has named the smoother, and so wants all that build() makes.
  virtual bool may_choose() const { return true; }
  // False if the first candidate is taken untried.
  virtual bool holds_trials() const { return true; }
  virtual void describe_levels(Report &report) const = 0;

  bool communicates() const final { return true; }
  void do_apply_half(Half half, const Vector &x, const Vector &y) final;
  Input probed(const DistributedMatrix &a, const OverlappedMatrix &whole, Depth depth);
  Candidate candidate_for(const Input &input, const Recipe &recipe);
  void try_candidates(Search &search, const Input &input);
  std::optional<Failure> choose(Search &search, const Input &input);

  Overlapper overlapper_;
  int levels_in_use_ = 0;
  bool lacks_room_ = false;
  double probe_error_ = 0;
  Choice choice_;
  std::optional<ColumnUnits> units_of_whole_, units_of_diagonal_;  // which shallow refreshes take over
  Depth depth_ = Depth::all;
};

}  // namespace gpupc
