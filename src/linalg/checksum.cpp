#include "linalg/checksum.hpp"

#include <array>
#include <cstring>

#include "device/tuning.hpp"
#include "linalg/checksum.h"

namespace gpupc {
namespace {

// A thread takes about 0.1 ms for this many, and is then free for more urgent work.
constexpr std::size_t pairs_per_piece = 1 << 16;
// A server's core reads twice as fast when it asks for memory this far ahead.
constexpr std::uintptr_t prefetched_bytes = 8192;

// Arrays are read as the halves of words, so that an index is one of them whatever its width.
constexpr std::size_t halves_per_pair = 4;

template <class Half>
std::uint64_t term_of(const Half *halves, std::size_t count, std::size_t place) {
  std::array<Half, halves_per_pair> given{};
  std::memcpy(given.data(), halves, count * sizeof(Half));
  std::array<std::uint64_t, 2> words{};
  if constexpr (sizeof given == sizeof words) {
    std::memcpy(words.data(), given.data(), sizeof words);
  } else {
    const auto word = [](std::uint64_t low, std::uint64_t high) { return high << 32 | (low & UINT32_MAX); };
    words = {word(given[0], given[1]), word(given[2], given[3])};
  }
  return checksum_term(words[0], words[1], place);
}

template <class Half>
std::uint64_t terms_of(const Half *halves, std::size_t first_pair, std::size_t end_pair) {
  std::uint64_t terms = 0;
  for (std::size_t pair = first_pair; pair < end_pair; ++pair) {
    const Half *next = halves + pair * halves_per_pair;
    constexpr int for_reading = 0, into_second_level = 2;
    __builtin_prefetch(reinterpret_cast<const void *>(reinterpret_cast<std::uintptr_t>(next) + prefetched_bytes),
                       for_reading, into_second_level);
    terms ^= term_of(next, halves_per_pair, pair);
  }
  return terms;
}

}  // namespace

template <class Half>
void HostChecksums::add(const Half *halves, std::size_t count) {
  const std::size_t pairs = count / halves_per_pair, left_over = count % halves_per_pair;
  for (std::size_t first = 0; first < pairs; first += pairs_per_piece) {
    const std::size_t end = std::min(pairs, first + pairs_per_piece);
    pieces_.push_back({checksums_.size(), [=] { return terms_of(halves, first, end); }});
  }
  checksums_.push_back(count * sizeof(std::int32_t));
  if (left_over > 0) checksums_.back() ^= term_of(halves + pairs * halves_per_pair, left_over, pairs);
}

void HostChecksums::add_values(const void *values, std::size_t bytes) {
  add(static_cast<const std::int32_t *>(values), bytes / sizeof(std::int32_t));
}

void HostChecksums::add_indices(const std::int32_t *indices, std::size_t count) { add(indices, count); }
void HostChecksums::add_indices(const std::int64_t *indices, std::size_t count) { add(indices, count); }

void HostChecksums::add_pattern(PatternView pattern) {
  add_indices(pattern.start, pattern.rows + std::size_t{1});
  add_indices(pattern.column, pattern.entries());
}

void HostChecksums::start() {
  const bool is_worth_waking_threads = pieces_.size() > checksums_.size();
  if (!is_worth_waking_threads) return;
  work_.emplace(host_pool(), static_cast<int>(pieces_.size()),
                [this](int part) { pieces_[part].checksum = pieces_[part].compute(); });
}

Checksums HostChecksums::finish() {
  if (!work_) start();
  if (work_) work_->finish();
  for (const Piece &piece : pieces_) checksums_[piece.array] ^= work_ ? piece.checksum : piece.compute();
  return checksums_;
}

Checksums checksums_of(PatternView pattern) {
  HostChecksums checksums;
  checksums.add_pattern(pattern);
  return checksums.finish();
}

std::uint64_t checksum_of(const Device &device, const Memory &values) {
  const std::size_t words = values.bytes() / sizeof(std::uint64_t);
  const Buffer<cl_uint> halves = device.zeros<cl_uint>(2);
  Kernel &kernel = device.kernel("linalg/checksum", {}, "add_to_checksum");
  Grid grid = kernel.cover((words + 1) / 2);
  grid.groups = std::min(grid.groups, tuning::reduction_groups_per_unit * device.traits().compute_units);
  kernel.launch(grid, static_cast<cl_long>(words), values, halves);
  const std::vector<cl_uint> fetched = device.download<cl_uint>(halves);
  return (std::uint64_t{fetched[1]} << 32 | fetched[0]) ^ values.bytes();
}

}  // namespace gpupc
