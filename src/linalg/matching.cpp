// With the costs -log |a_ij|, the largest product is the cheapest assignment. That is found by shortest augmenting
// paths, under potentials for the rows and columns that keep every slack, cost - row's - column's, from being negative,
// and that of a matched entry at zero. So the exponentials of the potentials are the scales.
#include "linalg/matching.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <tuple>

namespace gpupc {
namespace {

constexpr int none = -1;
// Of a cost: what the rounding of logarithms and potentials may leave.
constexpr double rounding = 1e-12;
// Of a potential: a vector's entry times two scales stays finite, and so does its square.
constexpr double largest_potential = 150;

class Assignment {
 public:
  Assignment(PatternView pattern, const std::vector<double> &magnitudes)
      : pattern_(pattern),
        cost_(magnitudes.size()),
        of_row_(pattern.rows, 0),
        of_column_(pattern.rows, 0),
        column_of_(pattern.rows, none),
        row_of_(pattern.rows, none),
        distance_(pattern.rows, HUGE_VAL),
        reached_from_(pattern.rows) {
    for_each_index(pattern.entries(), [&](int at) { cost_[at] = -std::log(magnitudes[at]); });
    start_potentials();
    match_without_slack();
  }

  // Returns false if no path leads from the row to a free column.
  bool match(int row) {
    if (column_of_[row] != none) return true;
    const int free_column = search_from(row);
    if (free_column == none) return false;
    move_potentials(row, distance_[free_column]);
    for (int column = free_column; column != none;) {
      row_of_[column] = reached_from_[column];
      std::swap(column, column_of_[reached_from_[column]]);
    }
    for (const int column : reached_) distance_[column] = HUGE_VAL;
    return true;
  }

  // Once all rows are matched.
  Matching result() const {
    Matching matching{column_of_, std::vector<double>(size(), 1), std::vector<double>(size(), 1)};
    if (diagonal_has_no_slack()) std::iota(matching.column_of.begin(), matching.column_of.end(), 0);
    // Adding one number to the rows' potentials, and taking it from the columns', changes no slack.
    double lowest = HUGE_VAL, highest = -HUGE_VAL;
    for (int i = 0; i < size(); ++i) {
      lowest = std::min({lowest, of_row_[i], -of_column_[i]});
      highest = std::max({highest, of_row_[i], -of_column_[i]});
    }
    if (highest - lowest > 2 * largest_potential) return matching;
    for (int i = 0; i < size(); ++i) {
      matching.row_scale[i] = std::exp(of_row_[i] - (lowest + highest) / 2);
      matching.column_scale[i] = std::exp(of_column_[i] + (lowest + highest) / 2);
    }
    return matching;
  }

 private:
  int size() const { return pattern_.rows; }
  // Infinite for a stored zero.
  double slack(int row, int at) const { return cost_[at] - of_row_[row] - of_column_[pattern_.column[at]]; }

  double diagonal_slack(int row) const {
    const Span columns = pattern_[row];
    const int *found = std::lower_bound(columns.first, columns.last, row);
    return found != columns.last && *found == row ? slack(row, static_cast<int>(found - pattern_.column)) : HUGE_VAL;
  }

  bool diagonal_has_no_slack() const {
    for (int row = 0; row < size(); ++row) {
      if (diagonal_slack(row) > rounding) return false;
    }
    return true;
  }

  // Each row, and then each column, gets an entry without slack, unless it has only zeros.
  void start_potentials() {
    std::vector<double> least_in_column(size(), HUGE_VAL);
    for (int row = 0; row < size(); ++row) {
      const int begin = pattern_.start[row], end = pattern_.start[row + 1];
      const double least = begin < end ? *std::min_element(cost_.begin() + begin, cost_.begin() + end) : HUGE_VAL;
      of_row_[row] = std::isfinite(least) ? least : 0;
      for (int at = begin; at < end; ++at) {
        least_in_column[pattern_.column[at]] = std::min(least_in_column[pattern_.column[at]], slack(row, at));
      }
    }
    for (int column = 0; column < size(); ++column) {
      if (std::isfinite(least_in_column[column])) of_column_[column] = least_in_column[column];
    }
  }

  // The diagonal comes first, so that ties move few columns.
  void match_without_slack() {
    for (int row = 0; row < size(); ++row) {
      if (diagonal_slack(row) <= 0) column_of_[row] = row_of_[row] = row;
    }
    for (int row = 0; row < size(); ++row) {
      for (int at = pattern_.start[row]; at < pattern_.start[row + 1] && column_of_[row] == none; ++at) {
        const int column = pattern_.column[at];
        if (row_of_[column] != none || slack(row, at) > 0) continue;
        column_of_[row] = column;
        row_of_[column] = row;
      }
    }
  }

  // Dijkstra's search over the slacks, which goes on from a column through its row. Returns the nearest free column.
  int search_from(int first_row) {
    // Among columns at one distance, the one that was reached first comes first, so that the search stays near.
    using Candidate = std::tuple<double, std::size_t, int>;
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> frontier;
    int nearest_free = none;
    double limit = HUGE_VAL;
    reached_.clear();
    const auto reach_columns_of = [&](int row, double so_far) {
      for (int at = pattern_.start[row]; at < pattern_.start[row + 1]; ++at) {
        const int column = pattern_.column[at];
        const double own_slack = slack(row, at), distance = so_far + (own_slack > rounding ? own_slack : 0);
        if (distance >= std::min(limit, distance_[column])) continue;
        if (distance_[column] == HUGE_VAL) reached_.push_back(column);
        distance_[column] = distance;
        reached_from_[column] = row;
        if (row_of_[column] == none) {
          nearest_free = column;
          limit = distance;
        } else {
          frontier.emplace(distance, reached_.size(), column);
        }
      }
    };
    reach_columns_of(first_row, 0);
    while (!frontier.empty() && std::get<0>(frontier.top()) < limit) {
      const auto [distance, turn, column] = frontier.top();
      frontier.pop();
      if (distance == distance_[column]) reach_columns_of(row_of_[column], distance);
    }
    return nearest_free;
  }

  // Takes the slack out of the path that was found.
  void move_potentials(int first_row, double path_length) {
    of_row_[first_row] += path_length;
    for (const int column : reached_) {
      const double lead = path_length - distance_[column];
      if (lead <= 0) continue;
      of_column_[column] -= lead;
      of_row_[row_of_[column]] += lead;
    }
  }

  PatternView pattern_;
  std::vector<double> cost_, of_row_, of_column_;
  Indices column_of_, row_of_;
  // Of the last search, by column.
  std::vector<double> distance_;
  std::vector<int> reached_from_, reached_;
};

}  // namespace

std::variant<Matching, UnmatchedRow> maximum_product_matching(PatternView pattern,
                                                              const std::vector<double> &magnitudes) {
  Assignment assignment(pattern, magnitudes);
  for (int row = 0; row < pattern.rows; ++row) {
    if (!assignment.match(row)) return UnmatchedRow{row};
  }
  return assignment.result();
}

}  // namespace gpupc
