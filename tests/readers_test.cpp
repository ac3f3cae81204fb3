// The benchmark's file readers and built-in problems.
#include <unistd.h>
#include <zlib.h>

#include <filesystem>
#include <fstream>

#include "files.hpp"
#include "problems.hpp"
#include "support.hpp"

namespace {

class Readers : public testing::Test {
 protected:
  void TearDown() override {
    std::filesystem::remove(path);
    std::filesystem::remove(path + ".info");
  }
  void save(const std::string &bytes) const { std::ofstream(path, std::ios::binary) << bytes; }
  Entries read(const std::string &bytes) const {
    save(bytes);
    return entries_of(bench::read_system(path).system);
  }
  bench::Columns read_columns(const std::string &bytes, int rows) const {
    save(bytes);
    return bench::read_columns(path, rows);
  }
  // The matrix may be null.
  void save_with_petsc(Mat matrix, const std::vector<Vector> &vectors = {}) const {
    const bench::Handle<PetscViewer, PetscViewerDestroy> viewer;
    check(PetscViewerBinaryOpen(PETSC_COMM_SELF, path.c_str(), FILE_MODE_WRITE, viewer.out()));
    if (matrix) check(MatView(matrix, viewer));
    for (const Vector &vector : vectors) check(VecView(vector, viewer));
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
            "% another\r\n2 2 +5E0\r\n\r\n3 3 6\r\n1 2 -15e-1\r\n1 3 0.0\r\n\r\n"),
        std::string("%MatrixMarket matrix coordinate real symmetric\n3 3 5\n1 1 0.4D+01\n2 2 5d0\n3 3 .6D1\n"
                    "2 1 -15.0D-01\n3 1 0.0D+00\n")}) {
    EXPECT_EQ(read(text).at, expected.at) << text;
  }
  EXPECT_EQ(read(general + "2 2 2\n1 1 0.25-100\n2 2 -0.5+101\n").at,
            (Entries{2, 1, {{{0, 0}, 0.25e-100}, {{1, 1}, -0.5e101}}}.at));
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
           {general + "2 2 1\n1 1 1D+\n", "but found '1 1 1D+'"},
           {general + "2 2 1\n1 1 1-2\n", "but found '1 1 1-2'"},
           {general + "2 2 1\n1 1 1D+400\n", "not finite"},
           {general + "2 2 1\n1 1 nan\n", "not finite"},
           {"%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", "only one triangle"}}) {
    EXPECT_THAT(error_of([&, contents = text] { read(contents); }), HasSubstr(cause));
  }
  EXPECT_THAT(error_of([&] { bench::read_system(path + "-absent"); }), HasSubstr("No such file"));
}

TEST_F(Readers, CompressedMatrixMarketReadsAsPlainUnlessCutShort) {
  const std::string text = general + "2 2 2\n1 1 4\n2 1 -1\n";
  const Entries plain = read(text);
  gzFile file = gzopen(path.c_str(), "wb");
  gzputs(file, text.c_str());
  gzclose(file);
  EXPECT_EQ(entries_of(bench::read_system(path).system).at, plain.at);
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 10);
  EXPECT_THAT(error_of([&] { bench::read_system(path); }), HasSubstr("unexpected end of file"));
}

TEST_F(Readers, MatrixMarketVectorsAreArraysOrCoordinates) {
  const std::string array = "%%MatrixMarket matrix array real general\n";
  const bench::Columns expected{{1, 0, 3}, {0, 5, 0}};
  EXPECT_EQ(read_columns(array + "3 2\n1\n0\n3\n0\n5\n0\n", 3), expected);
  EXPECT_EQ(read_columns(general + "3 2 3\n1 1 1\n3 1 3\n2 2 5\n", 3), expected);
  EXPECT_THAT(error_of([&] { read_columns(array + "2 1\n1\n2\n", 3); }), HasSubstr("the matrix's 3 rows"));
  EXPECT_THAT(error_of([&] { read_columns(array + "2 1\n1\n", 2); }), HasSubstr("ends after 1 of 2"));
  EXPECT_THAT(error_of([&] { read_columns(array + "2 1\n1\ninf\n", 2); }), HasSubstr("line 4: the value"));
}

