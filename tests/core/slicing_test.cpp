// The sliced layout, read back as the kernels read it.
#include "linalg/slicing.hpp"

#include "reference.hpp"

namespace gpupc::reference {
namespace {

using Lengths = std::vector<int>;

constexpr SliceLimits usual_limits{SLICE_LANES, 16};

struct Slicing {
  std::vector<Slice> slices;
  std::vector<std::uint16_t> sorted;
  std::size_t padded_entries;
  bool shared_rows;
};

struct Lane {
  int row = -1;
  int empty_row = -1;
};

struct Decoded {
  Slice slice;
  int lanes_per_row;
  std::vector<Lane> lanes;
};

Decoded decode(const Slicing &slicing, const Slice &slice) {
  const auto field = [&](int first_bit, int end_bit) { return slice.shape % (1 << end_bit) >> first_bit; };
  const int window = slice.position / WINDOW_ROWS * WINDOW_ROWS;
  const auto row_at = [&](int position) {
    return slicing.sorted.empty() ? position : window + slicing.sorted[position];
  };
  Decoded decoded{slice, 1 << field(SLICE_LOG_LANES_BIT, SLICE_FIRST_EMPTY_ROW_BIT), std::vector<Lane>(SLICE_LANES)};
  for (int lane = 0; lane < field(SLICE_ROWS_BIT, SLICE_EMPTY_ROWS_BIT) * decoded.lanes_per_row; ++lane) {
    decoded.lanes.at(lane).row = row_at(slice.position + lane / decoded.lanes_per_row);
  }
  for (int lane = 0; lane < field(SLICE_EMPTY_ROWS_BIT, SLICE_LOG_LANES_BIT); ++lane) {
    decoded.lanes.at(lane).empty_row = row_at(window + (slice.shape >> SLICE_FIRST_EMPTY_ROW_BIT) + lane);
  }
  return decoded;
}

Slicing slice(const Lengths &lengths, SliceLimits limits = usual_limits, EmptyRows empty_rows = EmptyRows::written) {
  const int columns = lengths.empty() ? 0 : *std::max_element(lengths.begin(), lengths.end());
  HostPattern pattern = build_pattern(static_cast<int>(lengths.size()), columns, [&](int row, const auto &emit) {
    for (int column = 0; column < lengths[row]; ++column) emit(column);
  });
  const SlicedPattern sliced(Pattern::upload(device(), std::move(pattern)), nullptr, limits, empty_rows);
  return {device().download<Slice>(sliced.slices), device().download<std::uint16_t>(sliced.sorted),
          sliced.padded_entries, sliced.shared_rows};
}

// Each row is written once, and has room for its entries.
void expect_covered(const Lengths &lengths, SliceLimits limits, EmptyRows empty_rows) {
  const Slicing slicing = slice(lengths, limits, empty_rows);
  std::vector<int> writers(lengths.size());
  int total_width = 0;
  bool shared_rows = false;
  for (const Slice &each : slicing.slices) {
    const Decoded decoded = decode(slicing, each);
    ASSERT_EQ(each.first, total_width);
    ASSERT_LE(decoded.lanes_per_row, limits.lanes_per_row);
    total_width += each.width;
    shared_rows |= decoded.lanes_per_row > 1;
    for (int k = 0; k < SLICE_LANES; ++k) {
      const Lane lane = decoded.lanes[k];
      if (lane.row >= 0 && k % decoded.lanes_per_row == 0) {
        ++writers.at(lane.row);
        ASSERT_LE(lengths[lane.row], each.width * decoded.lanes_per_row);
      }
      if (lane.empty_row >= 0) {
        ++writers.at(lane.empty_row);
        ASSERT_EQ(lengths[lane.empty_row], 0);
      }
    }
  }
  EXPECT_EQ(slicing.padded_entries, total_width * SLICE_LANES);
  EXPECT_EQ(slicing.shared_rows, shared_rows);
  for (std::size_t row = 0; row < lengths.size(); ++row) {
    ASSERT_EQ(writers[row], lengths[row] > 0 || empty_rows == EmptyRows::written) << "row " << row;
  }
}

TEST(Slicing, GivesEveryRowOneWriterAndRoom) {
  Random random(1);
  for (const int rows : {0, 1, 31, 33, 1024, 1025, 20000}) {
    for (const int longest : {0, 1, 9, 700}) {
      Lengths lengths(rows);
      for (int &length : lengths) length = random.below(3) == 0 ? 0 : random.below(longest + 1);
      for (const SliceLimits limits : {SliceLimits{1, 16}, {4, 16}, {32, 16}, {32, 1}}) {
        SCOPED_TRACE(testing::Message() << rows << " rows up to " << longest << ", " << limits.lanes_per_row
                                        << " lanes, width " << limits.width);
        expect_covered(lengths, limits, EmptyRows::written);
        expect_covered(lengths, limits, EmptyRows::skipped);
      }
    }
  }
}

TEST(Slicing, LeavesRowsOfOneLengthInPlace) {
  const Slicing slicing = slice(Lengths(4096, 7));
  EXPECT_TRUE(slicing.sorted.empty());
  EXPECT_EQ(slicing.padded_entries, 4096 * 7);
}

TEST(Slicing, SharesShorterRowsWhereBlocksAreLarge) {
  const SharedPattern pattern = Pattern::upload(device(), pattern_of({{0, 0}}, 1, 1));
  const auto lanes_per_row = [&](int block_size) {
    const Slicing slicing =
        slice(Lengths(64, 48), {SLICE_LANES, widest_slice(*pattern, BlockShape::square(block_size))});
    return decode(slicing, slicing.slices.front()).lanes_per_row;
  };
  EXPECT_GT(lanes_per_row(6), lanes_per_row(1));
  EXPECT_EQ(lanes_per_row(16), SLICE_LANES);
}

TEST(Slicing, PadsLittleForMixedLengthsAndOneLongRow) {
  Lengths lengths(4096);
  for (std::size_t row = 0; row < lengths.size(); ++row) lengths[row] = row % 2 == 0 ? 2 : 12;
  lengths[100] = 64000;
  EXPECT_LT(slice(lengths).padded_entries, 1.02 * (4096 * 7 + 64000));
}

TEST(Slicing, PairsTheEmptyRowsOfTwoColoursWithTheirTwins) {
  Lengths lengths(2048);
  for (std::size_t row = 0; row < lengths.size(); ++row) lengths[row] = (row + row / 16) % 2 == 0 ? 0 : 3 + row % 3;
  const Slicing slicing = slice(lengths);
  EXPECT_EQ(slicing.slices.size(), 1024 / SLICE_LANES);
  for (const Slice &each : slicing.slices) {
    for (const Lane lane : decode(slicing, each).lanes) ASSERT_EQ(lane.empty_row, lane.row ^ 1);
  }
}

TEST(Slicing, TakesShortOffsetsExactlyWhileTheyFit) {
  for (const int distance : {32767, 32768}) {
    for (const auto &place : {std::pair{0, distance}, {distance, 0}}) {
      const SharedPattern pattern = Pattern::upload(device(), pattern_of({place}, 40000, 40000));
      EXPECT_EQ(SlicedPattern(pattern, nullptr, usual_limits, EmptyRows::written).short_offsets, distance == 32767);
    }
  }
}

}  // namespace
}  // namespace gpupc::reference
