#include "linalg/pattern.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/phase.hpp"
#include "linalg/parallel/items.hpp"
#include "linalg/pattern_product.hpp"
#include "linalg/submatrix.hpp"

namespace gpupc {
namespace {

DevicePattern upload_arrays(const Device &device, PatternView arrays) {
  return {device.upload(arrays.start, arrays.rows + std::size_t{1}), device.upload(arrays.column, arrays.entries())};
}

void require_distinct_columns(const PatternFingerprint &of_sorted, GlobalRows rows) {
  if (of_sorted.first_unsorted_row) refuse_columns_of(*of_sorted.first_unsorted_row, rows);
}

}  // namespace

void refuse_columns_of(int row, GlobalRows rows) {
  throw Error(Cause::argument, concat("The matrix's row ", rows.global(row),
                                      " repeats a column, or has one outside the matrix. Add up repeated entries"));
}

Pattern::Pattern(Device device, HostPattern host, DevicePattern on_device)
    : device_(std::move(device)), on_device_(std::move(on_device)), host_(std::move(host)) {}

Pattern::Pattern(Device device, int columns, DevicePattern on_device, SharedPattern known_transpose)
    : Pattern(std::move(device), HostPattern(0, columns), std::move(on_device)) {
  host_.start.clear();
  transposed_ = std::move(known_transpose);
}

SharedPattern Pattern::upload(const Device &device, HostPattern host) {
  DevicePattern on_device = upload_arrays(device, host.view());
  return std::make_shared<Pattern>(device, std::move(host), std::move(on_device));
}

RowOffsets Pattern::row_offsets() const {
  if (const auto loan = on_loan_.lock()) return *loan;
  if (host_.start.empty()) {
    Indices start(on_device_.start.size());
    device_.read(on_device_.start, start.data(), on_device_.start.bytes());
    host_.start = std::move(start);
  }
  return host_.view();
}

PatternView Pattern::on_host() const {
  if (const auto loan = on_loan_.lock()) return *loan;
  if (host_.column.empty()) {
    Indices column(row_offsets().entries());
    device_.read(on_device_.column, column.data(), on_device_.column.bytes());
    host_.column = std::move(column);
  }
  return host_.view();
}

const PatternFingerprint &Pattern::fingerprint() const {
  if (!fingerprint_) fingerprint_ = fingerprint_of(*this);
  return *fingerprint_;
}

const SharedPattern &Pattern::transposed() const {
  if (transposed_) return transposed_;
  const PhaseScope phase(Phase::analysis);
  transposed_ = transpose_on_device(*this);
  return transposed_;
}

const SharedPattern &Pattern::symmetrized_upper() const {
  if (symmetrized_upper_) return symmetrized_upper_;
  const PhaseScope phase(Phase::analysis);
  symmetrized_upper_ = upload(device_, symmetrize_upper(on_host()));
  return symmetrized_upper_;
}

const SharedPattern &Pattern::with_twins() const {
  if (with_twins_) return with_twins_;
  const PhaseScope phase(Phase::analysis);
  with_twins_ = upload(device_, pattern_union(on_host(), transposed()->on_host()));
  return with_twins_;
}

const SharedPattern &Pattern::in_blocks(int block_size) const {
  if (in_blocks_ && in_blocks_->rows() * block_size == rows()) return in_blocks_;
  const PhaseScope phase(Phase::analysis);
  in_blocks_ = upload(device_, block_pattern(on_host(), block_size));
  return in_blocks_;
}

const SharedPattern &Pattern::within(const Region &region) const {
  SharedPattern &kept = regions_[region.bounds()];
  if (kept) return kept;
  const PhaseScope phase(Phase::analysis);
  kept = pattern_within(*this, region);
  return kept;
}

const SharedPattern &Pattern::first_rows(int count) const {
  if (first_rows_ && first_rows_->rows() == count) return first_rows_;
  const auto first = [](const Buffer<int> &array, std::size_t size) {
    return Buffer<int>(array.first(size * sizeof(int)));
  };
  const DevicePattern arrays{first(on_device_.start, count + 1), first(on_device_.column, row_offsets().start[count])};
  first_rows_ = std::make_shared<const Pattern>(device_, columns(), arrays);
  return first_rows_;
}

SharedPattern identity_pattern(const Device &device, int rows) {
  return Pattern::upload(device, build_pattern(rows, rows, [](int row, auto emit) { emit(row); }));
}

PatternImport::PatternImport(const Device &device, PatternView arrays, const SharedPattern &previous, GlobalRows rows,
                             PatternTest test) {
  if (test == PatternTest::meanwhile && previous && previous->rows() == arrays.rows &&
      previous->columns() == arrays.columns && previous->entries() == arrays.entries()) {
    pattern_ = previous;
    presumption_.emplace().add_pattern(arrays);
    presumption_->start();
    return;
  }
  find_or_make(arrays, previous, rows, device, [&] { return upload_arrays(device, arrays); });
}

PatternImport::PatternImport(const Device &device, int rows, int columns, cl_mem start, cl_mem column,
                             const SharedPattern &previous)
    : downloaded_(std::in_place, rows, columns) {
  Indices &offsets = downloaded_->start;
  const Memory callers_start = Memory::borrowed(start, offsets.size() * sizeof(int));
  device.read(callers_start, offsets.data(), callers_start.bytes());
  if (offsets[0] != 0 || !std::is_sorted(offsets.begin(), offsets.end())) {
    throw Error(Cause::argument, "The matrix's row offsets must rise from 0 and stay under 2^31");
  }
  downloaded_->column.resize(offsets.back());
  const Memory callers_column = Memory::borrowed(column, downloaded_->column.size() * sizeof(int));
  device.read(callers_column, downloaded_->column.data(), callers_column.bytes());
  find_or_make(downloaded_->view(), previous, GlobalRows(), device, [&] {
    return DevicePattern{Buffer<int>(device.duplicate(callers_start)), Buffer<int>(device.duplicate(callers_column))};
  });
}

void PatternImport::find_or_make(PatternView arrays, const SharedPattern &previous, GlobalRows rows,
                                 const Device &device, const std::function<DevicePattern()> &copy_to_device) {
  const Checksums checksums = checksums_of(arrays);
  if (previous && previous->imported_checksums_ == checksums && previous->columns() == arrays.columns) {
    pattern_ = previous;
  } else {
    auto made = std::make_shared<Pattern>(device, arrays.columns, copy_to_device());
    if (made->fingerprint().first_unsorted_row) {
      made.reset();  // first, so that both need not fit together
      made = sort(device, arrays, rows);
    }
    made->imported_checksums_ = checksums;
    pattern_ = made;
  }
  if (pattern_->imported_from_) return;
  loan_ = std::make_shared<const PatternView>(arrays);
  pattern_->on_loan_ = loan_;
}

std::shared_ptr<Pattern> PatternImport::sort(const Device &device, PatternView arrays, GlobalRows rows) {
  HostPattern sorted(0, arrays.columns);
  sorted.start = bulk_copy(arrays.start, arrays.rows + std::size_t{1});
  sorted.column.resize(arrays.entries());
  Indices source(arrays.entries());
  for_each_index(arrays.rows, [&](int row) {
    int *first = source.data() + arrays.start[row], *last = source.data() + arrays.start[row + 1];
    std::iota(first, last, arrays.start[row]);
    std::sort(first, last, [&](int left, int right) { return arrays.column[left] < arrays.column[right]; });
    for (int at = arrays.start[row]; at < arrays.start[row + 1]; ++at) sorted.column[at] = arrays.column[source[at]];
  });
  DevicePattern on_device = upload_arrays(device, sorted.view());
  auto made = std::make_shared<Pattern>(device, std::move(sorted), std::move(on_device));
  require_distinct_columns(made->fingerprint(), rows);
  made->imported_from_ = device.upload(source);
  return made;
}

Scalars PatternImport::in_order(const Scalars &values, BlockShape block) const {
  if (!pattern_->imported_from_) return values;
  const Device &device = pattern_->device();
  Scalars sorted = device.allocate_scalars(values.field(), block.scalars() * pattern_->entries());
  gather_items(device, pattern_->imported_from_, values, {block.scalars() * scalar_bytes(values.field())}, sorted);
  return sorted;
}

}  // namespace gpupc
