#pragma once
#include <climits>
#include <set>
#include <string_view>

namespace gpupc {

// One way in which a candidate differs from its method's first, in the words of the view.
using Change = std::string_view;

// How to build a candidate. Each method reads what it knows.
struct Recipe {
  static constexpr Change matching = "a matching";
  static constexpr Change multigrid = "multigrid";
  static constexpr Change natural_order = "the natural order";
  static constexpr Change reference = "the reference";  // with exact solves in double precision, as in PCILU
  static constexpr Change definite_shift = "PETSc's shift to definite pivots";
  static constexpr Change dilu = "DILU";
  static constexpr Change double_precision = "double precision";
  static constexpr Change careful_smoothers = "careful smoothers";  // which gpuisai's own comparisons choose
  static constexpr Change gpuisai_alone = "gpuisai alone";          // with its matching
  static constexpr Change balanced_units = "balanced units";  // undo a scaling; the user's are nearly always better
  static constexpr Change high_threshold = "a high threshold";
  static constexpr Change other_weights = "other weights";       // than those that the matrix suggests
  static constexpr Change second_pressure = "another pressure";  // the unknown that diffuses most but one

  std::set<Change> changes = {};
  int most_levels = INT_MAX;
  double relative_shift = 0;  // of the diagonal

  bool has(Change change) const { return changes.count(change) > 0; }
  bool operator==(const Recipe &other) const {
    return changes == other.changes && most_levels == other.most_levels && relative_shift == other.relative_shift;
  }
  Recipe with(Change change) const {
    Recipe changed = *this;
    changed.changes.insert(change);
    return changed;
  }
};

}  // namespace gpupc
