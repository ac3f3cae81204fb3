// Each step of smoothed aggregation, against its definition.
#include "precond/amg/smoothed_aggregation.hpp"

#include "linalg/matrix_product.hpp"
#include "precond/amg/aggregation.hpp"
#include "precond/amg/dense_inverse.hpp"
#include "precond/jacobi.hpp"
#include "reference.hpp"

namespace gpupc::reference {
namespace {

constexpr int side = 9, nodes = side * side, dirichlet_row = 40;
constexpr double threshold = 0.25;
constexpr std::uint8_t lumped = 0, strong = 2;

// A grid whose couplings span two decades, and of which a few have the diagonal's sign. One row is a Dirichlet row.
Entries rough_grid(Random &random) {
  Entries a{{nodes, nodes}, {}};
  for (const auto &[i, j] : grid_places(side)) {
    const double size = std::pow(10.0, random.scalar(Field::real).real()), sign = random.below(12) == 0 ? 1 : -1;
    if (i == j) continue;
    a.at[{i, j}] = i == dirichlet_row ? 0 : sign * size;
    a.at[{i, i}] += size;
  }
  return a;
}

// The kind of each entry.
std::map<std::pair<int, int>, std::uint8_t> edges_of(const StrengthGraph &graph) {
  const std::vector<std::uint8_t> kinds = device().download<std::uint8_t>(graph.edges);
  std::map<std::pair<int, int>, std::uint8_t> edges;
  for (const auto &place : places_of(graph.pattern->on_host())) edges.emplace(place, kinds[edges.size()]);
  return edges;
}

TEST(SmallStrength, EqualsItsDefinition) {
  Random random(1);
  const Entries a = rough_grid(random);
  const auto weight = [&](int i, int j) {
    if (i == j || i == dirichlet_row || j == dirichlet_row) return 0.0;
    return (std::max(-a.at.at({i, j}).real(), 0.0) + std::max(-a.at.at({j, i}).real(), 0.0)) / 2;
  };
  std::vector<double> heaviest(nodes);
  for (const auto &[i, j] : grid_places(side)) heaviest[i] = std::max(heaviest[i], weight(i, j));
  int strong_edges = 0;
  for (const auto &[place, kind] : edges_of(strength_graph(to_matrix(a, Field::real), threshold, WeakEdges::lumped))) {
    const auto [i, j] = place;
    EXPECT_EQ(kind == strong, weight(i, j) > 0 && weight(i, j) >= threshold * std::sqrt(heaviest[i] * heaviest[j]));
    strong_edges += kind == strong;
  }
  EXPECT_THAT(strong_edges, testing::AllOf(testing::Gt(nodes), testing::Lt(3 * nodes)));
}

TEST(SmallAggregates, CoverAllCoupledRowsAndSurroundARoot) {
  Random random(2);
  const StrengthGraph graph = strength_graph(to_matrix(rough_grid(random), Field::real), threshold, WeakEdges::lumped);
  const SharedPattern aggregates = aggregate(graph);
  std::vector<int> aggregate_of(nodes, -1);
  for (const auto &[row, number] : places_of(aggregates->on_host())) aggregate_of[row] = number;
  EXPECT_EQ(aggregates->entries(), nodes - 1);
  EXPECT_EQ(aggregate_of[dirichlet_row], -1);

  // A root's strong neighbours are all in its aggregate, and every member has a neighbour there.
  std::set<int> with_strong_edge, with_strong_edge_out, connected, rooted;
  for (const auto &[place, kind] : edges_of(graph)) {
    const auto [i, j] = place;
    if (i != j && aggregate_of[i] == aggregate_of[j]) connected.insert(i);
    if (kind == strong) with_strong_edge.insert(i);
    if (kind == strong && aggregate_of[i] != aggregate_of[j]) with_strong_edge_out.insert(i);
  }
  for (const int row : with_strong_edge) {
    if (with_strong_edge_out.count(row) == 0) rooted.insert(aggregate_of[row]);
  }
  EXPECT_EQ(connected.size(), nodes - 1);
  EXPECT_EQ(rooted.size(), aggregates->columns());
  EXPECT_LT(aggregates->columns(), nodes / 3);
}

// Aggregates of 1 to 4 nodes. The first has too few rows to tell 6 modes apart.
TEST(SmallTentative, IsOrthonormalAndReproducesTheModes) {
  constexpr int rows = 10, block_size = 3, count = 6;
  Places membership;
  for (const int number : {0, 1, 2, 3, 1, 2, 3, 2, 3, 3}) membership.emplace(membership.size(), number);
  for (const Field field : {Field::real, Field::complex}) {
    Random random(3);
    const Sample a = random_matrix(random, {}, {rows, rows}, BlockShape::square(block_size), field);
    const Values modes = random.values(field, rows * block_size * count);
    const Tentative tentative =
        tentative_prolongator(a.matrix, Pattern::upload(device(), pattern_of(membership, rows, 4)),
                              device().upload(std::vector<int>(rows, 7)), to_vector(modes, field, count));
    const Entries t = entries_of(tentative.matrix);
    EXPECT_LT(relative_error(t.times(values_of(tentative.coarse_modes)), modes), 1e-14);
    Entries projector{{4 * count, 4 * count}, {}};
    for (int k = 0; k < 4 * count; ++k) projector.at[{k, k}] = k < block_size || k >= count;
    EXPECT_LT(relative_error(t.transposed().conjugated() * t, projector), 1e-14);
  }
}

// I - damping inverse(D) F
Entries jacobi_step(const Entries &a, const std::map<std::pair<int, int>, std::uint8_t> &edges, double damping) {
  Entries step{a.shape, {}};
  for (const auto &[place, value] : a.at) {
    const int i = place.first;
    step.at[edges.at(place) == lumped ? std::pair{i, i} : place] -= damping * value / a.at.at({i, i});
    if (place.second == i) step.at[place] += 1;
  }
  return step;
}

TEST(SmallTransfer, IsSmoothedByTheFilteredMatrixAndItsTranspose) {
  Random random(4);
  const Entries entries = rough_grid(random);
  const Matrix a = to_matrix(entries, Field::real);
  const auto edges = edges_of(strength_graph(a, threshold, WeakEdges::lumped));
  Jacobi jacobi(device());
  ASSERT_FALSE(jacobi.set_up(a));
  constexpr double radius = 2, damping = 4 / (3 * radius);
  for (const int steps : {0, 1, 2}) {
    const auto coarsening = smoothed_aggregation({a, {}}, Symmetry::general, {threshold, steps});
    const Transfer transfer = coarsening->transfer_for(a, {jacobi.inverse_diagonal(), radius});
    const LevelMatrix coarse = coarsening->coarse_matrix({a}, transfer, DeviceStatus(device()));
    Entries right = entries_of(coarsening->tentative()), left = right;
    for (int step = 0; step < steps; ++step) {
      right = jacobi_step(entries, edges, damping) * right;
      left = jacobi_step(entries.transposed(), edges, damping) * left;
    }
    EXPECT_LT(relative_error(entries_of(transfer.prolongator), right), 1e-14);
    EXPECT_LT(relative_error(entries_of(transfer.restriction), left.transposed()), 1e-14);
    EXPECT_LT(relative_error(entries_of(coarse.a.square), left.transposed() * entries * right), 1e-13);
  }
}

Values applied(Operator &op, const Values &x, Field field, Transpose transpose = Transpose::no) {
  const Vector y = to_vector(x, field);
  op.apply(to_vector(x, field), y, transpose);
  return values_of(y);
}

TEST(SmallDenseInverse, PivotsWhereTheDiagonalIsMissing) {
  constexpr int blocks = 11;  // three panels
  Places ring;
  for (int i = 0; i < blocks; ++i) ring.insert({{i, (i + 1) % blocks}, {i, (i + 3) % blocks}});
  for (const Field field : {Field::real, Field::complex}) {
    Random random(5);
    const Sample a = random_matrix(random, ring, {blocks, blocks}, {3, 3}, field);
    const Values x = random.values(field, 3 * blocks);
    DenseInverse inverse;
    ASSERT_TRUE(inverse.set_up(a.matrix, to_vector(Values(3 * blocks, 1), field), DeviceStatus(device())));
    EXPECT_LT(relative_error(applied(inverse, a.entries.times(x), field), x), 1e-10);
    EXPECT_LT(relative_error(applied(inverse, a.entries.transposed().times(x), field, Transpose::yes), x), 1e-10);
  }
}

TEST(SmallDenseInverse, KeepsAModeThatIsWeakButAboveRounding) {
  constexpr double ground = 0x1p-40;
  const Entries a{{2, 2}, {{{0, 0}, 1}, {{0, 1}, -1}, {{1, 0}, -1}, {{1, 1}, 1 + ground}}};
  for (const double energy : {1.0, 1e4}) {
    DenseInverse inverse;
    const DeviceStatus repairs(device());
    ASSERT_TRUE(inverse.set_up(to_matrix(a, Field::real), to_vector(Values(2, energy), Field::real), repairs));
    const bool is_rounding = energy > 1;
    EXPECT_EQ(DeviceStatus::count(repairs.read()[0]), is_rounding);
    EXPECT_EQ(relative_error(applied(inverse, {0, ground}, Field::real), {1, 1}) < 1e-12, !is_rounding);
  }
}

// The last unknown's equation is no larger than the rounding of the others, which are singular.
TEST(SmallDenseInverse, OnTheDiagonalTakesNoRoundingForAPivot) {
  constexpr double tiny = 1e-20, rounding = 1e-17;
  const Entries a{
      {3, 3},
      {{{0, 0}, 1}, {{0, 1}, -1}, {{1, 0}, -1}, {{1, 1}, 1}, {{1, 2}, rounding}, {{2, 1}, rounding}, {{2, 2}, tiny}}};
  DenseInverse inverse;
  const DeviceStatus repairs(device());
  ASSERT_TRUE(
      inverse.set_up(to_matrix(a, Field::real), to_vector({1, 1, tiny}, Field::real), repairs, Pivoting::diagonal));
  EXPECT_EQ(DeviceStatus::count(repairs.read()[0]), 1);
  EXPECT_LT(relative_error(applied(inverse, {0, 0, tiny}, Field::real), {0, 0, 1}), 1e-12);
}

TEST(SmallDenseInverse, SolvesASingularSystemWithAModestSolution) {
  Entries a{{16, 16}, {}};
  for (const auto &[i, j] : grid_places(4)) {
    if (i == j) continue;
    a.at[{i, j}] = -0.1 * (i + j);
    a.at[{i, i}] += 0.1 * (i + j);
  }
  DenseInverse inverse;
  Values diagonal(16);
  for (int i = 0; i < 16; ++i) diagonal[i] = a.at[{i, i}];
  const DeviceStatus repairs(device());
  ASSERT_TRUE(inverse.set_up(to_matrix(a, Field::real), to_vector(diagonal, Field::real), repairs));
  EXPECT_EQ(DeviceStatus::count(repairs.read()[0]), 1);
  const Values b = a.times(Random(6).values(Field::real, 16));
  EXPECT_LT(relative_error(a.times(applied(inverse, b, Field::real)), b), 1e-13);
  for (const Complex entry : applied(inverse, Values(16, 1), Field::real)) EXPECT_LT(std::abs(entry), 100);
}

}  // namespace
}  // namespace gpupc::reference
