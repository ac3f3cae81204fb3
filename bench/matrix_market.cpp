#include "matrix_market.hpp"

#include <zlib.h>

#include <array>
#include <cmath>
#include <cstring>
#include <iterator>
#include <limits>
#include <memory>
#include <sstream>
#include <stdexcept>

namespace bench {
namespace {

// zlib passes a plain file through.
std::string contents_of(const std::string &path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw std::runtime_error(path + ": " + std::strerror(errno));
  std::string text;
  std::vector<char> piece(1 << 20);
  while (!gzeof(file.get())) {
    const int size = gzread(file.get(), piece.data(), piece.size());
    // Asked after each read: from zlib 1.3.2 on, the next one forgets that the file was cut short.
    int status = Z_OK;
    const char *path_and_cause = gzerror(file.get(), &status);
    if (status != Z_OK) throw std::runtime_error(path_and_cause);
    text.append(piece.data(), size);
  }
  return text;
}

// As strtod does, and also as Fortran writes them: 1.5D+03, and 1.5-100 where the exponent has three digits. Returns
// the number's end.
const char *read_number(const char *start, double &number) {
  char *end = nullptr;
  number = std::strtod(start, &end);
  const bool has_letter = *end == 'D' || *end == 'd';
  const bool lacks_letter = (*end == '+' || *end == '-') && std::strspn(end + 1, "0123456789") == 3;
  if (end == start || !(has_letter || lacks_letter)) return end;
  const std::string as_in_c = std::string(start, end - start) + 'e' + (has_letter ? end + 1 : end);
  number = std::strtod(as_in_c.c_str(), &end);
  return start + (end - as_in_c.c_str()) - (has_letter ? 0 : 1);
}

class Reader {
 public:
  // Reads up to the first entry.
  explicit Reader(const std::string &path) : path_(path), text_(contents_of(path)) {
    read_banner();
    read_sizes();
  }

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  bool is_array() const { return is_array_; }

  // With the mirror images that a symmetric file leaves out.
  std::vector<Entry> read_entries() {
    std::vector<Entry> entries;
    long count = 0;
    for (; next_data_line(); ++count) {
      if (count == promised_) fail("there are more entries than the " + std::to_string(promised_) + " promised");
      const Entry entry = is_array_ ? array_entry(count) : coordinate_entry();
      if (!std::isfinite(entry.value)) fail("the value in '" + line_ + "' is not finite");
      entries.push_back(entry);
      if (symmetry_ == "general" || entry.row == entry.column) continue;
      entries.push_back({entry.column, entry.row, symmetry_ == "symmetric" ? entry.value : -entry.value});
    }
    if (count < promised_) {
      fail("the file ends after " + std::to_string(count) + " of " + std::to_string(promised_) + " entries");
    }
    return entries;
  }

  [[noreturn]] void fail(const std::string &cause) const {
    throw std::runtime_error(path_ + ", line " + std::to_string(line_number_) + ": " + cause);
  }

 private:
  // Skips blank lines, and trims the one that it finds.
  bool next_line() {
    while (std::getline(text_, line_)) {
      if (++line_number_ == 1 && line_.rfind("\xEF\xBB\xBF", 0) == 0) line_.erase(0, 3);
      line_.erase(line_.find_last_not_of(" \t\r") + 1);
      line_.erase(0, line_.find_first_not_of(" \t\r"));
      if (!line_.empty()) return true;
    }
    return false;
  }

  bool next_data_line() {
    while (next_line()) {
      if (line_[0] != '%') return true;
    }
    return false;
  }

