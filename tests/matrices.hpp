// Test matrices, held as plain lists of entries.
#pragma once
#include <cmath>
#include <map>
#include <random>

#include "petsc_system.hpp"

using Values = std::vector<PetscScalar>;
constexpr bool complex_build = sizeof(PetscScalar) != sizeof(PetscReal);

// The same numbers with every standard library.
class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}
  int below(int limit) { return static_cast<int>(engine_() % static_cast<unsigned>(limit)); }
  double real() { return static_cast<double>(engine_()) / 2147483648.0 - 1; }  // in [-1, 1)
  double between_powers_of_ten(double least, double most) {
    return std::pow(10.0, least + (most - least) * (real() + 1) / 2);
  }
  PetscScalar scalar(bool with_imaginary_part = true);
  Values values(int size);

 private:
  std::mt19937 engine_;
};

struct Entries {
  int size = 0;
  int block_size = 1;
  std::map<std::pair<int, int>, PetscScalar> at;

  // `type` is MATAIJ, MATBAIJ or MATSBAIJ; by default AIJ for block size 1 and BAIJ for others.
  bench::Matrix matrix(MatType type = nullptr, MPI_Comm comm = PETSC_COMM_SELF,
                       PetscInt local_rows = PETSC_DECIDE) const;
  // Overwrites the values of a matrix that has, or may get, these entries.
  void insert_into(Mat matrix) const;
  Values times(const Values &x) const;
  // diag(left) A diag(right)
  Entries scaled(const Values &left, const Values &right) const;
  Entries transposed() const;
};

enum class Symmetry { none, pattern, values, hermitian };

// Strictly diagonally dominant, with dense blocks that do not commute. Those with symmetric or Hermitian values
// have a positive diagonal.
Entries random_entries(unsigned seed, int block_rows, int block_size, Symmetry symmetry = Symmetry::none,
                       int per_row = 3);
// Far from diagonally dominant, with pivots of both signs. It is made from random factors, so that ILU(0) in the
// natural order is stable on it all the same.
Entries indefinite_entries(unsigned seed, int block_rows, int block_size, Symmetry symmetry = Symmetry::none);
// The same entries, with the scalar columns in a random order.
Entries with_shuffled_columns(const Entries &a, unsigned seed);
// By rows; zeros are stored.
Entries dense_entries(int size, const std::vector<double> &values, int block_size = 1);
// The five-point stencil on side^2 points.
Entries grid_entries(int side, double diagonal = 4, double neighbour = -1);
// With complex scalars, a similar matrix whose entries have small phases; it is Hermitian if the given one is.
Entries with_phases(const Entries &a);
Entries entries_of(const bench::System &system);
// One of the benchmark's.
Entries problem_entries(const char *name, int size);
Entries entries_of(Mat sequential);
Entries operator*(const Entries &left, const Entries &right);

// |a - b| / |b| in the 2-norm; infinite if either holds NaN.
double relative_error(const Values &a, const Values &b);
double relative_error(const Entries &a, const Entries &b);
