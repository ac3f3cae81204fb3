// A rank counts its own rows and entries with 32-bit integers, whatever the width of PETSc's.
#pragma once
#include <climits>
#include <cstdint>

#include "base/error.hpp"

namespace gpupc {

inline void require_within_rank_limit(std::int64_t count, const char *items) {
  if (count < INT_MAX) return;
  throw Error(Cause::too_large, concat("This rank has at least ", count, " ", items, ", but the limit is ", INT_MAX - 1,
                                       ". Use more ranks"));
}

}  // namespace gpupc
