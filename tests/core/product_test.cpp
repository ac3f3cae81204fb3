// Sparse products, against a loop over the entries.
#include "linalg/blocking.hpp"
#include "linalg/matrix_product.hpp"
#include "linalg/ordering.hpp"
#include "linalg/parallel/distributed_operator.hpp"
#include "linalg/vector_operations.hpp"
#include "opencl_spy.hpp"
#include "precond/methods.hpp"
#include "reference.hpp"

namespace gpupc::reference {
namespace {

constexpr double rounding = 1e-14;

Vector full_of_nan(int size, Field field, int right_hand_sides = 1) {
  return to_vector(Values(size * right_hand_sides, NAN), field, right_hand_sides);
}

// Checks y = Op x and y += scale Op x, plain and transposed.
void expect_products(Operator &product, const Entries &entries, Field field, double tolerance = rounding,
                     int right_hand_sides = 1) {
  Random random(1);
  for (const Transpose transpose : {Transpose::no, Transpose::yes}) {
    SCOPED_TRACE(transpose == Transpose::yes ? "transposed" : "plain");
    const Entries a = transpose == Transpose::yes ? entries.transposed() : entries;
    const Values x = random.values(field, a.shape.columns * right_hand_sides);
    const Vector input = to_vector(x, field, right_hand_sides), y = full_of_nan(a.shape.rows, field, right_hand_sides);
    product.apply(input, y, transpose);
    EXPECT_LT(relative_error(values_of(y), a.times(x)), tolerance);

    const Values base = random.values(field, a.shape.rows * right_hand_sides);
    const Vector sum = to_vector(base, field, right_hand_sides);
    product.apply_add(sum, -0.5, input, sum, transpose);
    EXPECT_LT(relative_error(values_of(sum), plus(base, -0.5, a.times(x))), tolerance);
  }
}

void expect_products(const Sample &sample, Precision precision = Precision::fp64, int right_hand_sides = 1) {
  MatrixOperator product;
  product.set_up(sample.matrix, {precision});
  EXPECT_EQ(product.shape().rows, sample.entries.shape.rows);
  EXPECT_EQ(product.shape().columns, sample.entries.shape.columns);
  expect_products(product, sample.entries, sample.matrix.values.field(), precision == Precision::fp32 ? 1e-7 : rounding,
                  right_hand_sides);
}

// With empty rows, and with one full row and column, which several lanes share.
Sample uneven_matrix(Shape in_blocks, BlockShape block, Field field) {
  Random random(2);
  Places places = random.places(in_blocks.rows, in_blocks.columns, 4);
  for (int j = 0; j < in_blocks.columns; ++j) places.emplace(3, j);
  for (int i = 0; i < in_blocks.rows; i += 2) places.emplace(i, 5);
  return random_matrix(random, places, in_blocks, block, field);
}

TEST(SmallProduct, TakesEveryShapeOfMatrixAndBlock) {
  for (const BlockShape block : {BlockShape{1, 1}, {3, 3}, {3, 6}, {1, 3}}) {
    for (const Shape shape : {Shape{70, 70}, {90, 23}}) {
      SCOPED_TRACE(concat(shape.rows, " x ", shape.columns, " blocks of ", block.rows, " x ", block.columns));
      expect_products(uneven_matrix(shape, block, Field::real));
    }
  }
}

TEST(SmallProduct, TakesComplexScalarsSingleStorageAndSeveralRightHandSides) {
  expect_products(uneven_matrix({40, 61}, {2, 3}, Field::complex));
  expect_products(uneven_matrix({40, 61}, {2, 3}, Field::real), Precision::fp32, batch_right_hand_sides);
}

TEST(Product, TakesSeveralWindowsAndColumnsBeyondShortOffsets) {
  expect_products(uneven_matrix({2500, 40000}, {1, 1}, Field::real));
  expect_products(uneven_matrix({3000, 3000}, {3, 3}, Field::real));
}

TEST(Product, WithoutEntriesIsZero) {
  Random random(1);
  expect_products(random_matrix(random, {}, {67, 5}, {1, 1}, Field::real));
}

TEST(Product, MirrorsAnUpperTriangle) {
  for (const Symmetry stored : {Symmetry::upper_symmetric, Symmetry::upper_hermitian}) {
    Sample sample = uneven_matrix({50, 50}, {2, 2}, Field::complex);
    sample.matrix.stored = stored;
    Entries whole{sample.entries.shape, {}};
    for (const auto &[place, value] : sample.entries.at) {
      if (place.first > place.second) continue;
      whole.at[{place.second, place.first}] = stored == Symmetry::upper_hermitian ? std::conj(value) : value;
      whole.at[place] = value;
    }
    expect_products({sample.matrix, whole});
  }
}

TEST(SmallProduct, ByBlocksEqualsThatByEntries) {
  const Sample sample = uneven_matrix({60, 36}, {1, 1}, Field::real);
  const Matrix blocks = with_block_size(sample.matrix, 3);
  EXPECT_EQ(blocks.pattern->rows(), 20);
  EXPECT_EQ(with_block_size(sample.matrix, 3).pattern, blocks.pattern);
  expect_products({blocks, sample.entries});
}

TEST(SmallProduct, FusesItsTermsAndRenumbers) {
  constexpr int rows = 75;
  for (const int size : {1, 3}) {
    Random random(3);
    const BlockShape block = BlockShape::square(size);
    const Sample s = uneven_matrix({rows, rows}, block, Field::real);
    Places on_diagonal;
    Indices order(rows);
    for (int p = 0; p < rows; ++p) {
      on_diagonal.emplace(p, p);
      order[p] = p * 7 % rows;
    }
    const Sample d = random_matrix(random, on_diagonal, {rows, rows}, block, Field::real);
    const auto renumbered = [&](const Entries &entries) {
      const auto callers = [&](int i) { return order[i / size] * size + i % size; };
      Entries result{entries.shape, {}};
      for (const auto &[place, value] : entries.at) result.at[{callers(place.first), callers(place.second)}] = value;
      return result;
    };
    SlicedMatrix sliced;
    sliced.set_up({s.matrix,
                   Transpose::no,
                   std::make_shared<Permutation>(device(), order, inverse_permutation(order)),
                   {d.matrix.values, Transpose::yes}});
    const Values x = random.values(Field::real, rows * size), base = random.values(Field::real, rows * size);
    const Vector y = full_of_nan(rows * size, Field::real);
    sliced.multiply(to_vector(x, Field::real), y,
                    {to_vector(base, Field::real), -2, Identity::added, Diagonal::applied});
    const Values inner = plus(base, -2, plus(x, 1, renumbered(s.entries).times(x)));
    EXPECT_LT(relative_error(values_of(y), renumbered(d.entries).transposed().times(inner)), rounding);
  }
}

TEST(Product, NewValuesOnTheSamePatternAllocateNothing) {
  Sample sample = uneven_matrix({70, 30}, {3, 3}, Field::real);
  MatrixOperator product;
  product.set_up(sample.matrix);
  expect_products(product, sample.entries, Field::real);
  Random random(9);
  Sample other = random_matrix(random, places_of(sample.matrix.pattern->on_host()), {70, 30}, {3, 3}, Field::real);
  other.matrix.pattern = sample.matrix.pattern;
  spy::log = {};
  product.set_up(other.matrix);
  EXPECT_EQ(spy::log.calls[spy::allocation], 0);
  expect_products(product, other.entries, Field::real);
}

TEST(Product, RefusesVectorsThatDoNotFit) {
  MatrixOperator product;
  product.set_up(uneven_matrix({9, 7}, {1, 1}, Field::real).matrix);
  const Vector seven = full_of_nan(7, Field::real), nine = full_of_nan(9, Field::real);
  using testing::HasSubstr, testing::ThrowsMessage;
  EXPECT_THAT([&] { product.apply(nine, seven); }, ThrowsMessage<Error>(HasSubstr("9 x 7 cannot map")));
  EXPECT_THAT([&] { product.apply(seven, nine, Transpose::yes); }, ThrowsMessage<Error>(HasSubstr("7 x 9 cannot map")));
}

// On a single rank, the ghosts can only be some of its own nodes. One of them occurs twice.
TEST(SmallProduct, OfADistributedMatrixIncludesItsGhostColumnsOrRows) {
  const std::vector<GlobalIndex> ghosts{5, 68, 0, 5};
  const auto halo = std::make_shared<Halo>(device(), Distribution::of_counts(Ranks::alone(), 70), ghosts);
  Random random(4);
  const Sample own = uneven_matrix({70, 70}, {3, 3}, Field::real);
  const Sample coupling = random_matrix(random, {{0, 1}, {0, 3}, {41, 0}, {69, 3}}, {70, 4}, {3, 3}, Field::real);
  Entries whole = own.entries;
  for (const auto &[place, value] : coupling.entries.at) {
    whole.at[{place.first, 3 * ghosts[place.second / 3] + place.second % 3}] += value;
  }
  DistributedOperator with_ghost_columns, with_ghost_rows;
  with_ghost_columns.set_up({own.matrix, coupling.matrix, halo, Ghosts::columns});
  with_ghost_rows.set_up({transposed(own.matrix), transposed(coupling.matrix), halo, Ghosts::rows});
  for (const int count : {1, batch_right_hand_sides}) {
    const Values x = random.values(Field::real, 210 * count);
    const auto error = [&](Operator &product, Transpose transpose, const Entries &expected) {
      const Vector y = to_vector(Values(x.size(), NAN), Field::real, count);
      product.apply(to_vector(x, Field::real, count), y, transpose);
      return relative_error(values_of(y), expected.times(x));
    };
    EXPECT_LT(error(with_ghost_columns, Transpose::no, whole), rounding);
    EXPECT_LT(error(with_ghost_columns, Transpose::yes, whole.transposed()), rounding);
    EXPECT_LT(error(with_ghost_rows, Transpose::no, whole.transposed()), rounding);
    EXPECT_LT(error(with_ghost_rows, Transpose::yes, whole), rounding);
  }
}

// A chain with 2 I on its diagonal and -I / 2 beside it, whose pattern the host has never seen whole.
Sample chain_on_the_device(int rows) {
  Places places;
  Entries entries{{rows, rows}, {}};
  Values stored;
  for (int i = 0; i < rows; ++i) {
    for (int j = std::max(i - 1, 0); j < std::min(i + 2, rows); ++j) {
      places.emplace(i, j);
      stored.emplace_back(i == j ? 2 : -0.5);
      entries.at[{i, j}] = stored.back();
    }
  }
  HostPattern offsets_only = pattern_of(places, rows, rows);
  const DevicePattern arrays{device().upload(offsets_only.start), device().upload(offsets_only.column)};
  offsets_only.column.clear();
  return {{std::make_shared<Pattern>(device(), offsets_only, arrays), {}, to_scalars(stored, Field::real)}, entries};
}

TEST(Operators, ComposeToASmootherFromAMatrixThatIsOnlyOnTheDevice) {
  constexpr int rows = 300;
  for (const char *method : {"gpujacobi", "gpuisai", "gpuilu", "gpuicc"}) {
    const Sample chain = chain_on_the_device(rows);
    MatrixOperator a;
    a.set_up(chain.matrix);
    std::unique_ptr<Preconditioner> m;
    configure(m, device(), method_named(method), Choices());
    ASSERT_FALSE(m->set_up(chain.matrix));

    const Values solution = Random(1).values(Field::real, rows);
    const Vector b = to_vector(chain.entries.times(solution), Field::real), x = to_vector(Values(rows), Field::real);
    const Vector residual(device(), Field::real, rows);
    for (int step = 0; step < 50; ++step) {
      a.apply_add(b, -1, x, residual);
      m->apply_add(x, 1, residual, x);
    }
    EXPECT_LT(relative_error(values_of(x), solution), 1e-13) << method;
  }
}

}  // namespace
}  // namespace gpupc::reference
