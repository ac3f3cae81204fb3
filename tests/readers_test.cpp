// The benchmark's file readers and built-in problems.
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "problems.hpp"
#include "support.hpp"

namespace {

class Readers : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path); }
  Entries read(const std::string &text) const {
    std::ofstream(path, std::ios::binary) << text;
    return entries_of(bench::read_system(path));
  }

  const std::string path = testing::TempDir() + "gpupc-matrix-" + std::to_string(getpid());
  const std::string general = "%%MatrixMarket matrix coordinate real general\n";
};

TEST_F(Readers, UntidyMatrixMarketReadsAsTidy) {
  const Entries expected{
      3, 1, {{{0, 0}, 4}, {{1, 1}, 5}, {{2, 2}, 6}, {{1, 0}, -1.5}, {{0, 1}, -1.5}, {{2, 0}, 0}, {{0, 2}, 0}}};
  for (const std::string &text :
       {general + "3 3 7\n1 1 4\n2 2 5\n3 3 6\n2 1 -1.5\n1 2 -1.5\n3 1 0\n1 3 0\n",
        general + "3 3 8\n1 1 3\n2 2 5\n3 3 6\n2 1 -1.5\n1 2 -1.5\n3 1 0\n1 3 0\n1 1 1",
        std::string("%%MatrixMarket matrix coordinate real symmetric\n3 3 5\n1 1 4\n2 2 5\n3 3 6\n2 1 -1.5\n3 1 0\n"),
        std::string(
            "\xEF\xBB\xBF%%MATRIXMARKET Matrix COORDINATE Real Symmetric\r\n% note\r\n\r\n 3\t3 5 \r\n1 1 4.\r\n"
            "% another\r\n2 2 +5E0\r\n\r\n3 3 6\r\n1 2 -15e-1\r\n1 3 0.0\r\n\r\n")}) {
    EXPECT_EQ(read(text).at, expected.at) << text;
  }
  const Entries skew{2, 1, {{{1, 0}, 3}, {{0, 1}, -3}}};
  EXPECT_EQ(read("%%MatrixMarket matrix coordinate integer skew-symmetric\n2 2 1\n2 1 3\n").at, skew.at);
}

TEST_F(Readers, BrokenMatrixMarketNamesTheCause) {
  for (const auto &[text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "the file is empty"},
           {"2 2 1\n1 1 1\n", "line 1: expected plain text that starts like"},
           {"%%MatrixMarket matrix array real general\n1 1\n1\n", "only coordinate"},
           {"%%MatrixMarket matrix coordinate pattern general\n1 1 1\n1 1\n", "the field is 'pattern'"},
           {general, "ends before the line of sizes"},
           {general + "2 3 1\n1 1 1\n", "must be square"},
           {general + "2 2 2\n1 1 1\n", "ends after 1 of 2 entries"},
           {general + "2 2 1\n1 1 1\n2 2 1\n", "line 4: there are more entries"},
           {general + "2 2 1\n0 1 1\n", "line 3: the row in '0 1 1' is not a whole number from 1 to 2"},
           {general + "2 2 1\n1 3 1\n", "the column"},
           {general + "2 2 1\n1 1 1,5\n", "but found '1 1 1,5'"},
           {general + "2 2 1\n1 1 1D+03\n", "but found '1 1 1D+03'"},
           {general + "2 2 1\n1 1 nan\n", "not finite"},
           {"%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", "only one triangle"}}) {
    EXPECT_THAT(error_of([&, contents = text] { read(contents); }), HasSubstr(cause));
  }
  EXPECT_THAT(error_of([&] { bench::read_system(path + "-absent"); }), HasSubstr("No such file"));
}

TEST_F(Readers, PetscBinaryFilesReadBackUnlessCutShort) {
  const Entries a = grid_entries(4);
  {
    const bench::Handle<PetscViewer, PetscViewerDestroy> viewer;
    check(PetscViewerBinaryOpen(PETSC_COMM_SELF, path.c_str(), FILE_MODE_WRITE, viewer.out()));
    check(MatView(a.matrix(), viewer));
  }
  EXPECT_EQ(entries_of(bench::read_system(path)).at, a.at);
  std::filesystem::remove(path + ".info");
  std::filesystem::resize_file(path, 200);
  EXPECT_THAT(error_of([&] { bench::read_system(path); }), HasSubstr("cut short"));
}

TEST(Problems, ElasticityDoesNotResistARotation) {
  const bench::System system = bench::make_problem("elasticity", 4);
  std::vector<double> rotation;
  for (int node = 0; node < 64; ++node) {
    const int x = node % 4, y = node / 4 % 4;
    rotation.insert(rotation.end(), {-1.0 * y, 1.0 * x, 0});
  }
  const std::vector<double> force = system.times(rotation);
  for (int i = 0; i < system.size(); ++i) {
    if (i / 3 % 4 == 0) continue;  // next to the clamp
    EXPECT_NEAR(force[i], 0, 1e-13);
  }
  EXPECT_TRUE(system.suits_cg());
  EXPECT_FALSE(bench::make_problem("convection", 4).suits_cg());
}

}  // namespace
