#pragma once
#include <climits>

#include "precond/ilu/parameters.hpp"
#include "precond/search.hpp"

namespace gpupc {

// How smoothers are chosen. Fast ones are in the multicolour order. Careful ones are gpuisai's factors, with their own
// comparisons. The last is all of gpuisai, with its matching, and has no levels under it.
enum class SmootherPolicy { fast, careful, gpuisai_alone };

// The units of the equations and unknowns in which the coarse levels are made. Those that the user gave are nearly
// always the right ones, even where coefficients jump. Balanced ones undo a scaling of the rows and columns.
enum class Units { given, balanced };

// The coarse levels see to the weakest modes, so a smoother does best to ground all pivots that have lost half their
// digits.
constexpr double smoothers_floating_pivot = 1e-8;

// One candidate. Each method reads the members that it knows.
struct MultilevelRecipe {
  SmootherPolicy smoothers = SmootherPolicy::fast;
  bool dilu = false, natural_order = false;  // for the finest smoother
  bool double_precision = false;
  Units units = Units::given;
  bool high_threshold = false;
  bool other_weights = false;    // than those that the matrix suggests
  bool second_pressure = false;  // the unknown that diffuses most but one
  int most_levels = INT_MAX;

  std::string name() const;
  // The user's parameters of gpuisai, for the finest smoother.
  AutomaticIluParameters for_smoother(AutomaticIluParameters isai) const;
  bool differs_only_in_levels(const MultilevelRecipe &other) const;
};

// A preconditioner that puts coarse levels under gpuisai. multilevel.cpp lists the candidates.
class Multilevel : public Preconditioner {
 public:
  std::optional<Failure> set_up(const Matrix &a) final { return set_up(DistributedMatrix{a}); }
  // Collective, within Ranks::together, and so are the applications from then on. A failure is one on all ranks.
  std::optional<Failure> set_up(const DistributedMatrix &a);
  void describe(Report &report) const final;
  bool would_search_further(const Usage &usage) const override { return choice_.would_search_further(usage); }
  // For the next set-up, after one that ran out of memory.
  void do_without_coarse_levels() { lacks_room_ = true; }

 protected:
  using Recipe = MultilevelRecipe;
  // A change to the best candidate so far.
  using Variation = void (*)(Recipe &);

  // The matrix of a set-up. On a single rank the two probes are one.
  struct Input {
    const DistributedMatrix &parts;
    const Probe &whole;
    const Probe &diagonal;  // of this rank's block, for its smoother

    Ranks &ranks() const { return whole.overlapped().ranks(); }
  };

  // The gravest kind of failure that any rank has.
  static std::optional<Failure> on_any_rank(Ranks &ranks, const std::optional<Failure> &own);

  // Other factors for the finest smoother, as far as the user has left that open.
  std::vector<Variation> smoother_variations() const;

  // Makes the next set-up choose anew.
  void forget_choice() { chosen_for_.reset(); }
  // Those that applications use, from the finest on.
  int levels_in_use() const { return levels_in_use_; }

 private:
  // Sets up as many levels as the recipe and the matrix allow, with the aggregates that it has if those are for this
  // recipe. Returns their number. It fails only if the finest level does. Collective.
  virtual std::variant<int, Failure> build(const Input &input, const Recipe &recipe) = 0;
  // Frees the others.
  virtual void keep_levels(int count) = 0;
  virtual const AutomaticIluParameters &isai_parameters() const = 0;
  // Those that the user has left open. The most promising comes first.
  virtual std::vector<Variation> variations() const = 0;
  // False if the user has named the smoother, and so wants all that build() makes.
  virtual bool may_choose() const { return true; }
  virtual void describe_levels(Report &report) const = 0;

  bool communicates() const final { return true; }
  void do_apply_half(Half half, const Vector &x, const Vector &y) final;
  Candidate candidate_for(const Input &input, const Recipe &recipe);
  bool try_levels(const Input &input, Search &search);
  std::optional<Failure> choose(const Input &input);
  std::optional<std::string> why_choose_anew(const Input &input);

  Overlapper overlapper_;
  std::optional<Recipe> built_;  // for these values
  int levels_built_ = 0, levels_in_use_ = 0;
  bool lacks_room_ = false;

  // What the choice was made for. The pattern is null if the next set-up must choose anew.
  SharedPattern chosen_for_;
  BlockShape block_;
  Recipe chosen_;
  Choice choice_;
};

}  // namespace gpupc
