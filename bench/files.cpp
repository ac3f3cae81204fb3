#include "files.hpp"

#include <filesystem>

#include "matrix_market.hpp"
#include "petsc_binary.hpp"

namespace bench {

SystemFile read_system(const std::string &path) {
  SystemFile file = is_petsc_binary(path) ? read_petsc_system(path) : SystemFile{read_matrix_market(path), {}};
  const std::filesystem::path name(path);
  file.system.name = name.extension() == ".gz" ? name.stem().stem() : name.stem();
  return file;
}

Columns read_columns(const std::string &path, int rows) {
  return is_petsc_binary(path) ? read_petsc_columns(path, rows) : read_matrix_market_columns(path, rows);
}

}  // namespace bench
