#pragma once
#include <climits>

#include "precond/ilu/parameters.hpp"
#include "precond/preconditioner.hpp"
#include "precond/probe.hpp"

namespace gpupc {

// How smoothers are chosen. Fast ones are in the multicolour order. A careful one is gpuisai, with its own comparisons.
// Those see only a rank's own block, so on several ranks the finest level's may also be given the natural order.
enum class Care { fast, careful, natural_order };

// The units of the equations and unknowns in which the coarse levels are made. Those that the user gave are nearly
// always the right ones, even where coefficients jump. Balanced ones undo a scaling of the rows and columns.
enum class Units { given, balanced };

// The parameters of gpuisai, for a smoother.
AutomaticIluParameters with_care(AutomaticIluParameters isai, Care care);

// A preconditioner that puts coarse levels under gpuisai, and decides how many of them help. multilevel.cpp says how.
class Multilevel : public Preconditioner {
 public:
  std::optional<Failure> set_up(const Matrix &a) final { return set_up(DistributedMatrix{a}); }
  // Collective, within Ranks::together, and so are the applications from then on. A failure is one on all ranks.
  std::optional<Failure> set_up(const DistributedMatrix &a);
  void describe(Report &report) const final;
  // For the next set-up, after one that ran out of memory.
  void do_without_coarse_levels() { lacks_room_ = true; }

 protected:
  struct Recipe {
    Care care = Care::fast;
    Units units = Units::given;
    int most_levels = INT_MAX;
  };

  // The matrix of a set-up. On a single rank the two probes are one.
  struct Input {
    const DistributedMatrix &parts;
    const Probe &whole;
    const Probe &diagonal;  // of this rank's block, for its smoother

    Ranks &ranks() const { return whole.overlapped().ranks(); }
  };

  // The gravest kind of failure that any rank has.
  static std::optional<Failure> on_any_rank(Ranks &ranks, const std::optional<Failure> &own);

  // Makes the next set-up choose anew.
  void forget_choice() { chosen_for_.reset(); }
  // Those that applications use, from the finest on.
  int levels_in_use() const { return levels_in_use_; }

 private:
  // How a preconditioner did on the probe.
  struct Trial {
    ProbeError early;
    ProbeError last;
  };
  class Contest;

  // Sets up as many levels as the recipe and the matrix allow, with the aggregates that it has. It fails only if the
  // finest level does. Collective.
  virtual std::optional<Failure> build(const Input &input, const Recipe &recipe) = 0;
  virtual int levels_built() const = 0;
  virtual void keep_levels(int count) = 0;
  // Drops all that build() keeps of earlier values.
  virtual void forget_coarsening() = 0;
  // False if the user has named the smoother, and so wants what build() makes.
  virtual bool may_choose() const { return true; }
  virtual bool can_balance() const { return false; }
  virtual void describe_levels(Report &report) const = 0;

  bool communicates() const final { return true; }
  void do_apply_half(Half half, const Vector &x, const Vector &y) final;
  std::optional<Failure> build_and_use(const Input &input, const Recipe &recipe);
  bool choice_still_holds(const Input &input);

  Overlapper overlapper_;
  int levels_in_use_ = 0;
  bool lacks_room_ = false;
  Report reasons_;

  // What the choice was made for. The pattern is null if the next set-up must choose anew.
  SharedPattern chosen_for_;
  BlockShape block_;
  Recipe chosen_;
  ProbeError when_chosen_;
  int set_ups_since_choice_ = 0;
};

}  // namespace gpupc
