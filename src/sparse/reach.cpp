// Fill and powers are both sets of vertices within a few steps of a row. Rows do not depend on each other, so they
// can be counted, on many threads, before anything is stored.
#include "sparse/reach.hpp"

#include <atomic>
#include <numeric>

namespace gpupc {
namespace {

// A breadth-first search of at most `depth` steps. With `for_fill` it passes only through vertices eliminated
// before the row and finds those eliminated after it: U's row in ILU(depth - 1), by the fill path theorem.
class Search {
 public:
  Search(PatternView graph, int depth, bool for_fill, const Indices &rank)
      : graph_(graph), depth_(depth), for_fill_(for_fill), rank_(rank), seen_by_(graph.rows, -1) {}

  const std::vector<int> &from(int row) {
    found_.clear();
    queue_.assign(1, row);
    seen_by_[row] = row;
    std::size_t head = 0;
    for (int step = 0; step < depth_ && head < queue_.size(); ++step) {
      for (const std::size_t end = queue_.size(); head < end; ++head) {
        for (const int vertex : graph_[queue_[head]]) {
          if (std::exchange(seen_by_[vertex], row) == row) continue;
          const bool earlier = rank_.empty() ? vertex < row : rank_[vertex] < rank_[row];
          if (!for_fill_ || earlier) queue_.push_back(vertex);
          if (!for_fill_ || !earlier) found_.push_back(vertex);
        }
      }
    }
    return found_;
  }

 private:
  PatternView graph_;
  int depth_;
  bool for_fill_;
  const Indices &rank_;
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

Grown reach(PatternView graph, int depth, bool for_fill, const Indices &rank, std::int64_t limit) {
  const auto new_search = [&] { return Search(graph, depth, for_fill, rank); };
  const std::int64_t estimate = estimate_entries(new_search(), graph.rows);
  if (estimate > limit + limit / 4) return {std::nullopt, estimate};

  Pattern result;
  result.start.resize(graph.rows + std::size_t{1});
  const int parts = part_count(graph.rows, rows_per_thread);
  std::atomic<std::int64_t> total{0};
  for_each_part(parts, graph.rows, [&](int, int begin, int end) {
    Search search = new_search();
    std::int64_t unreported = 0;
    for (int row = begin; row < end; ++row) {
      unreported += result.start[row + 1] = static_cast<int>(search.from(row).size());
      if (unreported > 65536 && (total += std::exchange(unreported, 0)) > limit) return;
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

Grown with_fill(PatternView pattern, bool symmetric, const Indices &rank, int level, std::int64_t limit) {
  const int depth = std::min(level, pattern.rows) + 1;
  const Grown upper = reach(pattern, depth, true, rank, symmetric ? limit / 2 : limit);
  if (!upper.pattern) return {std::nullopt, (symmetric ? 2 : 1) * upper.entries};
  Grown own_lower;
  if (!symmetric) own_lower = reach(transposed(pattern).view(), depth, true, rank, limit - upper.entries);
  const Grown &lower = symmetric ? upper : own_lower;  // by columns
  if (!lower.pattern) return {std::nullopt, upper.entries + lower.entries};
  return {united(upper.pattern->view(), transposed(lower.pattern->view()).view()), upper.entries + lower.entries};
}

Grown power_of(PatternView triangle, int exponent, std::int64_t limit) {
  return reach(triangle, exponent, false, Indices(), limit);
}

}  // namespace gpupc
