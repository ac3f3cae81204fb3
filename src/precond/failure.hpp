#pragma once
#include <array>
#include <cstdint>
#include <optional>

#include "base/error.hpp"
#include "linalg/parallel/ranks.hpp"

namespace gpupc {

// Why a set-up gave no preconditioner. It is an outcome, not an error: the next matrix may be good.
struct Failure {
  // Ever graver. In the two singular kinds no order of the columns gives a diagonal without zeros.
  enum class Kind { zero_pivot, singular_nonzeros, overflow, nonfinite_entry, missing_diagonal, singular_pattern };
  Kind kind;
  int row;                                    // of scalars, in the caller's numbering
  static constexpr int on_another_rank = -1;  // in the place of the row

  // No other factorization would do better.
  bool is_in_the_matrix() const { return kind == Kind::missing_diagonal || kind == Kind::nonfinite_entry; }

  // No values on this pattern would do.
  bool is_in_the_pattern() const { return kind == Kind::missing_diagonal || kind == Kind::singular_pattern; }

  const char *cause() const {
    constexpr std::array causes{"a zero pivot", "a singular matrix",        "an overflow",
                                "NaN or Inf",   "a missing diagonal entry", "a singular pattern"};
    return causes.at(static_cast<std::size_t>(kind));
  }

  // The cause alone: each front end has its own cures. `first_row` makes the row global.
  std::string message(std::int64_t first_row = 0) const {
    const std::string place = concat(" in row ", first_row + row);
    const char *singular = " is structurally singular. Some rows have entries in fewer columns than they are";
    switch (kind) {
      case Kind::zero_pivot: return "Zero pivot" + place;
      case Kind::singular_nonzeros:
        return concat("Zero pivot", place, ": without its stored zeros the matrix", singular);
      case Kind::singular_pattern:
        return concat("The matrix", singular, ", and none is left for row ", first_row + row);
      case Kind::nonfinite_entry: return "The matrix has NaN or Inf" + place;
      case Kind::overflow: return "The factors overflow" + place;
      case Kind::missing_diagonal: break;
    }
    return "Matrix is missing diagonal entry" + place;
  }
};

// Why something cannot be made or kept, in the words of the view. All ranks have the same.
using Obstacle = std::optional<std::string>;

// The gravest kind of failure that any rank has. Collective.
inline std::optional<Failure> gravest_failure(Ranks &ranks, const std::optional<Failure> &own) {
  const auto gravest = static_cast<int>(ranks.max(own ? static_cast<int>(own->kind) : -1));
  if (gravest < 0) return std::nullopt;
  const auto kind = static_cast<Failure::Kind>(gravest);
  return Failure{kind, own && own->kind == kind ? own->row : Failure::on_another_rank};
}

}  // namespace gpupc
