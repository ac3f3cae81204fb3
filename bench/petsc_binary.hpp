// Files from PETSc's binary viewer. They must have this PETSc's index and scalar types.
#pragma once
#include "files.hpp"

namespace bench {

bool is_petsc_binary(const std::string &path);
// The block size is the one in PATH.info.
SystemFile read_petsc_system(const std::string &path);
Columns read_petsc_columns(const std::string &path, int rows);

}  // namespace bench
