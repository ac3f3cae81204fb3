#include "matrices.hpp"

#include <cmath>
#include <set>

#include "problems.hpp"

using bench::check;

PetscScalar Random::scalar([[maybe_unused]] bool with_imaginary_part) {
  PetscScalar value = real();
#if defined(PETSC_USE_COMPLEX)
  if (with_imaginary_part) value += PetscScalar(0, real());
#endif
  return value;
}

Values Random::values(int size) {
  Values result(size);
  for (PetscScalar &value : result) value = scalar();
  return result;
}

bench::Matrix Entries::matrix(MatType type, MPI_Comm comm, PetscInt local_rows) const {
  bench::Matrix result;
  check(MatCreate(comm, result.out()));
  check(MatSetSizes(result, local_rows, local_rows, size, size));
  check(MatSetType(result, type ? type : block_size > 1 ? MATBAIJ : MATAIJ));
  check(MatSetBlockSize(result, block_size));
  PetscLayout rows = nullptr, columns = nullptr;
  PetscInt first = 0, end = 0;
  check(MatGetLayouts(result, &rows, &columns));
  check(PetscLayoutSetUp(rows));
  check(PetscLayoutGetRange(rows, &first, &end));
  std::set<std::pair<int, int>> blocks;
  for (const auto &[place, value] : at) {
    if (place.first >= first && place.first < end) blocks.emplace(place.first / block_size, place.second / block_size);
  }
  std::vector<PetscInt> own((end - first) / block_size + 1), other(own.size());
  for (const auto &[i, j] : blocks) {
    ++(j >= first / block_size && j < end / block_size ? own : other)[i - first / block_size];
  }
  check(MatXAIJSetPreallocation(result, block_size, own.data(), other.data(), own.data(), other.data()));
  check(MatSetOption(result, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  if (type && std::string(type) == MATSBAIJ) check(MatSetOption(result, MAT_IGNORE_LOWER_TRIANGULAR, PETSC_TRUE));
  insert_into(result);
  return result;
}

void Entries::insert_into(Mat matrix) const {
  PetscInt first = 0, end = 0;
  check(MatGetOwnershipRange(matrix, &first, &end));
  for (const auto &[place, value] : at) {
    if (place.first >= first && place.first < end)
      check(MatSetValue(matrix, place.first, place.second, value, INSERT_VALUES));
  }
  check(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
}

Values Entries::times(const Values &x) const {
  Values y(size);
  for (const auto &[place, value] : at) y[place.first] += value * x[place.second];
  return y;
}

Entries Entries::scaled(const Values &left, const Values &right) const {
  Entries result = *this;
  for (auto &[place, value] : result.at) value *= left[place.first] * right[place.second];
  return result;
}

Entries Entries::transposed() const {
  Entries result{size, block_size, {}};
  for (const auto &[place, value] : at) result.at[{place.second, place.first}] = value;
  return result;
}

Entries random_entries(unsigned seed, int block_rows, int block_size, Symmetry symmetry, int per_row) {
  Random random(seed);
  Entries result{block_rows * block_size, block_size, {}};
  const auto add_block = [&](int block_row, int block_column) {
    for (int e = 0; e < block_size * block_size; ++e) {
      const int i = block_row * block_size + e % block_size, j = block_column * block_size + e / block_size;
      const PetscScalar value = result.at[{i, j}] = random.scalar();
      if (symmetry == Symmetry::none) continue;
      result.at[{j, i}] = symmetry == Symmetry::pattern  ? random.scalar()
                          : symmetry == Symmetry::values ? value
                                                         : PetscConj(value);
    }
  };
  for (int i = 0; i < block_rows; ++i) {
    add_block(i, i);
    for (int k = 0; k < per_row; ++k) add_block(i, random.below(block_rows));
  }
  std::vector<double> sum(result.size, 0.1);
  for (const auto &[place, value] : result.at)
    sum[place.first] += place.first == place.second ? 0 : PetscAbsScalar(value);
  for (int i = 0; i < result.size; ++i) result.at[{i, i}] = sum[i];
  return result;
}

Entries indefinite_entries(unsigned seed, int block_rows, int block_size, Symmetry symmetry) {
  Entries result = random_entries(seed, block_rows, block_size, symmetry);
  Entries lower{result.size, block_size, {}}, diagonal = lower, upper = lower;
  Random random(seed);
  for (const auto &[place, value] : result.at) {
    const auto [i, j] = place;
    if (i == j) {
      lower.at[place] = upper.at[place] = 1;
      diagonal.at[place] = (random.below(2) ? 1 : -1) * (1.25 + random.real() / 4);
    } else {
      (i > j ? lower : upper).at[place] = value / std::sqrt(2.0 * block_size);
    }
  }
  Entries product = lower * diagonal * upper;
  for (auto &[place, value] : result.at) value = product.at[place];
  return result;
}

Entries with_shuffled_columns(const Entries &a, unsigned seed) {
  Random random(seed);
  std::vector<int> new_column(a.size);
  for (int j = 0; j < a.size; ++j) {
    new_column[j] = j;
    std::swap(new_column[j], new_column[random.below(j + 1)]);
  }
  Entries shuffled{a.size, a.block_size, {}};
  for (const auto &[place, value] : a.at) shuffled.at[{place.first, new_column[place.second]}] = value;
  return shuffled;
}

Entries dense_entries(int size, const std::vector<double> &values, int block_size) {
  Entries result{size, block_size, {}};
  for (int e = 0; e < size * size; ++e) result.at[{e / size, e % size}] = values[e];
  return result;
}

Entries grid_entries(int side, double diagonal, double neighbour) {
  Entries result{side * side, 1, {}};
  for (int i = 0; i < result.size; ++i) {
    result.at[{i, i}] = diagonal;
    if (i % side > 0) result.at[{i, i - 1}] = result.at[{i - 1, i}] = neighbour;
    if (i >= side) result.at[{i, i - side}] = result.at[{i - side, i}] = neighbour;
  }
  return result;
}

Entries with_phases(const Entries &a) {
  Random random(1);
  Values left(a.size), right(a.size);
  for (int i = 0; i < a.size; ++i) {
    const PetscScalar turned = 1.0 + 0.1 * random.scalar();
    left[i] = turned / PetscAbsScalar(turned);
    right[i] = PetscConj(left[i]);
  }
  return a.scaled(left, right);
}

Entries entries_of(const bench::System &system) {
  const bench::System scalars = system.with_block_size(1);
  Entries result{system.size(), system.block_size, {}};
  for (int i = 0; i < result.size; ++i) {
    for (int k = scalars.start[i]; k < scalars.start[i + 1]; ++k) result.at[{i, scalars.column[k]}] = scalars.values[k];
  }
  return result;
}

Entries problem_entries(const char *name, int size) { return entries_of(bench::make_problem(name, size)); }

Entries entries_of(Mat sequential) {
  PetscInt size = 0, block_size = 1;
  check(MatGetSize(sequential, &size, nullptr));
  check(MatGetBlockSize(sequential, &block_size));
  Entries result{static_cast<int>(size), static_cast<int>(block_size), {}};
  for (int i = 0; i < size; ++i) {
    PetscInt length = 0;
    const PetscInt *columns = nullptr;
    const PetscScalar *values = nullptr;
    check(MatGetRow(sequential, i, &length, &columns, &values));
    for (PetscInt k = 0; k < length; ++k) result.at[{i, static_cast<int>(columns[k])}] = values[k];
    check(MatRestoreRow(sequential, i, &length, &columns, &values));
  }
  return result;
}

Entries operator*(const Entries &left, const Entries &right) {
  Entries product{left.size, left.block_size, {}};
  for (const auto &[place, value] : left.at) {
    for (auto next = right.at.lower_bound({place.second, 0});
         next != right.at.end() && next->first.first == place.second; ++next) {
      product.at[{place.first, next->first.second}] += value * next->second;
    }
  }
  return product;
}

double relative_error(const Values &a, const Values &b) {
  double difference = a.size() == b.size() ? 0 : HUGE_VAL, size = 0;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    difference = std::hypot(difference, PetscAbsScalar(a[i] - b[i]));
    size = std::hypot(size, PetscAbsScalar(b[i]));
  }
  const double ratio = difference == 0 ? 0 : difference / size;
  return std::isnan(ratio) ? HUGE_VAL : ratio;
}

double relative_error(const Entries &a, const Entries &b) {
  std::map<std::pair<int, int>, std::pair<PetscScalar, PetscScalar>> both;
  for (const auto &[place, value] : a.at) both[place].first = value;
  for (const auto &[place, value] : b.at) both[place].second = value;
  Values first, second;
  for (const auto &[place, pair] : both) first.push_back(pair.first), second.push_back(pair.second);
  return relative_error(first, second);
}
