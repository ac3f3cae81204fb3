#include "petsc/resident/lazy_zeros.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <memory>
#include <utility>

#include "petsc/compat.hpp"
#include "petsc/resident/stock_code.hpp"

namespace gpupc {
namespace {

constexpr std::size_t least_lazy_bytes = 1 << 20;

decltype(PetscTrMalloc) petscs_allocator = nullptr;

// Linux gives zeros for private memory that was discarded.
void zero_lazily(char *array, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void *first_page = array;
  std::size_t from_first_page = bytes;
  const bool has_pages = std::align(page, page, first_page, from_first_page) != nullptr;
  const std::size_t head = bytes - from_first_page, tail = from_first_page % page;
  if (has_pages && madvise(first_page, from_first_page - tail, MADV_DONTNEED) == 0) {
    std::memset(array, 0, head);
    std::memset(array + bytes - tail, 0, tail);
  } else {
    std::memset(array, 0, bytes);
  }
}

PetscErrorCode allocate(std::size_t bytes, PetscBool clear, int line, const char function[], const char file[],
                        void **array) {
  if (!clear || bytes < least_lazy_bytes) return petscs_allocator(bytes, clear, line, function, file, array);
  const PetscErrorCode code = petscs_allocator(bytes, PETSC_FALSE, line, function, file, array);
  if (code == PETSC_SUCCESS) zero_lazily(static_cast<char *>(*array), bytes);
  return code;
}

}  // namespace

// A user's allocator may return memory of any kind, so it is left alone.
void start_lazy_zeros() {
  if (PetscTrMalloc == allocate || petsc_is_static() || !is_petsc_code(PetscTrMalloc)) return;
  petscs_allocator = std::exchange(PetscTrMalloc, allocate);
}

void stop_lazy_zeros() {
  if (PetscTrMalloc == allocate) PetscTrMalloc = petscs_allocator;
}

}  // namespace gpupc
