#pragma once
#include <algorithm>
#include <cstddef>

#include "base/cores.hpp"
#include "base/thread_pool.hpp"

namespace gpupc {

const ThreadCount &host_threads();
// Leaves all work to the caller's thread. It must come before the pool's first use.
void forbid_threads(const std::string &reason);
// That many threads, counting the caller's.
ThreadPool &host_pool();

inline int part_count(std::size_t size, std::size_t grain) {
  return static_cast<int>(std::clamp<std::size_t>(size / grain, 1, host_threads().count));
}

// Calls body(part, begin, end) for `parts` consecutive ranges that cover [0, size), on several threads.
template <class Index, class Body>
void for_each_part(int parts, Index size, const Body &body) {
  if (parts == 1) return body(0, Index{0}, size);
  const auto bound = [&](int part) { return static_cast<Index>(static_cast<std::size_t>(size) * part / parts); };
  host_pool().run(parts, [&](int part) { body(part, bound(part), bound(part + 1)); });
}

constexpr std::size_t rows_per_thread = 8192;

// Calls body(i) for every i in [0, size), on several threads if there are many.
template <class Body>
void for_each_index(int size, const Body &body) {
  for_each_part(part_count(size, rows_per_thread), size, [&](int, int begin, int end) {
    for (int i = begin; i < end; ++i) body(i);
  });
}

}  // namespace gpupc
