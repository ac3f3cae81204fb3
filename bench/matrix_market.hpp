#pragma once
#include "system.hpp"

namespace bench {

// Reads a square, real or integer matrix in coordinate format. Throws with the line and the cause of any fault.
System read_matrix_market(const std::string &path);

}  // namespace bench
