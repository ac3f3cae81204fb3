#pragma once
#include "system.hpp"

namespace bench {

// A built-in matrix with size^3 nodes: poisson, convection, elasticity, reservoir, unstructured or shuffled.
System make_problem(const std::string &name, int size);

}  // namespace bench
