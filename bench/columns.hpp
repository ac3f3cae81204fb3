#pragma once
#include <vector>

namespace bench {

// Vectors of one length.
using Columns = std::vector<std::vector<double>>;

}  // namespace bench