TEST_F(Readers, PetscBinaryFilesReadBackUnlessCutShort) {
  const Entries a = grid_entries(2);
  const bench::Columns columns{{1, 2, 3, 4}, {5, 6, 7, 8}};
  const std::vector<Vector> vectors{bench::to_petsc(a.matrix(), columns[0]), bench::to_petsc(a.matrix(), columns[1])};
  save_with_petsc(nullptr, vectors);
  EXPECT_EQ(bench::read_columns(path, 4), columns);
  EXPECT_THAT(error_of([&] { bench::read_columns(path, 5); }), HasSubstr("a vector has 4 rows"));
  EXPECT_THAT(error_of([&] { bench::read_system(path); }), HasSubstr("found a vector"));

  save_with_petsc(a.matrix(), vectors);
  const bench::SystemFile file = bench::read_system(path);
  EXPECT_EQ(entries_of(file.system).at, a.at);
  EXPECT_EQ(file.rhs, columns[0]);
  std::filesystem::resize_file(path, 50);
  EXPECT_THAT(error_of([&] { bench::read_system(path); }), HasSubstr("cut short"));
}

TEST_F(Readers, ABinaryFilesBlockSizeDoesNotStickToTheNext) {
  Entries a = grid_entries(2);
  a.block_size = 2;
  save_with_petsc(a.matrix());
  EXPECT_EQ(bench::read_system(path).system.block_size, 2);
  std::filesystem::remove(path + ".info");
  EXPECT_EQ(bench::read_system(path).system.block_size, 1);
}

TEST_F(Readers, BinaryFilesOfOtherScalarsAreRefused) {
  const auto indices = [](std::initializer_list<int> numbers) {
    std::string bytes;
    for (const int number : numbers) {
      bytes.append(sizeof(PetscInt) - 4, 0);
      for (const int shift : {24, 16, 8, 0}) bytes.push_back(static_cast<char>(number >> shift));
    }
    return bytes;
  };
  const std::string diagonal = indices({MAT_FILE_CLASSID, 2, 2, 2, 1, 1, 0, 1});
  for (const auto &[size, cause] : {std::pair{4U, "single precision"}, {8U, "are real"}, {16U, "are complex"}}) {
    if (size == sizeof(PetscScalar)) continue;
    const std::string two_scalars(std::size_t{2} * size, '?');
    const std::string matrix = diagonal + two_scalars, vector = indices({VEC_FILE_CLASSID, 2}) + two_scalars;
    for (const std::string &bytes : {matrix, matrix + vector}) {
      EXPECT_THAT(error_of([&] { read(bytes); }), HasSubstr(cause));
    }
  }
}

// Only a mesh whose elements fit together passes this patch test.
TEST(Problems, TetrahedraFeelAUniformStrainOnlyAtTheirSurface) {
  const bench::System system = bench::make_problem("tetrahedra", 5);
  std::vector<double> displacement;
  for (std::size_t k = 0; k < system.coordinates.size(); k += 3) {
    const double x = system.coordinates[k], y = system.coordinates[k + 1], z = system.coordinates[k + 2];
    displacement.insert(displacement.end(), {x + 2 * y, 3 * z - y, x + z});
  }
  const std::vector<double> force = system.times(displacement);
  int inner_nodes = 0;
  for (std::size_t k = 0; k < force.size(); k += 3) {
    const double *place = &system.coordinates[k];
    if (place[0] < 1.5 || std::any_of(place, place + 3, [](double x) { return x < 0.5 || x > 3.5; })) continue;
    ++inner_nodes;
    EXPECT_NEAR(std::hypot(force[k], force[k + 1], force[k + 2]), 0, 1e-12);
  }
  EXPECT_EQ(inner_nodes, 18);
  EXPECT_TRUE(system.suits_cg());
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
