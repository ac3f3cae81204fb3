// Matrix Market files of real or integer numbers, plain or compressed by gzip. A fault throws, with its line and cause.
#pragma once
#include "columns.hpp"
#include "system.hpp"

namespace bench {

// A square matrix in coordinate format.
System read_matrix_market(const std::string &path);
// A matrix of that many rows, in array or coordinate format.
Columns read_matrix_market_columns(const std::string &path, int rows);

}  // namespace bench
