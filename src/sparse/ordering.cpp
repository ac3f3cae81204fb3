#include "sparse/ordering.hpp"

namespace gpupc {
namespace {

// A stable counting sort of the rows by their level, whose array becomes the ranks.
Levels sort_by_level(Indices level, int count) {
  const int rows = static_cast<int>(level.size());
  const int parts = part_count(rows, std::max<std::size_t>(rows_per_thread, count));
  std::vector<std::vector<int>> next(parts);
  for_each_part(parts, rows, [&](int part, int begin, int end) {
    next[part].assign(count + std::size_t{16}, 0);  // the spare cache line keeps threads' counters apart
    for (int i = begin; i < end; ++i) ++next[part][level[i]];
  });
  Levels levels{Indices(rows), std::move(level), std::vector<int>(count + std::size_t{1}, rows)};
  for (int each = 0, position = 0; each < count; ++each) {
    levels.start[each] = position;
    for (std::vector<int> &own : next) position += std::exchange(own[each], position);
  }
  for_each_part(parts, rows, [&](int part, int begin, int end) {
    for (int i = begin; i < end; ++i) {
      levels.rank[i] = next[part][levels.rank[i]]++;
      levels.order[levels.rank[i]] = i;
    }
  });
  return levels;
}

Indices unvisited(int rows) {
  Indices level(rows);
  for_each_index(rows, [&](int i) { level[i] = -1; });
  return level;
}

void sort_row(int *first, int *last) {
  if (last - first > 32) return std::sort(first, last);
  for (int *next = first; next < last; ++next) {
    const int value = *next;
    int *hole = next;
    for (; hole > first && hole[-1] > value; --hole) *hole = hole[-1];
    *hole = value;
  }
}

}  // namespace

Levels colour(PatternView graph) {
  Indices colours = unvisited(graph.rows);
  std::vector<int> taken_by;  // for colours from 64 on: the last row with a neighbour of that colour
  int count = 0;
  for (int i = 0; i < graph.rows; ++i) {
    std::uint64_t taken = 0;
    for (const int j : graph[i]) {
      if (j >= i) break;
      if (colours[j] < 64) {
        taken |= std::uint64_t{1} << colours[j];
      } else {
        taken_by[colours[j]] = i;
      }
    }
    int first_free = ~taken ? __builtin_ctzll(~taken) : 64;
    while (first_free >= 64 && first_free < count && taken_by[first_free] == i) ++first_free;
    if (first_free == count) taken_by.resize(++count, -1);
    colours[i] = first_free;
  }
  return sort_by_level(std::move(colours), count);
}

Levels schedule(PatternView graph, const Indices &sequence) {
  Indices level = unvisited(graph.rows);
  int count = 0;
  const bool natural = sequence.empty();
  for (int position = 0; position < graph.rows; ++position) {
    const int i = natural ? position : sequence[position];
    int deepest = -1;
    for (const int j : graph[i]) {
      if (natural && j >= i) break;
      deepest = std::max(deepest, level[j]);
    }
    level[i] = deepest + 1;
    count = std::max(count, deepest + 2);
  }
  return sort_by_level(std::move(level), count);
}

Indices inverse_permutation(const Indices &order) {
  Indices rank(order.size());
  for_each_index(static_cast<int>(order.size()), [&](int position) { rank[order[position]] = position; });
  return rank;
}

std::pair<Pattern, Pattern> split(PatternView pattern, const Levels &levels) {
  Pattern lower, upper;
  lower.start.resize(pattern.rows + std::size_t{1});
  upper.start.resize(pattern.rows + std::size_t{1});
  const int *rank = levels.rank.data();
  for_each_index(pattern.rows, [&](int i) {
    int before = 0, after = 0;
    for (const int j : pattern[i]) before += rank[j] < rank[i], after += rank[j] > rank[i];
    lower.start[rank[i] + 1] = before;
    upper.start[rank[i] + 1] = after;
  });
  lower.allocate_rows();
  upper.allocate_rows();
  for_each_index(pattern.rows, [&](int i) {
    const int p = rank[i];
    int *const lower_first = lower.column.data() + lower.start[p], *lower_last = lower_first;
    int *const upper_first = upper.column.data() + upper.start[p], *upper_last = upper_first;
    for (const int j : pattern[i]) {
      if (j != i) *(rank[j] < p ? lower_last : upper_last)++ = rank[j];
    }
    sort_row(lower_first, lower_last);
    sort_row(upper_first, upper_last);
  });
  return {std::move(lower), std::move(upper)};
}

}  // namespace gpupc
