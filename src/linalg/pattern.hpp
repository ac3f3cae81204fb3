#pragma once
#include <map>
#include <memory>
#include <optional>

#include "device/device.hpp"
#include "linalg/checksum.hpp"
#include "linalg/fingerprint.hpp"

namespace gpupc {

struct DevicePattern {
  Buffer<int> start;
  Buffer<int> column;

  // For PATTERN_PARAMETERS in kernels/linalg/pattern.clh.
  auto arguments() const { return std::tie(start, column); }
};

struct Range {
  int first = 0;
  int count = 0;
};

// Some consecutive rows and columns of a pattern.
struct Region {
  Range rows, columns;

  std::array<int, 4> bounds() const { return {rows.first, rows.count, columns.first, columns.count}; }
};

class Pattern;
// The same pointer means the same pattern, so whatever is derived from a pattern is kept while the pointer stays.
using SharedPattern = std::shared_ptr<const Pattern>;

// An immutable CSR pattern with rising columns. It lives on the device. Its row offsets and its columns come to the
// host only if they are asked for.
class Pattern {
 public:
  Pattern(Device device, HostPattern host, DevicePattern on_device);
  // `known_transpose`, if given, spares computing it.
  Pattern(Device device, int columns, DevicePattern on_device, SharedPattern known_transpose = nullptr);
  static SharedPattern upload(const Device &device, HostPattern host);

  const Device &device() const { return device_; }
  int rows() const { return static_cast<int>(on_device_.start.size()) - 1; }
  int columns() const { return host_.columns; }
  int entries() const { return static_cast<int>(on_device_.column.size()); }
  Region whole() const { return {{0, rows()}, {0, columns()}}; }
  RowOffsets row_offsets() const;
  const DevicePattern &on_device() const { return on_device_; }
  PatternView on_host() const;
  // Of the arrays that it was imported from, as checksums_of gives them.
  const Checksums &imported_checksums() const { return imported_checksums_; }

  // Each of these is computed when first asked for, and kept.
  const PatternFingerprint &fingerprint() const;
  const SharedPattern &transposed() const;
  const SharedPattern &symmetrized_upper() const;
  const SharedPattern &with_twins() const;  // the union with the transpose
  const SharedPattern &in_blocks(int block_size) const;
  const SharedPattern &within(const Region &region) const;
  const SharedPattern &first_rows(int count) const;  // on the same memory

 private:
  friend class PatternImport;

  Device device_;
  DevicePattern on_device_;
  mutable HostPattern host_;  // its columns may be missing, and its offsets too
  mutable std::weak_ptr<const PatternView> on_loan_;
  Checksums imported_checksums_;
  Buffer<int> imported_from_;  // each entry's place in the caller's arrays, if their rows were not sorted
  mutable std::optional<PatternFingerprint> fingerprint_;
  mutable SharedPattern transposed_, symmetrized_upper_, with_twins_, in_blocks_, first_rows_;
  mutable std::map<std::array<int, 4>, SharedPattern> regions_;
};

SharedPattern identity_pattern(const Device &device, int rows);

// How messages number the rows of an imported pattern.
struct GlobalRows {
  std::int64_t first = 0;
  int per_pattern_row = 1;

  std::int64_t global(int row) const { return first + std::int64_t{per_pattern_row} * row; }
};

// For a row that repeats a column, or has one outside the matrix.
[[noreturn]] void refuse_columns_of(int row, GlobalRows rows);

// When an import compares the arrays with the previous pattern. `meanwhile` presumes that they are the same if their
// sizes are, and lets other threads find out while the caller works on.
enum class PatternTest { at_once, meanwhile };

// Turns a caller's arrays into a Pattern. This is the one test of whether a pattern is new: if it is that of
// `previous`, which may be null, the result is that same pointer. A row's columns may come in any order, but
// it throws if one is repeated or outside the matrix.
class PatternImport {
 public:
  // While this lives, the pattern reads the caller's arrays rather than download its own.
  PatternImport(const Device &device, PatternView arrays, const SharedPattern &previous, GlobalRows rows = {},
                PatternTest test = PatternTest::at_once);
  // For arrays on the device, with 32-bit indices. They are copied there.
  PatternImport(const Device &device, int rows, int columns, cl_mem start, cl_mem column,
                const SharedPattern &previous);

  const SharedPattern &pattern() const { return pattern_; }
  // Whether the arrays have that pattern, as they do unless it was presumed. Call it once.
  bool confirm() { return !presumption_ || presumption_->finish() == pattern_->imported_checksums(); }
  // The caller's values in the order of that pattern. They are the same memory unless a row had to be sorted.
  Scalars in_order(const Scalars &values, BlockShape block) const;

 private:
  void find_or_make(PatternView arrays, const SharedPattern &previous, GlobalRows rows, const Device &device,
                    const std::function<DevicePattern()> &copy_to_device);
  static std::shared_ptr<Pattern> sort(const Device &device, PatternView arrays, GlobalRows rows);

  std::optional<HostPattern> downloaded_;
  std::optional<HostChecksums> presumption_;
  std::shared_ptr<const PatternView> loan_;
  SharedPattern pattern_;
};

}  // namespace gpupc
