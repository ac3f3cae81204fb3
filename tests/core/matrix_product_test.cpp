// Prefix sums, and the products and transposes of sparse matrices.
#include "linalg/matrix_product.hpp"

#include <climits>
#include <numeric>

#include "device/scan.hpp"
#include "linalg/pattern_product.hpp"
#include "linalg/submatrix.hpp"
#include "reference.hpp"

namespace gpupc::reference {
namespace {

SharedPattern upload(const Places &places, int rows, int columns) {
  return Pattern::upload(device(), pattern_of(places, rows, columns));
}

Places product_of(const Places &left, const Places &right) {
  Places result;
  for (const auto &[i, k] : left) {
    for (auto at = right.lower_bound({k, 0}); at != right.end() && at->first == k; ++at) result.emplace(i, at->second);
  }
  return result;
}

Matrix multiply(const Matrix &a, const Matrix &b) {
  return product_on(product_pattern(device(), *a.pattern, *b.pattern, INT_MAX), a, b);
}

TEST(SmallScan, EqualsTheStandardLibrarys) {
  Random random(1);
  for (const int size : {0, 1, 63, 64, 65, 4096, 4097}) {
    std::vector<int> counts(size + 1), expected(size + 1);
    for (int &count : counts) count = random.below(9);
    std::exclusive_scan(counts.begin(), counts.end(), expected.begin(), 0);
    const Buffer<int> on_device = device().upload(counts);
    EXPECT_EQ(counts_to_offsets(device(), on_device), expected.back());
    EXPECT_EQ(device().download<int>(on_device), expected);
  }
  EXPECT_EQ(counts_to_offsets(device(), device().upload(std::vector<int>(300, 1 << 24))), INT_MAX);
}

// The second case has rows too long for a work-item, and the third has columns in several windows.
TEST(SmallPatternProduct, IsTheUnionOfTheRightRows) {
  Random random(2);
  for (const auto &[columns, longest] : {std::pair{30, 4}, {300, 25}, {500000, 25}}) {
    const Places left = random.places(12, 40, longest), right = random.places(40, columns, longest);
    const Places expected = product_of(left, right);
    const SharedPattern a = upload(left, 12, 40), b = upload(right, 40, columns);
    const auto entries = static_cast<int>(expected.size());
    EXPECT_EQ(places_of(product_pattern(device(), *a, *b, entries)->on_host()), expected);
    EXPECT_EQ(product_pattern(device(), *a, *b, entries - 1), nullptr);

    Places kept;
    std::vector<std::uint8_t> mask;
    for (const auto &place : left) {
      mask.push_back(random.below(4));
      if (mask.back()) kept.insert(place);
    }
    EXPECT_EQ(places_of(product_pattern(device(), *a, *b, entries, device().upload(mask))->on_host()),
              product_of(kept, right));
  }
}

TEST(SmallMatrixProduct, TakesRectangularBlocksAndComplexScalars) {
  Random random(3);
  for (const auto &[rows, inner, columns, field] :
       {std::tuple{1, 1, 1, Field::real}, {3, 3, 6, Field::real}, {6, 3, 6, Field::real}, {2, 5, 3, Field::complex}}) {
    const Sample a = random_matrix(random, random.places(9, 7, 4), {9, 7}, {rows, inner}, field);
    const Sample b = random_matrix(random, random.places(7, 11, 4), {7, 11}, {inner, columns}, field);
    EXPECT_LT(relative_error(entries_of(multiply(a.matrix, b.matrix)), a.entries * b.entries), 1e-15);
    const std::vector<double> twos(b.entries.shape.rows, 2), halves(b.entries.shape.columns, 0.5);
    EXPECT_EQ(entries_of(scaled(device().upload(twos), b.matrix, device().upload(halves))).at, b.entries.at);
    EXPECT_EQ(entries_of(transposed(b.matrix)).at, b.entries.transposed().at);
    EXPECT_EQ(entries_of(transposed(b.matrix, Conjugate::yes)).at, b.entries.transposed().conjugated().at);
  }
}

TEST(SmallMatrixProduct, SharesTheLongSumsOfFewEntries) {
  Random random(5);
  for (const auto &[rows, inner, columns, field] : {std::tuple{1, 1, 1, Field::real}, {2, 5, 3, Field::complex}}) {
    const Sample a = random_matrix(random, random.places(5, 300, 150), {5, 300}, {rows, inner}, field);
    const Sample b = random_matrix(random, random.places(300, 7, 3), {300, 7}, {inner, columns}, field);
    EXPECT_LT(relative_error(entries_of(multiply(a.matrix, b.matrix)), a.entries * b.entries), 1e-14);
  }
}

TEST(MatrixProduct, TakesAFullRowAndColumn) {
  constexpr int size = 200000;
  Places arrow, pairs;
  for (int i = 0; i < size; ++i) {
    arrow.insert({{i, i}, {0, i}, {i, 0}});
    pairs.emplace(i, i / 2);
  }
  Random random(4);
  const Sample a = random_matrix(random, arrow, {size, size}, {}, Field::real);
  const Sample b = random_matrix(random, pairs, {size, size / 2}, {}, Field::real);
  const Values x = random.values(Field::real, size / 2);
  EXPECT_LT(relative_error(entries_of(multiply(a.matrix, b.matrix)).times(x), a.entries.times(b.entries.times(x))),
            1e-13);
  EXPECT_EQ(places_of(a.matrix.pattern->transposed()->on_host()), arrow);
}

TEST(SmallSubmatrix, IsARegionThatMayBeAddedToAnotherMatrix) {
  for (const Field field : {Field::real, Field::complex}) {
    Random random(7);
    const Sample a = random_matrix(random, random.places(40, 30, 12), {40, 30}, {2, 3}, field);
    const Sample b = random_matrix(random, random.places(25, 20, 6), {25, 20}, {2, 3}, field);
    const Region region{{7, 21}, {11, 14}};
    Entries within{{42, 42}, {}}, sum = b.entries;
    for (const auto &[place, value] : a.entries.at) {
      const int i = place.first - 14, j = place.second - 33;
      if (i < 0 || i >= 42 || j < 0 || j >= 42) continue;
      within.at[{i, j}] = value;
      sum.at[{i, j}] += value;
    }
    EXPECT_EQ(entries_of(submatrix(a.matrix, region)).at, within.at);
    const SharedPattern pattern = pattern_of_sum(*a.matrix.pattern, region, *b.matrix.pattern);
    EXPECT_EQ(entries_of(sum_on(pattern, a.matrix, region, b.matrix)).at, sum.at);
  }
}

}  // namespace
}  // namespace gpupc::reference
