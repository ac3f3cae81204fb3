// Fill and powers are both sets of vertices within a few steps of a row. Rows do not depend on each other, so they
// can be counted, on many threads, before anything is stored.
#include "linalg/reach.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

namespace gpupc {
namespace {

enum class Paths {
  all,
  // Those that pass only through vertices eliminated before the row, and end at one eliminated after it. They give
  // U's row in ILU(depth - 1), by the fill path theorem.
  fill
};

// A breadth-first search of at most `depth` steps.
class Search {
 public:
  Search(PatternView graph, int depth, Paths paths, const Indices &inverse_order)
      : graph_(graph), depth_(depth), paths_(paths), inverse_order_(inverse_order), seen_by_(graph.rows, -1) {}

  const std::vector<int> &from(int row) {
    found_.clear();
    queue_.assign(1, row);
    seen_by_[row] = row;
    std::size_t head = 0;
    for (int step = 0; step < depth_ && head < queue_.size(); ++step) {
      for (const std::size_t end = queue_.size(); head < end; ++head) {
        for (const int vertex : graph_[queue_[head]]) {
          if (std::exchange(seen_by_[vertex], row) == row) continue;
          const bool earlier = inverse_order_.empty() ? vertex < row : inverse_order_[vertex] < inverse_order_[row];
          if (paths_ == Paths::all || earlier) queue_.push_back(vertex);
          if (paths_ == Paths::all || !earlier) found_.push_back(vertex);
        }
      }
    }
    return found_;
  }

 private:
  PatternView graph_;
  int depth_;
  Paths paths_;
  const Indices &inverse_order_;
  Indices seen_by_;
  std::vector<int> queue_, found_;
};

// From a sample of rows, without its longest few, so that one dense row does not speak for its neighbours.
std::int64_t estimate_entries(Search search, int rows) {
  constexpr int samples = 128, left_out = 4;
  if (rows < 8 * samples) return 0;
  std::vector<std::int64_t> lengths;
  for (std::int64_t k = 0; k < samples; ++k) {
    const std::int64_t jitter = k * 2654435761 % (rows / samples);
    lengths.push_back(static_cast<std::int64_t>(search.from(static_cast<int>(k * (rows / samples) + jitter)).size()));
  }
  std::sort(lengths.begin(), lengths.end());
  return std::accumulate(lengths.begin(), lengths.end() - left_out, std::int64_t{0}) * rows / samples;
}

BoundedPattern reach(PatternView graph, int depth, Paths paths, const Indices &inverse_order, std::int64_t limit) {
  const auto new_search = [&] { return Search(graph, depth, paths, inverse_order); };
  const std::int64_t estimate = estimate_entries(new_search(), graph.rows);
  if (estimate > limit + limit / 4) return {std::nullopt, estimate};

  HostPattern result(graph.rows, graph.columns);
  const int parts = part_count(graph.rows, rows_per_thread);
  std::atomic<std::int64_t> total{0};
  for_each_part(parts, graph.rows, [&](int, int begin, int end) {
    Search search = new_search();
    constexpr std::int64_t entries_between_reports = 65536;
    std::int64_t unreported = 0;
    for (int row = begin; row < end; ++row) {
      const auto length = static_cast<int>(search.from(row).size());
      result.start[row + 1] = length;
      unreported += length;
      if (unreported <= entries_between_reports) continue;
      total += unreported;
      unreported = 0;
      if (total > limit) return;
    }
    total += unreported;
  });
  if (total > limit) return {std::nullopt, std::max(estimate, total.load())};

  result.allocate_rows();
  for_each_part(parts, graph.rows, [&](int, int begin, int end) {
    Search search = new_search();
    for (int row = begin; row < end; ++row) {
      const std::vector<int> &found = search.from(row);
      int *first = result.column.data() + result.start[row];
      std::sort(first, std::copy(found.begin(), found.end(), first));
    }
  });
  return {std::move(result), total};
}

}  // namespace

BoundedPattern with_fill(PatternView pattern, Twins twins, const Indices &inverse_order, int fill_level,
                         std::int64_t limit) {
  const bool symmetric = twins == Twins::all_stored;
  const int depth = std::min(fill_level, pattern.rows) + 1;
  const BoundedPattern upper = reach(pattern, depth, Paths::fill, inverse_order, symmetric ? limit / 2 : limit);
  if (!upper.pattern) return {std::nullopt, (symmetric ? 2 : 1) * upper.entries};
  BoundedPattern own_lower;
  if (!symmetric)
    own_lower = reach(transposed(pattern).view(), depth, Paths::fill, inverse_order, limit - upper.entries);
  const BoundedPattern &lower = symmetric ? upper : own_lower;  // by columns
  if (!lower.pattern) return {std::nullopt, upper.entries + lower.entries};
  return {pattern_union(upper.pattern->view(), transposed(lower.pattern->view()).view()),
          upper.entries + lower.entries};
}

BoundedPattern power_of(PatternView triangle, int exponent, std::int64_t limit) {
  return reach(triangle, exponent, Paths::all, Indices(), limit);
}

}  // namespace gpupc
