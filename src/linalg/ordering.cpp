#include "linalg/ordering.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

namespace gpupc {
namespace {

// A stable counting sort of the rows by their level, whose array becomes the inverse order.
LevelSets sort_by_level(Indices level, int count) {
  const int rows = static_cast<int>(level.size());
  const int parts = part_count(rows, std::max<std::size_t>(rows_per_thread, count));
  std::vector<std::vector<int>> next(parts);
  for_each_part(parts, rows, [&](int part, int begin, int end) {
    next[part].assign(count + std::size_t{16}, 0);  // the spare cache line keeps threads' counters apart
    for (int i = begin; i < end; ++i) ++next[part][level[i]];
  });
  LevelSets levels{filled_indices(rows, 0), std::move(level), std::vector<int>(count + std::size_t{1}, rows)};
  for (int each = 0, position = 0; each < count; ++each) {
    levels.start[each] = position;
    for (std::vector<int> &own : next) {
      const int rows_of_part = own[each];
      own[each] = position;
      position += rows_of_part;
    }
  }
  for_each_part(parts, rows, [&](int part, int begin, int end) {
    for (int i = begin; i < end; ++i) {
      levels.inverse_order[i] = next[part][levels.inverse_order[i]]++;
      levels.order[levels.inverse_order[i]] = i;
    }
  });
  return levels;
}

// Cuts the rows into runs that threads can work on side by side, each trailing the one before. A run starts where a
// row needs nothing of the last three quarters of the run before it, as a new plane of a mesh does.
std::vector<int> runs_of(PatternView graph) {
  constexpr int shortest = 2048;
  const int parts = part_count(graph.rows, 8 * rows_per_thread);
  std::vector<std::vector<std::pair<int, int>>> far(parts);  // rows, with their last earlier neighbour
  if (parts > 1) {
    for_each_part(parts, graph.rows, [&](int part, int begin, int end) {
      for (int i = begin; i < end; ++i) {
        int nearest = -1;
        for (const int *at = graph[i].first; at < graph[i].last && *at < i; ++at) nearest = *at;
        if (i - nearest >= shortest) far[part].emplace_back(i, nearest);
      }
    });
  }
  std::vector<int> start{0};
  for (const auto &rows : far) {
    for (const auto &[i, nearest] : rows) {
      const int length = i - start.back();
      if (length >= shortest && nearest - start.back() < length / 4) start.push_back(i);
    }
  }
  start.push_back(graph.rows);
  return start;
}

// Sets level[i] = rule(i, level_of) for each row, where level_of(j) gives the result of a row j < i. The outcome is
// that of one pass in rising order, whatever the number of threads: each takes a run, and waits in level_of for the
// few rows of the run before that are not done yet. On a 160^3 grid, 16 threads make this four to seven times faster.
template <class Rule>
LevelSets levels_by(PatternView graph, const Rule &rule) {
  constexpr int rows_ahead = 32;
  Indices level = filled_indices(graph.rows, -1);
  const std::vector<int> run_start = runs_of(graph);
  const int runs = static_cast<int>(run_start.size()) - 1, parts = std::min(runs, host_threads().count);
  std::atomic<int> next_run{0};
  std::vector<int> highest(parts, -1);
  int *const results = level.data();
  const auto level_of = [results](int j) {
    for (;;) {
      const int known = __atomic_load_n(results + j, __ATOMIC_RELAXED);
      if (known >= 0) return known;
      std::this_thread::yield();
    }
  };
  // Runs are taken in order, so the earliest unfinished one always has a thread.
  for_each_part(parts, parts, [&](int part, int, int) {
    int own_highest = -1;
    for (int run = next_run++; run < runs; run = next_run++) {
      for (int i = run_start[run], end = run_start[run + 1]; i < end; ++i) {
        // Rules read only the first half of each row, which hides the stream from the processor.
        __builtin_prefetch(graph[std::min(i + rows_ahead, end - 1)].first);
        const int result = rule(i, level_of);
        __atomic_store_n(results + i, result, __ATOMIC_RELAXED);
        own_highest = std::max(own_highest, result);
      }
    }
    highest[part] = own_highest;
  });
  return sort_by_level(std::move(level), *std::max_element(highest.begin(), highest.end()) + 1);
}

}  // namespace

LevelSets colour(PatternView graph) {
  return levels_by(graph, [graph](int i, const auto &colour_of) {
    for (int lowest = 0;; lowest += 64) {
      std::uint64_t taken = 0;
      for (const int j : graph[i]) {
        if (j >= i) break;
        const auto offset = static_cast<unsigned>(colour_of(j) - lowest);
        if (offset < 64) taken |= std::uint64_t{1} << offset;
      }
      if (~taken) return lowest + __builtin_ctzll(~taken);
    }
  });
}

LevelSets level_sets(PatternView graph, const Indices &elimination_order) {
  if (elimination_order.empty()) {
    return levels_by(graph, [graph](int i, const auto &level_of) {
      int deepest = -1;
      for (const int j : graph[i]) {
        if (j >= i) break;
        deepest = std::max(deepest, level_of(j));
      }
      return deepest + 1;
    });
  }
  Indices level = filled_indices(graph.rows, -1);
  int count = 0;
  for (const int i : elimination_order) {
    int deepest = -1;
    for (const int j : graph[i]) deepest = std::max(deepest, level[j]);
    level[i] = deepest + 1;
    count = std::max(count, deepest + 2);
  }
  return sort_by_level(std::move(level), count);
}

Indices inverse_permutation(const Indices &order) {
  Indices inverse(order.size());
  for_each_index(static_cast<int>(order.size()), [&](int position) { inverse[order[position]] = position; });
  return inverse;
}

}  // namespace gpupc
