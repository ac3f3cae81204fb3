// Short sequential references for the layers below PETSc, and ways to bring their data to the device and back.
#pragma once
#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "linalg/matrix.hpp"
#include "linalg/vector.hpp"
#include "precond/amg/smoothed_aggregation.hpp"

namespace gpupc::reference {

// A GPU if there is one.
Device device();

using Values = std::vector<Complex>;
using Places = std::set<std::pair<int, int>>;

// The same numbers with every standard library.
class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}
  int below(int limit) { return static_cast<int>(engine_() % static_cast<unsigned>(limit)); }
  Complex scalar(Field field);
  Values values(Field field, int size);
  // Up to `longest` places in each row, and none in some.
  Places places(int rows, int columns, int longest);

 private:
  std::mt19937 engine_;
};

// The five-point stencil on side^2 points.
Places grid_places(int side);
HostPattern pattern_of(const Places &places, int rows, int columns);
// Fails the test unless the columns rise.
Places places_of(PatternView pattern);

// A matrix as a list of its scalars.
struct Entries {
  Shape shape;
  std::map<std::pair<int, int>, Complex> at;

  Entries transposed() const;
  Entries conjugated() const;
  Entries operator*(const Entries &right) const;
  // x may be several right-hand sides.
  Values times(const Values &x) const;
};

// A matrix on the device, and the same on the host.
struct Sample {
  Matrix matrix;
  Entries entries;
};
Sample random_matrix(Random &random, const Places &blocks, Shape in_blocks, BlockShape block, Field field);
// Blocks are filled up with zeros.
Matrix to_matrix(const Entries &entries, Field field, int block_size = 1);
Entries entries_of(const Matrix &matrix);

Scalars to_scalars(const Values &values, Field field);
Vector to_vector(const Values &values, Field field, int right_hand_sides = 1);
Values values_of(const Vector &vector);

// a + scale b
Values plus(Values a, Complex scale, const Values &b);
// In the 2-norm; infinite if either holds NaN.
double relative_error(const Values &found, const Values &expected);
double relative_error(const Entries &found, const Entries &expected);

// Throws if there is none.
std::unique_ptr<SmoothedAggregation> smoothed_aggregation(const LevelMatrix &fine, Symmetry symmetry,
                                                          const CoarseningParameters &parameters);

}  // namespace gpupc::reference
