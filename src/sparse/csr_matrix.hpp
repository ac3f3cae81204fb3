#pragma once
#include <climits>

#include "opencl/device.hpp"
#include "sparse/pattern.hpp"

namespace gpupc {

// How stored values stand for a matrix; as in kernels/csr.cl.
namespace form {
constexpr int plain = 0;
constexpr int entrywise = 1;   // stored as scalars, read as blocks
constexpr int mirrored = 2;    // the lower triangle is the transpose of the upper one,
constexpr int hermitian = 4;   // conjugated
constexpr int transposed = 8;  // the matrix is the transpose of the stored one
}  // namespace form

struct DevicePattern {
  Buffer start;
  Buffer column;

  auto arguments() const { return std::tie(start, column); }
};

inline DevicePattern upload_pattern(const Device &device, PatternView pattern) {
  const std::size_t start_bytes = sizeof(int) * (pattern.rows + std::size_t{1});
  DevicePattern copy{device.allocate(start_bytes), device.allocate(sizeof(int) * pattern.entries())};
  device.write(copy.start, pattern.start, start_bytes);
  device.write(copy.column, pattern.column, copy.column.bytes());
  return copy;
}

// A pattern on the device, with its row offsets also on the host. Columns that the device made come to the host
// only if they are asked for.
class SharedPattern {
 public:
  SharedPattern(const Device &owner, Pattern pattern)
      : device(upload_pattern(owner, pattern.view())), owner_(owner), host_(std::move(pattern)) {}
  SharedPattern(Device owner, Indices start, DevicePattern on_device)
      : device(std::move(on_device)), owner_(std::move(owner)), host_{std::move(start), {}} {}

  // For the rows' lengths only: its columns may be absent.
  PatternView outline() const { return host_.view(); }
  PatternView view() const {
    if (host_.column.empty()) {
      Indices column(host_.start.back());
      owner_.read(device.column, column.data(), device.column.bytes());
      host_.column = std::move(column);
    }
    return host_.view();
  }

  const DevicePattern device;

 private:
  Device owner_;
  mutable Pattern host_;
};

// Block CSR on the device, in full precision, with blocks by columns.
struct CsrMatrix {
  DevicePattern pattern;
  Buffer values;
  int form = form::plain;

  auto arguments() const { return std::tie(pattern.start, pattern.column, values, form); }
};

// A few integers that kernels lower with atomic_min to name the first row that has some fault.
class FirstRows {
 public:
  static constexpr int none = INT_MAX;

  FirstRows(Device device, int slots)
      : device_(std::move(device)), slots_(slots), buffer_(device_.upload(std::vector<int>(slots, none))) {}
  const Buffer &buffer() const { return buffer_; }
  std::vector<int> read() const { return device_.download<int>(buffer_, slots_); }

 private:
  Device device_;
  int slots_;
  Buffer buffer_;
};

// The slots in which packing kernels report; as in kernels/pack.cl.
enum PackReport { nonfinite_row, beyond_single, pack_report_slots };

// A block diagonal that is packed with a matrix.
struct Diagonal {
  Buffer blocks;
  bool transposed = false;
};

}  // namespace gpupc
