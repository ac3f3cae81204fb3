#pragma once
#include <memory>

#include "precond/settings.hpp"
#include "sparse/ordering.hpp"
#include "sparse/sliced_matrix.hpp"

namespace gpupc {

// The pattern of a strictly lower triangle, and of its transpose.
struct TrianglePattern {
  std::shared_ptr<const SharedPattern> rows;
  std::shared_ptr<const SharedPattern> columns;

  static TrianglePattern of(const Device &device, Pattern lower);
  PatternView outline() const { return rows->outline(); }
  PatternView view() const { return rows->view(); }
  bool operator==(const TrianglePattern &other) const { return rows == other.rows; }
};

// Upper triangles are kept as their transposes, so that one code serves both. For a symmetric pattern the two
// members are the same objects.
struct TrianglePatterns {
  TrianglePattern lower;
  TrianglePattern upper;

  bool symmetric() const { return lower == upper; }
  std::int64_t entries() const { return std::int64_t{lower.outline().entries()} + upper.outline().entries(); }
};

// A run of levels that one launch handles: a wide level, or several narrow ones for a single work-group.
struct Stage {
  int first_level;
  int end_level;
  bool narrow;
};

// All that follows from the matrix's pattern: the order, the fill and the levels. The factors' rows are numbered
// by level.
struct Analysis {
  // `on_device` may be empty. `given` is the order if the settings ask for one.
  Analysis(Device own_device, Variant own_variant, PatternView pattern, DevicePattern on_device, bool symmetric,
           const Settings &settings, Indices given);

  int rows() const { return static_cast<int>(levels.order.size()); }
  Numbering numbering() const { return {levels.rank.data(), order, rank}; }
  Kernel &setup_kernel(std::string_view name) const { return device.kernel(Program::setup, variant, name); }
  // Plans launches for a kernel that gives each row `lanes` work-items.
  std::vector<Stage> stages(int lanes) const;
  Grid grid(const Kernel &kernel, const Stage &stage, int lanes) const;

  Device device;
  Variant variant;
  Indices sequence;  // the order that the user asked for; empty if natural
  Levels levels;
  TrianglePatterns factors;
  Buffer order, rank, level_start;
};

// The most entries that a new pair of triangles can have, with all their copies, in 32-bit indices and the memory
// that is free.
std::int64_t entry_limit(const Device &device, const Variant &variant);
[[noreturn]] void refuse_pattern(const std::string &what, std::int64_t entries, const Device &device,
                                 const Variant &variant);

}  // namespace gpupc
