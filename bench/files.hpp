// The user's files. Each is a PETSc binary file or a Matrix Market one, whichever it starts like. Faults throw.
#pragma once
#include "columns.hpp"
#include "system.hpp"

namespace bench {

struct SystemFile {
  System system;
  std::vector<double> rhs;  // the vector that follows the matrix in a binary file; empty if there is none
};

SystemFile read_system(const std::string &path);
// Vectors of that length: all of a binary file's, or the columns of a Matrix Market file.
Columns read_columns(const std::string &path, int rows);

}  // namespace bench
