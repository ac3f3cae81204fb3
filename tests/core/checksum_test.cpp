#include "linalg/checksum.hpp"

#include <numeric>

#include "reference.hpp"

namespace gpupc::reference {
namespace {

std::uint64_t on_host(const std::vector<double> &values) {
  HostChecksums checksums;
  checksums.add_values(values.data(), values.size() * sizeof(double));
  checksums.start();
  return checksums.finish().front();
}

std::vector<double> counting(std::size_t size) {
  std::vector<double> values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

TEST(SmallChecksum, IsTheSameOnTheDevice) {
  for (const std::size_t size : {0, 1, 65, 3001}) {
    EXPECT_EQ(checksum_of(device(), device().upload(counting(size))), on_host(counting(size))) << size;
  }
}

TEST(Checksum, ShowsAChangeOfOneBitOrASwapAnywhere) {
  std::vector<double> values = counting(400001);
  std::set<std::uint64_t> seen{on_host(values)};
  EXPECT_EQ(checksum_of(device(), device().upload(values)), *seen.begin());
  for (const std::size_t at : {0, 1, 131071, 131072, 262145, 399999}) {
    values[at] = std::nextafter(values[at], 1e9);
    EXPECT_TRUE(seen.insert(on_host(values)).second) << at;
    std::swap(values[at], values[at + 1]);
    EXPECT_TRUE(seen.insert(on_host(values)).second) << at;
  }
}

// As a program makes them: the same change to a few equal values.
TEST(Checksum, ChangesOfSignOrScaleDoNotCancel) {
  for (const double factor : {-1.0, 2.0, 0.0}) {
    std::set<std::uint64_t> seen;
    for (unsigned changed = 0; changed < 4096; ++changed) {
      std::vector<double> values(12, -1);
      for (int k = 0; k < 12; ++k) values[k] *= changed >> k & 1 ? factor : 1;
      seen.insert(on_host(values));
    }
    EXPECT_EQ(seen.size(), 4096) << factor;
  }
}

TEST(Checksum, OfIndicesCoversTheLastAndIgnoresTheirWidth) {
  const std::vector<std::int32_t> narrow{4, 0, 7, 1, 2}, other{4, 0, 7, 1, 3};
  const std::vector<std::int64_t> wide{4, 0, 7, 1, 2};
  HostChecksums checksums;
  checksums.add_indices(narrow.data(), 5);
  checksums.add_indices(wide.data(), 5);
  checksums.add_indices(other.data(), 5);
  const Checksums found = checksums.finish();
  EXPECT_EQ(found[0], found[1]);
  EXPECT_NE(found[0], found[2]);
}

}  // namespace
}  // namespace gpupc::reference
