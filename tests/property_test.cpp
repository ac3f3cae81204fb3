// Random patterns, block sizes, scalings, options and changes. GPUPC_CASES sets how many cases run, and
// GPUPC_FIRST_CASE the seed of the first.
#include "support.hpp"

namespace {

std::string pick(Random &random, const std::vector<std::string> &choices) {
  return choices[random.below(static_cast<int>(choices.size()))];
}

class Case {
 public:
  explicit Case(unsigned seed) : random_(seed) {
    type_ = pick(random_, {"gpuilu", "gpuicc", "gpuisai"});
    const int largest = number_from_environment("GPUPC_CASES", 0) > 0 ? 8 : 4;
    block_size_ = random_.below(2) ? 1 + 2 * random_.below(2) : 1 + random_.below(largest);
    rows_ = 1 + random_.below(random_.below(8) ? 40 / block_size_ + 6 : 200 / block_size_);
    symmetry_ = static_cast<Symmetry>(type_ == "gpuicc" ? 2 + random_.below(2) : random_.below(4));
    // gpuisai takes AIJ by blocks, which PCILU does only for BAIJ.
    storage_ = random_.below(2) && (type_ != "gpuisai" || block_size_ == 1) ? MATAIJ : MATBAIJ;
    order_ = pick(random_, {"natural", "natural", "rcm", "nd", "multicolor"});
    shared_ = " -pc_factor_mat_ordering_type " + order_ + " -pc_factor_levels " + pick(random_, {"0", "0", "1", "2"});
    options_ = type_ + shared_ + " -ksp_type " + pick(random_, {"gmres", "bcgs", "fgmres"}) +
               own_option(type_, "resident ") + pick(random_, {"1", "1", "0"});
    single_ = random_.below(3) == 0;
    options_ += own_option(type_, single_ ? "precision single" : "precision double");
    if (random_.below(4) == 0)
      options_ += own_option(type_, "sweeps 200") + own_option(type_, "warm_start ") + pick(random_, {"0", "1"});
    if (type_ == "gpuisai") {
      steps_ = random_.below(3);
      options_ +=
          " -pc_gpuisai_power " + pick(random_, {"1", "2", "3"}) + " -pc_gpuisai_relaxations " + std::to_string(steps_);
    } else if (random_.below(2)) {
      steps_ = 1 + random_.below(3);
      tiled_ = random_.below(2);
      options_ += own_option(type_, "solve_sweeps ") + std::to_string(steps_);
      if (tiled_) options_ += own_option(type_, "tile ") + pick(random_, {"16", "32", "64", "128"});
    }
  }

  void run() {
    SCOPED_TRACE(testing::Message() << options_ << ", " << storage_ << block_size_ << ", " << rows_ << " rows");
    new_pattern();
    Solve solve(scaled().matrix(storage_), options_);
    for (int changes = random_.below(4); verify(solve), changes > 0; --changes) change(solve);
  }

 private:
  Entries scaled() const { return plain_.scaled(row_scale_, column_scale_); }

  void new_pattern() {
    plain_ =
        random_entries(random_.below(1 << 30), rows_, block_size_, symmetry_, random_.below(random_.below(8) ? 4 : 12));
    const double decades = std::array{0, 0, 3, 60}[random_.below(4)];
    row_scale_.resize(plain_.size), column_scale_.resize(plain_.size);
    for (int i = 0; i < plain_.size; ++i) {
      row_scale_[i] = std::pow(10.0, decades * random_.real());
      column_scale_[i] = type_ == "gpuicc" ? row_scale_[i] : std::pow(10.0, decades * random_.real());
    }
    wild_ = decades > 0;
  }

