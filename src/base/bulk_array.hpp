#pragma once
#include <sys/mman.h>

#include <cstdlib>
#include <new>
#include <utility>
#include <vector>

#include "base/threads.hpp"

namespace gpupc {

// Leaves new elements unset, so that the threads that fill an array also take its page faults, and asks for huge
// pages, which make those faults few. On large matrices they would otherwise cost more than the analysis.
template <class T>
struct BulkAllocator {
  using value_type = T;
  BulkAllocator() = default;
  template <class U>
  explicit BulkAllocator(const BulkAllocator<U> &) {}

  T *allocate(std::size_t count) {
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const std::size_t bytes = count * sizeof(T);
    const bool large = bytes >= huge_page;
    const std::size_t whole_pages = (bytes + huge_page - 1) / huge_page * huge_page;
    void *memory = large ? std::aligned_alloc(huge_page, whole_pages) : std::malloc(bytes);
    if (!memory) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    if (large) madvise(memory, whole_pages, MADV_HUGEPAGE);
#endif
    return static_cast<T *>(memory);
  }
  void deallocate(T *memory, std::size_t) { std::free(memory); }
  void construct(T *) {}
  void construct(T *at, const T &value) { *at = value; }
  bool operator==(const BulkAllocator &) const { return true; }
  bool operator!=(const BulkAllocator &) const { return false; }
};

template <class T>
using BulkArray = std::vector<T, BulkAllocator<T>>;
using Indices = BulkArray<int>;

// Each thread takes the page faults of its own range, which later, scattered writes would have to queue for.
inline Indices filled_indices(int size, int value) {
  Indices indices(size);
  for_each_part(part_count(size, 16 * rows_per_thread), size,
                [&](int, int begin, int end) { std::fill(indices.data() + begin, indices.data() + end, value); });
  return indices;
}

template <class T>
BulkArray<T> bulk_copy(const T *from, std::size_t size) {
  BulkArray<T> copy(size);
  for_each_part(part_count(size, 16 * rows_per_thread), size, [&](int, std::size_t begin, std::size_t end) {
    std::copy(from + begin, from + end, copy.data() + begin);
  });
  return copy;
}

}  // namespace gpupc
