#pragma once
#include <array>
#include <cstddef>

namespace gpupc {

// How much a set-up for new values renews. Each depth includes those before it. A method of one level has nothing
// between the first and the last.
enum class Depth {
  smoother = 1,  // the finest level, with its damping
  galerkin,      // the coarse levels, from the old prolongators and restrictions
  transfers,     // those too, and so all numbers
  all            // also what was chosen from the values: the recipe, aggregates, matchings and threshold patterns
};

inline const char *name_of(Depth depth) {
  constexpr std::array names{"smoother", "galerkin", "transfers", "all"};
  return names.at(static_cast<std::size_t>(depth) - 1);
}

}  // namespace gpupc
