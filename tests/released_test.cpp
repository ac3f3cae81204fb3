// Applications must stay, to rounding, what release 0.1.0 gave. released_applies.inc holds that library's results, each
// reduced to its dot product with a random vector. A case that has no line there prints the line to add.
#include <iomanip>

#include "support.hpp"

namespace {

struct Sample {
  const char *name;
  MatType type;
  int block_size;
  Symmetry symmetry;
};

const std::vector<Sample> samples{{"aij", MATAIJ, 1, Symmetry::none},
                                  {"aij with blocks", MATAIJ, 2, Symmetry::pattern},
                                  {"baij", MATBAIJ, 3, Symmetry::none},
                                  {"sbaij", MATSBAIJ, 3, Symmetry::values}};

const std::vector<std::string> configurations{"gpuilu",
                                              "gpuilu -pc_gpuilu_precision single",
                                              "gpuilu -pc_gpuilu_sweeps 1",
                                              "gpuilu -pc_gpuilu_solve_sweeps 3",
                                              "gpuilu -pc_gpuilu_solve_sweeps 2 -pc_gpuilu_tile 32",
                                              "gpuilu -pc_factor_levels 1 -pc_factor_mat_ordering_type multicolor",
                                              "gpuilu -pc_factor_shift_type nonzero -pc_factor_zeropivot 3",
                                              "gpuicc",
                                              "gpuicc -pc_factor_levels 2 -pc_factor_mat_ordering_type rcm",
                                              "gpuisai",
                                              "gpuisai -pc_gpuisai_power 1 -pc_gpuisai_relaxations 1",
                                              "gpuisai -pc_gpuisai_power 2 -pc_gpuisai_precision double"};

constexpr std::array<Solve::Application, 4> applications{PCApply, PCApplyTranspose, PCApplySymmetricLeft,
                                                         PCApplySymmetricRight};
using Products = std::array<double, applications.size()>;

const std::map<std::string, Products> released{
#include "released_applies.inc"
};

void expect_as_released(const Sample &sample, const std::string &configuration) {
  const Entries a = random_entries(7, 120 / sample.block_size, sample.block_size, sample.symmetry);
  const Values x = Random(1).values(a.size), weights = Random(2).values(a.size);
  const Solve solve(a.matrix(sample.type), configuration);
  const bool single = solve.view().find("single precision") != std::string::npos;
  const std::string key = sample.name + (": " + configuration);
  std::ostringstream line;
  for (std::size_t k = 0; k < applications.size(); ++k) {
    const Values y = solve.apply(x, applications[k]);
    double product = 0, magnitudes = 0;
    for (int i = 0; i < a.size; ++i) {
      product += PetscRealPart(weights[i] * y[i]);
      magnitudes += PetscAbsScalar(weights[i] * y[i]);
    }
    line << (k > 0 ? ", " : "") << std::setprecision(17) << product;
    if (released.count(key) == 0) continue;
    EXPECT_NEAR(product, released.at(key)[k], (single ? 1e-8 : 1e-14) * magnitudes) << key << ", application " << k;
  }
  EXPECT_EQ(released.count(key), 1) << "\n{\"" << key << "\", {" << line.str() << "}},";
}

TEST(Released, ApplicationsAgreeToRounding) {
  if (complex_build) GTEST_SKIP() << "the stored results are for real scalars";
  for (const Sample &sample : samples) {
    for (const std::string &configuration : configurations) expect_as_released(sample, configuration);
  }
}

}  // namespace