  void change(Solve &solve) {
    if (random_.below(3) == 0) {
      new_pattern();
      solve.matrix = scaled().matrix(storage_);
      return check(KSPSetOperators(solve.ksp, solve.matrix, solve.matrix));
    }
    const double growth = 1.5 + random_.real() / 2;
    const bool whole = random_.below(2);
    for (auto &[place, value] : plain_.at) value *= whole || place.first == place.second ? growth : 1;
    whole ? check(MatScale(solve.matrix, growth)) : scaled().insert_into(solve.matrix);
  }

  static Values entrywise(Values values, const Values &scale, bool divide = false) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = divide ? values[i] / scale[i] : values[i] * scale[i];
    return values;
  }
  static Values inverted(const Values &scale) { return entrywise(Values(scale.size(), 1), scale, true); }

  // In the units of the unscaled matrix.
  Triple unscaled(const Triple &triple, bool inverses) const {
    const Values rows = inverted(row_scale_), columns = inverted(column_scale_);
    return {triple.lower.scaled(rows, row_scale_),
            inverses ? triple.diagonal.scaled(column_scale_, row_scale_) : triple.diagonal.scaled(rows, columns),
            triple.upper.scaled(column_scale_, columns)};
  }

  static double error_on_pattern(Entries product, const Entries &pattern, bool to_identity) {
    Entries found = pattern, wanted = pattern;
    for (auto &[place, value] : found.at) value = product.at[place];
    for (auto &[place, value] : wanted.at) value = to_identity ? PetscScalar(place.first == place.second) : value;
    return relative_error(found, wanted);
  }

  // y = M b, then the steps y += M (b - T y). A null M is the identity.
  Values relax(const Entries &triangle, const Entries *inverse, const Values &b) const {
    Values y(b.size());
    for (int step = 0; step <= steps_; ++step) {
      Values residual = triangle.times(y);
      for (std::size_t i = 0; i < y.size(); ++i) residual[i] = b[i] - residual[i];
      if (inverse) residual = inverse->times(residual);
      for (std::size_t i = 0; i < y.size(); ++i) y[i] += residual[i];
    }
    return y;
  }

  void verify(const Solve &solve) {
    const Values x = random_.values(plain_.size), z = random_.values(plain_.size);
    const Values y = entrywise(solve.apply(entrywise(x, row_scale_)), column_scale_);
    const double tolerance = single_ ? 2e-6 : 1e-12;
    const Triple f = unscaled(factors_of(solve), false);
    EXPECT_LT(error_on_pattern(f.lower * f.diagonal * f.upper, plain_, false), 1e-12);
    if (order_ != "multicolor") {
      const Values exact = Solve(plain_.matrix(storage_), "ilu" + shared_).apply(x);
      EXPECT_LT(relative_error(f.lower.times(f.diagonal.times(f.upper.times(exact))), x), 1e-12);
    }

    if (type_ != "gpuisai" && steps_ == 0) {
      EXPECT_LT(relative_error(f.lower.times(f.diagonal.times(f.upper.times(y))), x), tolerance);
    } else {
      const bool inverses = type_ == "gpuisai" || tiled_;
      const Triple m = inverses ? unscaled(factors_of(solve, PCGPUCreateInverses), true) : f;
      if (inverses) {
        EXPECT_LT(error_on_pattern(m.lower * f.lower, m.lower, true), 1e-12);
        EXPECT_LT(error_on_pattern(f.upper * m.upper, m.upper, true), 1e-12);
      }
      const Values middle =
          Solve(f.diagonal.matrix(MATAIJ), "lu").apply(relax(f.lower, inverses ? &m.lower : nullptr, x));
      EXPECT_LT(relative_error(y, relax(f.upper, inverses ? &m.upper : nullptr, middle)), tolerance);
    }

    const Values w = entrywise(solve.apply(entrywise(z, column_scale_), PCApplyTranspose), row_scale_);
    PetscScalar difference = 0;
    double size = 0;
    for (int i = 0; i < plain_.size; ++i) difference += z[i] * y[i] - w[i] * x[i], size += PetscAbsScalar(z[i] * y[i]);
    EXPECT_LT(PetscAbsScalar(difference), tolerance * size);

    if (!wild_) {
      EXPECT_LT(relative_error(solve.solve(plain_.times(x)).x, x), 1e-7);
    }
  }

