// The parameters of multigrid. docs/multigrid.md describes each.
#pragma once
#include "linalg/vector.hpp"
#include "precond/ilu/parameters.hpp"
#include "precond/preconditioner.hpp"

namespace gpupc {

struct CoarseningParameters {
  std::optional<double> threshold;  // a search may try another if there is none
  int prolongator_steps = 1;
  int most_gathered_rows = 10000;  // of scalars, on a rank that takes over the coarse rows of others

  double threshold_in_force() const { return threshold.value_or(0.25); }
};

enum class SmootherKind { automatic, isai, ilu, jacobi };

const char *name_of(SmootherKind kind);

// What a user can set of the hierarchy and the cycle.
struct MultigridSettings {
  CoarseningParameters coarsening;
  int most_coarse_rows = 500;  // of scalars: a level that has no more is inverted
  int most_levels = 20;
  bool reuse_aggregates = true;
  SmootherKind smoother = SmootherKind::automatic;
  SmootherKind coarse_smoother = SmootherKind::automatic;
  int smoothing_steps = 1;
};

struct AmgParameters {
  MultigridSettings settings;
  AutomaticIluParameters isai;  // for the finest level; its precision is that of all levels
  Configure gpuisai = {};       // for where no levels help
  Vector near_null_space = {};  // a right-hand side for each mode; empty for the constants
  bool rough = false;           // a later stage corrects the cycle, so that the cheapest coarse smoothers will do
  // The matrix is another method's Galerkin product. It is smoothed as coarse levels are, and nothing is tried out.
  bool auxiliary = false;
  Vector energies = {};  // of such a matrix; see LevelMatrix

  void describe(Report &report) const;
  bool operator==(const AmgParameters &other) const;
};

}  // namespace gpupc