  void read_banner() {
    if (!next_line()) fail("the file is empty");
    for (char &letter : line_) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    std::istringstream stream(line_);
    const std::vector<std::string> words{std::istream_iterator<std::string>(stream), {}};
    if (words.size() != 5 || (words[0] != "%%matrixmarket" && words[0] != "%matrixmarket") || words[1] != "matrix") {
      fail(
          "expected plain text that starts like '%%MatrixMarket matrix coordinate real general', that text "
          "compressed by gzip, or an uncompressed PETSc binary file");
    }
    is_array_ = words[2] == "array";
    if (!is_array_ && words[2] != "coordinate") fail("the format is '" + words[2] + "', not coordinate or array");
    if (words[3] != "real" && words[3] != "integer") fail("the field is '" + words[3] + "', not real or integer");
    symmetry_ = words[4] == "hermitian" ? "symmetric" : words[4];
    if (symmetry_ != "general" && symmetry_ != "symmetric" && symmetry_ != "skew-symmetric") {
      fail("the symmetry is '" + symmetry_ + "', not general, symmetric or skew-symmetric");
    }
    if (is_array_ && symmetry_ != "general") fail("an array must be general, not " + symmetry_);
  }

  void read_sizes() {
    if (!next_data_line()) fail("the file ends before the line of sizes");
    const Numbers sizes = is_array_ ? numbers(2, "two numbers (rows and columns)")
                                    : numbers(3, "three numbers (rows, columns and entries)");
    const auto size = [&](double number) { return whole(number, 0, std::numeric_limits<int>::max() / 2, "the size"); };
    rows_ = size(sizes[0]);
    columns_ = size(sizes[1]);
    promised_ = is_array_ ? long{rows_} * columns_ : size(sizes[2]);
    if (symmetry_ != "general" && rows_ != columns_) fail("a " + symmetry_ + " matrix must be square");
  }

  using Numbers = std::array<double, 3>;
  Numbers numbers(int count, const char *expected) const {
    Numbers found{};
    const char *at = line_.c_str();
    bool good = true;
    for (int k = 0; k < count; ++k) {
      const char *end = read_number(at, found[k]);
      good = good && end != at && (*end == ' ' || *end == '\t' || *end == '\0');
      at = end;
    }
    if (good && at == line_.c_str() + line_.size()) return found;
    fail(std::string("expected ") + expected + ", but found '" + line_.substr(0, 80) + "'");
  }

  int whole(double number, int least, int most, const char *what) const {
    if (number >= least && number <= most && number == std::floor(number)) return static_cast<int>(number);
    fail(std::string(what) + " in '" + line_ + "' is not a whole number from " + std::to_string(least) + " to " +
         std::to_string(most));
  }

  Entry array_entry(long place) const {
    return {static_cast<int>(place % rows_), static_cast<int>(place / rows_), numbers(1, "one number")[0]};
  }

  Entry coordinate_entry() {
    const auto [row, column, value] = numbers(3, "three numbers (row, column and value)");
    const Entry entry{whole(row, 1, rows_, "the row") - 1, whole(column, 1, columns_, "the column") - 1, value};
    has_lower_ |= entry.row > entry.column;
    has_upper_ |= entry.row < entry.column;
    if (symmetry_ != "general" && has_lower_ && has_upper_)
      fail("a " + symmetry_ + " file must hold only one triangle");
    return entry;
  }

  std::string path_;
  std::istringstream text_;
  std::string line_, symmetry_;
  long line_number_ = 0, promised_ = 0;
  int rows_ = 0, columns_ = 0;
  bool is_array_ = false, has_lower_ = false, has_upper_ = false;
};

}  // namespace

System read_matrix_market(const std::string &path) {
  Reader reader(path);
  if (reader.is_array()) reader.fail("the format is 'array', but only coordinate is read for the matrix");
  if (reader.rows() != reader.columns() || reader.rows() == 0) reader.fail("the matrix must be square and not empty");
  return assemble(path, reader.rows(), reader.read_entries());
}

Columns read_matrix_market_columns(const std::string &path, int rows) {
  constexpr int most_columns = 100;
  Reader reader(path);
  if (reader.rows() != rows || reader.columns() < 1 || reader.columns() > most_columns) {
    reader.fail("expected the matrix's " + std::to_string(rows) + " rows, and 1 to " + std::to_string(most_columns) +
                " columns, but the size is " + std::to_string(reader.rows()) + " x " +
                std::to_string(reader.columns()));
  }
  Columns columns(reader.columns(), std::vector<double>(rows));
  for (const Entry &entry : reader.read_entries()) columns[entry.column][entry.row] += entry.value;
  return columns;
}

}  // namespace bench