  Random random_;
  std::string type_, order_, shared_, options_;
  MatType storage_;
  Symmetry symmetry_;
  int block_size_, rows_, steps_ = 0;
  bool single_, tiled_ = false, wild_ = false;
  Entries plain_;
  Values row_scale_, column_scale_;
};

void expect_linear_with_transpose_and_solving(const Solve &solve, const Entries &a, Random &random) {
  const Values x = random.values(a.size), z = random.values(a.size);
  const Values of_x = solve.apply(x), of_z = solve.apply(z), transposed = solve.apply(z, PCApplyTranspose);
  Values sum(a.size), expected(a.size);
  PetscScalar difference = 0;
  double size = 0;
  for (int i = 0; i < a.size; ++i) {
    sum[i] = x[i] + 2.0 * z[i];
    expected[i] = of_x[i] + 2.0 * of_z[i];
    difference += z[i] * of_x[i] - transposed[i] * x[i];
    size += PetscAbsScalar(z[i] * of_x[i]);
  }
  EXPECT_LT(relative_error(solve.apply(sum), expected), 1e-10);
  EXPECT_LT(PetscAbsScalar(difference), 2e-6 * size);
  EXPECT_LT(relative_error(a.times(solve.solve(x).x), x), 1e-8);
}

// gpuamg or gpucpr with random options, on a diffusion matrix or one with random signs or far from dominant.
class MultilevelCase {
 public:
  explicit MultilevelCase(unsigned seed) : random_(seed) {
    block_size_ = 1 + random_.below(number_from_environment("GPUPC_CASES", 0) > 0 ? 5 : 3);
    const std::string type = block_size_ > 1 && random_.below(2) ? "gpucpr" : "gpuamg";
    options_ = type + " -ksp_pc_side right -ksp_gmres_restart 200" + own_option(type, "precision ") +
               pick(random_, {"single", "double"});
    const std::string prefix = type == "gpucpr" ? " -pressure_pc_gpuamg_" : " -pc_gpuamg_";
    options_ += prefix + "coarse_eq_limit " + pick(random_, {"1", "8", "40"});
    for (const auto &[name, values] :
         std::vector<std::pair<std::string, std::vector<std::string>>>{{"threshold ", {"0", "0.6"}},
                                                                       {"agg_nsmooths ", {"0", "2"}},
                                                                       {"levels ", {"1", "2", "3"}},
                                                                       {"smoothing_steps ", {"2"}},
                                                                       {"coarse_smoother ", {"isai", "ilu", "jacobi"}},
                                                                       {"reuse_interpolation ", {"false"}}}) {
      if (random_.below(3) == 0) options_ += prefix + name + pick(random_, values);
    }
  }

  void run() {
    const auto symmetry = static_cast<Symmetry>(random_.below(4));
    Entries a = new_matrix(symmetry);
    MatType storage = symmetry == Symmetry::values && random_.below(2) ? MATSBAIJ : random_.below(2) ? MATAIJ : MATBAIJ;
    SCOPED_TRACE(testing::Message() << options_ << ", " << storage << block_size_ << ", " << a.size << " rows");
    const Solve solve(a.matrix(storage), options_);
    const Values x = random_.values(a.size);
    EXPECT_EQ(solve.apply(x), Solve(solve.matrix, options_).apply(x));
    for (int changes = random_.below(3); expect_linear_with_transpose_and_solving(solve, a, random_), changes > 0;
         --changes) {
      for (int i = 0; i < a.size; ++i) a.at[{i, i}] *= 1.2 + random_.real() / 5;
      a.insert_into(solve.matrix);
    }
  }

