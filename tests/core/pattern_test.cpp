// Operations on patterns, against the same on sets of places.
#include "base/error.hpp"
#include "linalg/colouring.hpp"
#include "linalg/ordering.hpp"
#include "linalg/reach.hpp"
#include "opencl_spy.hpp"
#include "reference.hpp"

namespace gpupc::reference {
namespace {

template <class Function>
Places mapped(const Places &places, const Function &function) {
  Places result;
  for (const auto &[i, j] : places) result.insert(function(i, j));
  return result;
}

Places mirror_image(const Places &places) {
  return mapped(places, [](int i, int j) { return std::pair{j, i}; });
}

Places united(Places first, const Places &second) {
  first.insert(second.begin(), second.end());
  return first;
}

TEST(Patterns, AreTransposedUnitedAndBlocked) {
  for (const Shape shape : {Shape{6, 6}, {30, 90}, {30000, 600}}) {
    Random random(1);
    const Places a = random.places(shape.rows, shape.columns, 5), b = random.places(shape.rows, shape.columns, 5);
    const HostPattern first = pattern_of(a, shape.rows, shape.columns),
                      second = pattern_of(b, shape.rows, shape.columns);
    const HostPattern transpose = transposed(first.view());
    EXPECT_EQ(transpose.view().rows, shape.columns);
    EXPECT_EQ(transpose.columns, shape.rows);
    EXPECT_EQ(places_of(transpose.view()), mirror_image(a));
    EXPECT_EQ(places_of(pattern_union(first.view(), second.view()).view()), united(a, b));
    const HostPattern blocks = block_pattern(first.view(), 3);
    EXPECT_EQ(blocks.columns, shape.columns / 3);
    EXPECT_EQ(places_of(blocks.view()), mapped(a, [](int i, int j) { return std::pair{i / 3, j / 3}; }));
  }
}

TEST(Patterns, TheUpperTriangleIsSymmetrized) {
  const Places all = Random(1).places(80, 80, 5);
  Places upper;
  std::copy_if(all.begin(), all.end(), std::inserter(upper, upper.end()),
               [](auto at) { return at.first <= at.second; });
  const HostPattern whole = symmetrize_upper(pattern_of(all, 80, 80).view());
  EXPECT_EQ(places_of(whole.view()), united(upper, mirror_image(upper)));
  EXPECT_TRUE(Pattern::upload(device(), whole)->fingerprint().symmetric);
  EXPECT_FALSE(Pattern::upload(device(), pattern_of(all, 80, 80))->fingerprint().symmetric);
}

// The textbook's symbolic ILU(k): an entry's level is the least sum of those of the two that make it, plus 1.
Places fill_by_elimination(const Places &places, const Indices &order, int fill_level) {
  const auto rows = static_cast<int>(order.size());
  std::vector<std::vector<int>> level(rows, std::vector<int>(rows, rows * rows));
  for (const auto &[i, j] : places) level[i][j] = 0;
  for (int k = 0; k < rows; ++k) {
    for (int i = k + 1; i < rows; ++i) {
      for (int j = k + 1; j < rows; ++j) {
        const int made = level[order[i]][order[k]] + level[order[k]][order[j]] + 1;
        if (made <= fill_level) level[order[i]][order[j]] = std::min(level[order[i]][order[j]], made);
      }
    }
  }
  Places filled;
  for (int e = 0; e < rows * rows; ++e) {
    if (e / rows != e % rows && level[e / rows][e % rows] <= fill_level) filled.emplace(e / rows, e % rows);
  }
  return filled;
}

TEST(Patterns, FillIsThatOfElimination) {
  constexpr int rows = 60;
  const Places unsymmetric = Random(1).places(rows, rows, 4);
  for (const Places &places : {unsymmetric, united(unsymmetric, mirror_image(unsymmetric))}) {
    for (const int stride : {1, 7}) {
      Indices order(rows);
      for (int k = 0; k < rows; ++k) order[k] = k * stride % rows;
      const HostPattern pattern = pattern_of(places, rows, rows);
      const Twins twins = places == unsymmetric ? Twins::some_missing : Twins::all_stored;
      for (const int fill_level : {1, 2, 5}) {
        const Places expected = fill_by_elimination(places, order, fill_level);
        const auto entries = static_cast<std::int64_t>(expected.size());
        const BoundedPattern filled = with_fill(pattern.view(), twins, inverse_permutation(order), fill_level, entries);
        ASSERT_TRUE(filled.pattern);
        EXPECT_EQ(places_of(filled.pattern->view()), expected);
        EXPECT_FALSE(with_fill(pattern.view(), twins, inverse_permutation(order), fill_level, entries - 1).pattern);
      }
    }
  }
}

TEST(Patterns, PowersAreThoseOfRepeatedProducts) {
  Places triangle;
  for (const auto &[i, j] : Random(1).places(70, 70, 4)) {
    if (j < i) triangle.emplace(i, j);
  }
  Places expected = triangle;
  for (const int exponent : {1, 2, 3, 4}) {
    EXPECT_EQ(places_of(power_of(pattern_of(triangle, 70, 70).view(), exponent, INT_MAX).pattern->view()), expected);
    for (const auto &[i, k] : Places(expected)) {
      for (const auto &[row, j] : triangle) {
        if (row == k) expected.emplace(i, j);
      }
    }
  }
}

TEST(Patterns, AnImportGivesTheSamePointerExactlyForTheSamePattern) {
  const Places places{{0, 0}, {0, 2}, {1, 1}, {2, 0}};
  const auto import = [](const Places &own, int columns, const SharedPattern &previous) {
    return PatternImport(device(), pattern_of(own, 3, columns).view(), previous).pattern();
  };
  const SharedPattern first = import(places, 3, nullptr);
  EXPECT_EQ(places_of(first->on_host()), places) << "after the caller's arrays are gone";
  EXPECT_EQ(first->fingerprint().first_row_without_diagonal, 2);
  spy::log = {};
  EXPECT_EQ(import(places, 3, first), first);
  EXPECT_TRUE(spy::log.transfers.empty());
  EXPECT_NE(import(places, 4, first), first);
  EXPECT_NE(import({{0, 0}, {0, 1}, {1, 1}, {2, 0}}, 3, first), first);
  EXPECT_NE(import({{0, 0}, {0, 2}, {1, 1}, {1, 2}}, 3, first), first);

  const DevicePattern &arrays = first->on_device();
  EXPECT_EQ(PatternImport(device(), 3, 3, arrays.start.handle(), arrays.column.handle(), first).pattern(), first);
  spy::log = {};
  const SharedPattern copy = PatternImport(device(), 3, 3, arrays.start.handle(), arrays.column.handle(), {}).pattern();
  EXPECT_EQ(spy::log.calls[spy::write], 0);
  EXPECT_EQ(places_of(copy->on_host()), places);
}

TEST(Patterns, EachColumnCountsInTheChecksum) {
  constexpr int rows = 300001;  // an odd count, for several threads
  HostPattern pattern = build_pattern(rows, rows + 1, [](int row, const auto &emit) { emit(row); });
  const Checksums original = checksums_of(pattern.view());
  for (const int at : {0, 1, rows / 2 - 1, rows / 2, rows - 2, rows - 1}) {
    ++pattern.column[at];
    EXPECT_NE(checksums_of(pattern.view()), original) << at;
    --pattern.column[at];
  }
  std::swap_ranges(&pattern.column[0], &pattern.column[2], &pattern.column[2]);
  EXPECT_NE(checksums_of(pattern.view()), original);
}

TEST(Patterns, AnImportNamesARowWithARepeatedOrImpossibleColumn) {
  for (const int last_column : {-1, 1, 3}) {
    const std::vector<int> start{0, 1, 3}, column{0, 1, last_column};
    EXPECT_THAT(
        [&] {
          PatternImport(device(), {{2, start.data()}, 3, column.data()}, nullptr, {100, 3});
        },
        testing::ThrowsMessage<Error>(testing::HasSubstr("row 103 repeats a column, or has one outside")));
  }
}

// Planes of `plane` rows, each row joined to its neighbours in the plane and in the next planes.
HostPattern mesh(int rows, int plane) {
  return build_pattern(rows, rows, [&](int i, const auto &emit) {
    for (const int j : {i - plane, i - 50, i - 1, i, i + 1, i + 50, i + plane}) {
      if (j >= 0 && j < rows && (std::abs(i - j) == plane || j / plane == i / plane)) emit(j);
    }
  });
}

void expect_levels(const LevelSets &levels, const std::vector<int> &expected) {
  for (int level = 0; level < levels.count(); ++level) {
    for (int p = levels.start[level]; p < levels.start[level + 1]; ++p) {
      ASSERT_EQ(expected[levels.order[p]], level);
      ASSERT_EQ(levels.inverse_order[levels.order[p]], p);
    }
  }
  EXPECT_EQ(levels.start.back(), expected.size());
}

TEST(Ordering, ThreadsGiveTheResultOfOnePass) {
  const HostPattern clique = build_pattern(150, 150, [](int, const auto &emit) {
    for (int j = 0; j < 150; ++j) emit(j);
  });
  for (const HostPattern &pattern : {mesh(300000, 3001), clique}) {
    const PatternView graph = pattern.view();
    std::vector<int> colours(graph.rows), depths(graph.rows);
    for (int i = 0; i < graph.rows; ++i) {
      std::set<int> taken;
      for (const int j : graph[i]) {
        if (j < i) taken.insert(colours[j]), depths[i] = std::max(depths[i], depths[j] + 1);
      }
      while (taken.count(colours[i])) ++colours[i];
    }
    expect_levels(colour(graph), colours);
    expect_levels(level_sets(graph, {}), depths);
  }
}

TEST(Ordering, TheDeviceColoursAsTheHostDoes) {
  const Places places = Random(1).places(700, 700, 9);
  for (const HostPattern &pattern : {mesh(20000, 1001), pattern_of(united(places, mirror_image(places)), 700, 700)}) {
    const LevelSets expected = colour(pattern.view());
    const std::optional<DeviceLevels> found = colour_on_device(*Pattern::upload(device(), pattern), INT_MAX);
    ASSERT_TRUE(found);
    EXPECT_EQ(found->start, expected.start);
    EXPECT_EQ(found->numbering->order(), expected.order);
    EXPECT_EQ(found->numbering->inverse_order(), expected.inverse_order);
  }
}

TEST(Ordering, TheDeviceTakesUpTo64Colours) {
  for (const int rows : {64, 65}) {
    const HostPattern clique = build_pattern(rows, rows, [&](int, const auto &emit) {
      for (int j = 0; j < rows; ++j) emit(j);
    });
    EXPECT_EQ(colour_on_device(*Pattern::upload(device(), clique), INT_MAX).has_value(), rows == 64);
  }
}

TEST(Patterns, LengthsThatSumToTwoToThe31AreRefusedOnOneRankAndTakenOnTwo) {
  Indices both_rows{0, 1 << 30, 1 << 30}, one_row{0, 1 << 30};
  EXPECT_THAT([&] { sum_lengths(both_rows); },
              testing::ThrowsMessage<Error>(
                  testing::HasSubstr("2147483648 entries in a pattern, but the limit is 2147483646. Use more ranks")));
  EXPECT_EQ(sum_lengths(one_row), 1 << 30);
}

TEST(PatternImport, SortsRowsOnceForEachPattern) {
  const Places places{{0, 0}, {1, 0}, {1, 1}};
  HostPattern pattern = pattern_of(places, 2, 2);
  std::swap(pattern.column[1], pattern.column[2]);
  const PatternImport import(device(), pattern.view(), nullptr);
  EXPECT_EQ(places_of(import.pattern()->on_host()), places);
  EXPECT_THAT(device().download<double>(import.in_order(to_scalars({5, 6, 7}, Field::real), BlockShape())),
              testing::ElementsAre(5, 7, 6));
  EXPECT_EQ(PatternImport(device(), pattern.view(), import.pattern()).pattern(), import.pattern());
}

}  // namespace
}  // namespace gpupc::reference
