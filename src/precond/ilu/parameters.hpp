// The parameters of an incomplete factorization, part by part. docs/options.md describes each.
#pragma once
#include <functional>
#include <variant>

#include "precond/pivots.hpp"
#include "precond/report.hpp"
#include "precond/usage.hpp"

namespace gpupc {

// The order of elimination.
struct Ordering {
  enum class Kind { natural, multicolour, custom };
  Kind kind = Kind::natural;
  // A custom one has a name, by which it is told from others, and a function that gives the block rows in its order.
  std::string custom_name = {};
  std::function<Indices(int block_size)> custom_order = {};

  std::string name() const {
    return kind == Kind::natural ? "natural" : kind == Kind::custom ? custom_name : "multicolor";
  }
  bool operator==(const Ordering &other) const { return name() == other.name(); }
};

// With `diagonal`, the triangles keep the matrix's entries: that is DILU.
enum class UpdatedEntries { all, diagonal };

// As PETSc's MatFactorShiftType, in its order.
enum class Shift { none, nonzero, positive_definite, in_blocks };

struct ChowPatel {
  int sweeps = 1;
  bool warm_start = false;  // from the last factors
};

struct FactorizerParameters {
  // These decide the pattern.
  bool cholesky = false;  // only the upper triangle is read
  Ordering ordering;
  int fill_level = 0;
  std::optional<double> threshold_fill;  // threshold factors, with at most so many times the matrix's entries

  bool allow_missing_diagonal = false;  // and take it for a stored zero
  UpdatedEntries updated = UpdatedEntries::all;
  std::optional<ChowPatel> chow_patel;  // without it the factors are exact
  std::optional<double> zero_pivot;     // see pivot_rule
  Shift shift = Shift::none;
  double shift_amount = rounding_level;
  double relative_shift = 0;     // the factors are those of A + relative_shift diag(A), by blocks
  bool shift_as_needed = false;  // incomplete threshold factors find that shift themselves
  // Without a shift, and where the diagonal has one sign, exact factors fail at a pivot of the other.
  bool refuses_indefinite_pivots = false;
  double floating_pivot = 0;  // see PivotRule::floating

  PivotRule rule() const {
    PivotRule made = pivot_rule(zero_pivot);
    made.relative_shift = relative_shift;
    made.floating = floating_pivot;
    return made;
  }
};

// Substitution, level by level.
struct ExactSolve {};

// Steps y += M (x - T y), where M is the identity or the inverse of T's diagonal tiles.
struct JacobiSolve {
  int steps = 1;
  int tile = 0;  // unknowns; 0 is none
};

// The same steps, where M is an incomplete sparse approximate inverse on the pattern of a power of T.
struct IsaiSolve {
  int power = 1;
  int steps = 0;
};

using SolveParameters = std::variant<ExactSolve, JacobiSolve, IsaiSolve>;

struct IluParameters {
  FactorizerParameters factorizer;
  SolveParameters solve;
  Precision storage = Precision::fp64;

  void describe(Report &report) const;
};

// Which of an Ilu's parameters the user has left to the policy.
struct OpenChoices {
  bool ordering = false;
  bool shift = false;
  bool precision = false;
  bool power = false;
  bool steps = false;
};

struct AutomaticIluParameters : IluParameters {
  AutomaticIluParameters() { solve = IsaiSolve(); }

  OpenChoices open;  // where a choice is open, the parameters give the fastest candidate's; `solve` is an IsaiSolve
  bool judged_by_caller = false;  // so the first candidate is taken, if its pivots are sound
  Usage usage;

  void fix_double_precision() {
    storage = Precision::fp64;
    open.precision = false;
  }
  void describe(Report &report) const;
  bool operator==(const AutomaticIluParameters &other) const;
};

}  // namespace gpupc
