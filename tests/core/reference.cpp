#include "reference.hpp"

namespace gpupc::reference {

Device device() { return Device::open(""); }

Complex Random::scalar(Field field) {
  const auto part = [&] { return static_cast<double>(engine_()) / 2147483648.0 - 1; };
  const double real = part();
  return {real, field == Field::complex ? part() : 0};
}

Values Random::values(Field field, int size) {
  Values result(size);
  for (Complex &value : result) value = scalar(field);
  return result;
}

Places Random::places(int rows, int columns, int longest) {
  Places result;
  for (int i = 0; i < rows; ++i) {
    for (int count = below(longest + 1); count > 0; --count) result.emplace(i, below(columns));
  }
  return result;
}

Places grid_places(int side) {
  Places places;
  for (int i = 0; i < side * side; ++i) {
    places.emplace(i, i);
    if (i % side > 0) places.insert({{i, i - 1}, {i - 1, i}});
    if (i >= side) places.insert({{i, i - side}, {i - side, i}});
  }
  return places;
}

HostPattern pattern_of(const Places &places, int rows, int columns) {
  HostPattern pattern(rows, columns);
  std::fill(pattern.start.begin(), pattern.start.end(), 0);
  for (const auto &[i, j] : places) {
    ++pattern.start[i + 1];
    pattern.column.push_back(j);
  }
  for (int i = 0; i < rows; ++i) pattern.start[i + 1] += pattern.start[i];
  return pattern;
}

Places places_of(PatternView pattern) {
  Places places;
  for (int i = 0; i < pattern.rows; ++i) {
    EXPECT_EQ(std::adjacent_find(pattern[i].begin(), pattern[i].end(), std::greater_equal<>()), pattern[i].end());
    for (const int j : pattern[i]) places.emplace(i, j);
  }
  return places;
}

Entries Entries::transposed() const {
  Entries result{shape.transposed(), {}};
  for (const auto &[place, value] : at) result.at[{place.second, place.first}] = value;
  return result;
}

Entries Entries::conjugated() const {
  Entries result = *this;
  for (auto &[place, value] : result.at) value = std::conj(value);
  return result;
}

Entries Entries::operator*(const Entries &right) const {
  Entries result{{shape.rows, right.shape.columns}, {}};
  for (const auto &[place, value] : at) {
    const auto [i, k] = place;
    for (auto term = right.at.lower_bound({k, 0}); term != right.at.lower_bound({k + 1, 0}); ++term) {
      result.at[{i, term->first.second}] += value * term->second;
    }
  }
  return result;
}

Values Entries::times(const Values &x) const {
  const std::size_t sides = x.size() / shape.columns;
  Values y(sides * shape.rows);
  for (std::size_t side = 0; side < sides; ++side) {
    for (const auto &[place, value] : at)
      y[side * shape.rows + place.first] += value * x[side * shape.columns + place.second];
  }
  return y;
}

Sample random_matrix(Random &random, const Places &blocks, Shape in_blocks, BlockShape block, Field field) {
  Entries entries{{in_blocks.rows * block.rows, in_blocks.columns * block.columns}, {}};
  Values stored;
  for (const auto &[i, j] : blocks) {
    for (int c = 0; c < block.columns; ++c) {
      for (int r = 0; r < block.rows; ++r) {
        stored.push_back(random.scalar(field));
        entries.at[{i * block.rows + r, j * block.columns + c}] = stored.back();
      }
    }
  }
  const SharedPattern pattern = Pattern::upload(device(), pattern_of(blocks, in_blocks.rows, in_blocks.columns));
  return {{pattern, block, to_scalars(stored, field)}, entries};
}

Matrix to_matrix(const Entries &entries, Field field, int block_size) {
  Places blocks;
  for (const auto &[place, value] : entries.at) blocks.emplace(place.first / block_size, place.second / block_size);
  Values stored;
  for (const auto &[i, j] : blocks) {
    for (int e = 0; e < block_size * block_size; ++e) {
      const auto found = entries.at.find({i * block_size + e % block_size, j * block_size + e / block_size});
      stored.push_back(found == entries.at.end() ? 0 : found->second);
    }
  }
  const HostPattern pattern = pattern_of(blocks, entries.shape.rows / block_size, entries.shape.columns / block_size);
  return {Pattern::upload(device(), pattern), BlockShape::square(block_size), to_scalars(stored, field)};
}

Entries entries_of(const Matrix &matrix) {
  const BlockShape block = matrix.block;
  const Values stored = values_of(Vector(device(), matrix.values, 0));
  auto next = stored.begin();
  Entries entries{matrix.shape(), {}};
  for (const auto &[i, j] : places_of(matrix.pattern->on_host())) {
    for (int c = 0; c < block.columns; ++c) {
      for (int r = 0; r < block.rows; ++r) entries.at[{i * block.rows + r, j * block.columns + c}] = *next++;
    }
  }
  return entries;
}

Scalars to_scalars(const Values &values, Field field) {
  if (field == Field::complex) return {device().upload(values), field};
  std::vector<double> reals(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) reals[i] = values[i].real();
  return {device().upload(reals), field};
}

Vector to_vector(const Values &values, Field field, int right_hand_sides) {
  return {device(), to_scalars(values, field), static_cast<int>(values.size()) / right_hand_sides, right_hand_sides};
}

Values values_of(const Vector &vector) {
  if (vector.field() == Field::complex) return device().download<Complex>(vector.values());
  const std::vector<double> reals = device().download<double>(vector.values());
  return {reals.begin(), reals.end()};
}

Values plus(Values a, Complex scale, const Values &b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += scale * b.at(i);
  return a;
}

double relative_error(const Values &found, const Values &expected) {
  if (found.size() != expected.size()) return HUGE_VAL;
  double difference = 0, size = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    difference += std::norm(found[i] - expected[i]);
    size += std::norm(expected[i]);
  }
  if (std::isnan(difference)) return HUGE_VAL;
  return difference == 0 ? 0 : std::sqrt(difference / size);
}

double relative_error(const Entries &found, const Entries &expected) {
  std::map<std::pair<int, int>, std::pair<Complex, Complex>> both;
  for (const auto &[place, value] : found.at) both[place].first = value;
  for (const auto &[place, value] : expected.at) both[place].second = value;
  Values first, second;
  for (const auto &[place, values] : both) {
    first.push_back(values.first);
    second.push_back(values.second);
  }
  return relative_error(first, second);
}

std::unique_ptr<SmoothedAggregation> smoothed_aggregation(const LevelMatrix &fine, Symmetry symmetry,
                                                          const CoarseningParameters &parameters) {
  auto found = std::get<std::unique_ptr<Coarsening>>(SmoothedAggregation::find(fine, symmetry, parameters, device()));
  return std::unique_ptr<SmoothedAggregation>(dynamic_cast<SmoothedAggregation *>(found.release()));
}

}  // namespace gpupc::reference
