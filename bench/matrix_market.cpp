// CHOLMOD reads the file. It forgives much, though: it stops a number at the first odd character, takes an index 0
// to mean that all start at 0, and ignores entries beyond the count. So the lines are first checked for those.
#include "matrix_market.hpp"

#include <cholmod.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iterator>
#include <limits>
#include <memory>
#include <sstream>
#include <stdexcept>

namespace bench {
namespace {

class Checker {
 public:
  explicit Checker(const std::string &path) : path_(path), file_(path) {
    if (!file_) throw std::runtime_error(path + ": " + std::strerror(errno));
  }

  // The file without its comments and blank lines.
  std::string checked_text() {
    check_banner();
    if (!next_line()) fail("the file ends before the line of sizes");
    const std::array<double, 3> sizes = three_numbers("rows, columns and entries");
    for (const double size : sizes) require_whole(size, 0, std::numeric_limits<int>::max() / 2, "the size");
    if (sizes[0] != sizes[1] || sizes[0] == 0) fail("the matrix must be square and not empty");
    const auto promised = static_cast<long>(sizes[2]);
    long count = 0;
    for (; next_line(); ++count) {
      if (count == promised) fail("there are more entries than the " + std::to_string(promised) + " promised");
      check_entry(static_cast<long>(sizes[0]));
    }
    if (count < promised) {
      fail("the file ends after " + std::to_string(count) + " of " + std::to_string(promised) + " entries");
    }
    return std::move(kept_);
  }

 private:
  [[noreturn]] void fail(const std::string &cause) const {
    throw std::runtime_error(path_ + ", line " + std::to_string(line_number_) + ": " + cause);
  }

  bool next_line(bool skip_comments = true) {
    while (std::getline(file_, line_)) {
      if (++line_number_ == 1 && line_.rfind("\xEF\xBB\xBF", 0) == 0) line_.erase(0, 3);
      const std::size_t first = line_.find_first_not_of(" \t\r");
      if (first == std::string::npos || (skip_comments && line_[first] == '%')) continue;
      line_ = line_.substr(first, line_.find_last_not_of(" \t\r") + 1 - first);
      return true;
    }
    return false;
  }

  void check_banner() {
    if (!next_line(false)) fail("the file is empty");
    for (char &letter : line_) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    std::istringstream stream(line_);
    const std::vector<std::string> words{std::istream_iterator<std::string>(stream), {}};
    if (words.size() != 5 || words[0] != "%%matrixmarket" || words[1] != "matrix") {
      fail("expected plain text that starts like '%%MatrixMarket matrix coordinate real general', or a PETSc binary");
    }
    if (words[2] != "coordinate") fail("the format is '" + words[2] + "', but only coordinate is read");
    if (words[3] != "real" && words[3] != "integer") fail("the field is '" + words[3] + "', not real or integer");
    symmetry_ = words[4] == "hermitian" ? "symmetric" : words[4];
    if (symmetry_ != "general" && symmetry_ != "symmetric" && symmetry_ != "skew-symmetric") {
      fail("the symmetry is '" + symmetry_ + "', not general, symmetric or skew-symmetric");
    }
    kept_ = "%%MatrixMarket matrix coordinate real " + symmetry_ + "\n";
  }

  std::array<double, 3> three_numbers(const char *meaning) {
    std::array<double, 3> numbers{};
    const char *at = line_.c_str();
    bool good = line_.size() < 1000;  // CHOLMOD's buffer
    for (double &number : numbers) {
      char *end = nullptr;
      number = std::strtod(at, &end);
      good = good && end != at && (*end == ' ' || *end == '\t' || *end == '\0');
      at = end;
    }
    if (!good || at != line_.c_str() + line_.size()) {
      fail("expected three numbers (" + std::string(meaning) + "), but found '" + line_.substr(0, 80) + "'");
    }
    kept_.append(line_).push_back('\n');
    return numbers;
  }

  void require_whole(double number, long least, long most, const char *what) const {
    if (number >= static_cast<double>(least) && number <= static_cast<double>(most) && number == std::floor(number))
      return;
    fail(std::string(what) + " in '" + line_ + "' is not a whole number from " + std::to_string(least) + " to " +
         std::to_string(most));
  }

  void check_entry(long size) {
    const auto [row, column, value] = three_numbers("row, column and value");
    require_whole(row, 1, size, "the row");
    require_whole(column, 1, size, "the column");
    if (!std::isfinite(value)) fail("the value in '" + line_ + "' is not finite");
    below_ |= row > column, above_ |= row < column;
    if (symmetry_ != "general" && below_ && above_) fail("a " + symmetry_ + " file must hold only one triangle");
  }

  std::string path_;
  std::ifstream file_;
  std::string line_, kept_, symmetry_;
  long line_number_ = 0;
  bool below_ = false, above_ = false;
};

struct Cholmod {
  Cholmod() { cholmod_start(&common); }
  ~Cholmod() {
    cholmod_free_triplet(&triplets, &common);
    cholmod_finish(&common);
  }
  Cholmod(const Cholmod &) = delete;
  Cholmod &operator=(const Cholmod &) = delete;

  cholmod_common common{};
  cholmod_triplet *triplets = nullptr;
};

}  // namespace

System read_matrix_market(const std::string &path) {
  std::string text = Checker(path).checked_text();
  Cholmod cholmod;
  if (FILE *stream = fmemopen(text.data(), text.size(), "r")) {
    cholmod.triplets = cholmod_read_triplet(stream, &cholmod.common);
    static_cast<void>(std::fclose(stream));
  }
  if (!cholmod.triplets) throw std::runtime_error(path + ": CHOLMOD status " + std::to_string(cholmod.common.status));
  const cholmod_triplet &read = *cholmod.triplets;
  std::vector<Entry> entries;
  for (std::size_t k = 0; k < read.nnz; ++k) {
    const Entry entry{static_cast<int *>(read.i)[k], static_cast<int *>(read.j)[k], static_cast<double *>(read.x)[k]};
    entries.push_back(entry);
    if (read.stype != 0 && entry.row != entry.column) entries.push_back({entry.column, entry.row, entry.value});
  }
  return assemble(path, static_cast<int>(read.nrow), entries);
}

}  // namespace bench
