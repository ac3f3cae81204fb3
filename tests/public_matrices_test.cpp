// Real systems, from the folder that GPUPC_MATRICES names. They are not part of the project.
#include <filesystem>

#include "matrix_market.hpp"
#include "support.hpp"

namespace {

class PublicMatrices : public testing::Test {
 protected:
  void SetUp() override {
    const char *named = std::getenv("GPUPC_MATRICES");
    folder = named ? named : DEFAULT_MATRICES;
    if (!std::filesystem::exists(folder / "expected")) GTEST_SKIP() << "no matrices in " << folder;
  }

  Entries expected(const char *name) const {
    Entries entries = entries_of(bench::read_matrix_market(folder / "expected" / name));
    for (auto &[place, value] : entries.at) {
      if (value == PetscScalar(12345)) value = 0;  // these files' sign for a stored zero
    }
    return entries;
  }

  std::filesystem::path folder;
};

TEST_F(PublicMatrices, TheInverseOfATriangleIsGinkgos) {
  const std::string configuration =
      "gpuisai -pc_gpuisai_power 1 -pc_gpuisai_precision double -pc_factor_mat_ordering_type natural";
  const Entries lower = expected("isai_l.mtx"), inverse = expected("isai_l_inv.mtx");
  EXPECT_LT(relative_error(Solve(lower.matrix(), configuration).as_matrix(), inverse), 1e-14);
  EXPECT_LT(relative_error(Solve(lower.transposed().matrix(), configuration).as_matrix(), inverse.transposed()), 1e-14);
}

TEST_F(PublicMatrices, FullFillGivesGinkgosLu) {
  const Triple f = factors_of(Solve(expected("ani1_nonsymm.mtx").matrix(), "gpuilu -pc_factor_levels 36"));
  Entries both = f.diagonal * f.upper;
  for (const auto &[place, value] : f.lower.at) {
    if (place.first != place.second) both.at[place] = value;
  }
  EXPECT_LT(relative_error(both, expected("ani1_nonsymm_lu.mtx")), 1e-13);
}

TEST_F(PublicMatrices, WherePciluConvergesSoDoOurs) {
  const std::string method = " -ksp_gmres_restart 100 -ksp_pc_side right -ksp_rtol 1e-8 -ksp_max_it 2000";
  int converged = 0;
  for (const auto &file : std::filesystem::directory_iterator(folder)) {
    if (file.path().extension() != ".mtx") continue;
    const bench::System read = bench::read_matrix_market(file.path());
    std::vector<double> x(read.size());
    for (int i = 0; i < read.size(); ++i) x[i] = 1 + std::sin(i);
    const std::vector<double> product = read.times(x);
    const Values b(product.begin(), product.end());
    for (const int block_size : {1, 3}) {
      if (read.size() % block_size != 0) continue;
      SCOPED_TRACE(file.path().string() + ", block size " + std::to_string(block_size));
      const Matrix matrix = bench::to_petsc(read.with_block_size(block_size));
      Outcome reference;
      if (!error_of([&] { reference = Solve(matrix, "ilu" + method).solve(b); }).empty()) {
        EXPECT_THAT(error_of([&] { Solve(matrix, "gpuilu").solve(b); }), HasSubstr("missing diagonal"));
        EXPECT_GT(Solve(matrix, "gpuilut" + method).solve(b).reason, 0);
      }
      if (reference.reason <= 0) continue;
      ++converged;
      EXPECT_NEAR(Solve(matrix, "gpuilu" + method).solve(b).iterations, reference.iterations,
                  0.1 * reference.iterations);
      for (const char *type : {"gpuisai", "gpuilut", "gpuamg"}) {
        const Outcome outcome = Solve(matrix, type + method).solve(b);
        const Vector image = to_vector(matrix, b);
        check(MatMult(matrix, to_vector(matrix, outcome.x), image));
        EXPECT_GT(outcome.reason, 0) << type;
        EXPECT_LT(relative_error(values_of(image), b), 2e-8) << type;
      }
    }
  }
  EXPECT_GT(converged, 0);
}

}  // namespace
