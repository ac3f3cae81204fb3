#pragma once
#include "inclusions.hpp"
#include "system.hpp"

namespace bench {

// A built-in matrix with about size^3 nodes. An unknown name throws, with the known ones.
System make_problem(const std::string &name, int size, Inclusions inclusions = {});

}  // namespace bench
