#include "linalg/matching.hpp"

#include <numeric>

#include "reference.hpp"

namespace gpupc::reference {
namespace {

using Magnitudes = std::map<std::pair<int, int>, double>;

std::variant<Matching, UnmatchedRow> match(const Magnitudes &a, int rows) {
  Places places;
  std::vector<double> magnitudes;
  for (const auto &[place, magnitude] : a) {
    places.insert(place);
    magnitudes.push_back(magnitude);
  }
  return maximum_product_matching(pattern_of(places, rows, rows).view(), magnitudes);
}

template <class Columns>
double product_along(const Magnitudes &a, const Columns &column_of) {
  double product = 1;
  for (int row = 0; row < static_cast<int>(column_of.size()); ++row) {
    const auto entry = a.find({row, column_of[row]});
    product *= entry == a.end() ? 0 : entry->second;
  }
  return product;
}

double largest_product(const Magnitudes &a, int rows) {
  std::vector<int> columns(rows);
  std::iota(columns.begin(), columns.end(), 0);
  double largest = 0;
  do {
    largest = std::max(largest, product_along(a, columns));
  } while (std::next_permutation(columns.begin(), columns.end()));
  return largest;
}

// The scales prove that no product is larger.
void expect_certified(const Magnitudes &a, const Matching &matching) {
  EXPECT_EQ(std::set<int>(matching.column_of.begin(), matching.column_of.end()).size(), matching.column_of.size());
  for (const auto &[place, magnitude] : a) {
    const auto [i, j] = place;
    const double scaled = matching.row_scale[i] * magnitude * matching.column_scale[j];
    EXPECT_LT(scaled, 1 + 1e-9);
    EXPECT_TRUE(j != matching.column_of[i] || scaled > 1 - 1e-9);
  }
}

// Half of the seeds give whole numbers, with many ties and stored zeros.
double random_magnitude(Random &random, unsigned seed) {
  return seed % 2 ? random.below(4) : std::pow(10.0, 6 * random.scalar(Field::real).real());
}

TEST(Matching, HasTheLargestProductOfAllPermutationsOrFindsThatAllAreZero) {
  int singular = 0;
  for (unsigned seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const int rows = 1 + random.below(7);
    Magnitudes a;
    for (int k = rows * (2 + random.below(4)); k > 0; --k) {
      const int row = random.below(rows);
      a[{row, random.below(rows)}] = random_magnitude(random, seed);
    }
    const auto found = match(a, rows);
    const double largest = largest_product(a, rows);
    ASSERT_EQ(std::holds_alternative<UnmatchedRow>(found), largest == 0);
    singular += largest == 0;
    if (largest == 0) continue;
    EXPECT_NEAR(product_along(a, std::get<Matching>(found).column_of) / largest, 1, 1e-10);
    expect_certified(a, std::get<Matching>(found));
  }
  EXPECT_THAT(singular, testing::AllOf(testing::Gt(50), testing::Lt(400)));
}

TEST(Matching, OfLargerMatricesComesWithScalesThatProveIt) {
  constexpr int rows = 3000;
  for (const unsigned seed : {0, 1}) {
    Random random(seed);
    Magnitudes a;
    for (const auto &place : random.places(rows, rows, 8)) a[place] = random_magnitude(random, seed);
    for (int row = 0; row < rows; ++row) a[{row, (7 * row + 1) % rows}] = 0.5;
    expect_certified(a, std::get<Matching>(match(a, rows)));
  }
}

TEST(Matching, KeepsADiagonalThatIsAsGoodAndDropsScalesThatWouldOverflow) {
  constexpr int rows = 2000;
  Magnitudes a;
  for (int row = 0; row < rows; ++row) {
    a[{row, row}] = 1;
    if (row > 0) a[{row, row - 1}] = 8, a[{row - 1, row}] = 0.125;
  }
  const Matching matching = std::get<Matching>(match(a, rows));
  EXPECT_TRUE(std::is_sorted(matching.column_of.begin(), matching.column_of.end()));
  EXPECT_THAT(matching.row_scale, testing::Each(1.0));
  EXPECT_THAT(matching.column_scale, testing::Each(1.0));
}

}  // namespace
}  // namespace gpupc::reference