 private:
  Entries new_matrix(Symmetry symmetry) {
    const int kind = random_.below(3), rows = 1 + random_.below(200 / block_size_);
    if (kind == 0) return indefinite_entries(random_.below(1 << 30), rows, block_size_, symmetry);
    Entries a = random_entries(random_.below(1 << 30), rows, block_size_, symmetry, random_.below(4));
    for (auto &[place, value] : a.at) {
      if (kind == 1 && place.first != place.second) value = -PetscAbsScalar(value);
    }
    return a;
  }

  Random random_;
  int block_size_;
  std::string options_;
};

// Threshold factors, a matching or both, on a matrix whose columns may be shuffled, and which may be far from dominant.
class HardCase {
 public:
  explicit HardCase(unsigned seed) : random_(seed) {
    const std::string type = pick(random_, {"gpuilut", "gpuilut", "gpuisai", "gpuilu"});
    options_ = type + " -ksp_pc_side right -ksp_gmres_restart 200 -ksp_gmres_modifiedgramschmidt" +
               own_option(type, "precision double") + " -pc_factor_mat_ordering_type " +
               pick(random_, {"natural", "natural", "rcm", "multicolor"});
    if (type == "gpuilu" || random_.below(3) == 0) options_ += own_option(type, "matching");
    if (type != "gpuilu") options_ += own_option(type, "fill ") + pick(random_, {"0.8", "1.5", "3", "50"});
    if (random_.below(5) == 0) options_ += own_option(type, "sweeps 20");
  }

  void run() {
    const int block_size = 1 + random_.below(number_from_environment("GPUPC_CASES", 0) > 0 ? 5 : 3);
    const int rows = 1 + random_.below(90 / block_size);
    const auto symmetry = static_cast<Symmetry>(random_.below(4));
    const unsigned seed = random_.below(1 << 30);
    Entries a = random_.below(3) ? random_entries(seed, rows, block_size, symmetry, random_.below(5))
                                 : indefinite_entries(seed, rows, block_size, symmetry);
    const bool shuffled = random_.below(2);
    if (shuffled) a = with_shuffled_columns(a, seed);
    const bool may_store_half = symmetry == Symmetry::values && !shuffled;
    MatType storage = may_store_half && random_.below(2) ? MATSBAIJ : random_.below(2) ? MATAIJ : MATBAIJ;
    SCOPED_TRACE(testing::Message() << options_ << ", " << storage << block_size << ", " << a.size << " rows");
    const Solve solve(a.matrix(storage), options_);
    const Values x = random_.values(a.size);
    EXPECT_EQ(solve.apply(x), Solve(solve.matrix, options_).apply(x));
    for (int changes = random_.below(3); expect_linear_with_transpose_and_solving(solve, a, random_), changes > 0;
         --changes) {
      Values scale(a.size);
      for (PetscScalar &factor : scale) factor = std::pow(3.0, random_.real());
      a = a.scaled(scale, scale);
      a.insert_into(solve.matrix);
    }
  }

 private:
  Random random_;
  std::string options_;
};

template <class Kind>
void run_cases(int usual_count) {
  const int first = number_from_environment("GPUPC_FIRST_CASE", 0),
            count = number_from_environment("GPUPC_CASES", usual_count);
  int done = 0;
  for (; done < count && !testing::Test::HasFailure(); ++done) {
    SCOPED_TRACE("case " + std::to_string(first + done));
    ASSERT_EQ(error_of([&] { Kind(first + done).run(); }), "");
  }
  std::cout << done << " cases\n";
}

TEST(Property, RandomCasesMatchPciluAndTheDefinitions) { run_cases<Case>(120); }
TEST(Property, RandomCasesOfSeveralLevelsAreLinearRepeatAndSolve) { run_cases<MultilevelCase>(60); }
TEST(Property, SoDoRandomCasesOfMatchingsAndThresholdFactors) { run_cases<HardCase>(80); }

}  // namespace
