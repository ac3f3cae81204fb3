#pragma once
#include <array>
#include <functional>
#include <string>
#include <vector>

namespace bench {

// Of a mesh. Each runs from its first end to its second.
struct Edges {
  static constexpr int removed = -1;  // an end that was on a wall; PETSc ignores such a column

  int dimension = 3;
  std::vector<std::array<int, 2>> ends = {};
  std::vector<double> node_coordinates = {};

  int nodes() const { return static_cast<int>(node_coordinates.size()) / dimension; }
};

// A real square matrix in block CSR, with rising columns and blocks by columns.
struct System {
  std::string name;
  int block_size = 1;
  std::vector<int> start{0};
  std::vector<int> column;
  std::vector<double> values;
  std::vector<double> coordinates = {};  // of each node, if the unknowns are displacements in three dimensions
  Edges edges = {};                      // if the unknowns are edge elements

  int block_rows() const { return static_cast<int>(start.size()) - 1; }
  int size() const { return block_rows() * block_size; }
  std::vector<double> times(const std::vector<double> &x) const;
  // Symmetric with a positive diagonal, which is what can be seen of definiteness.
  bool suits_cg() const;
  System with_block_size(int size) const;
  // Row and column i become numbers[i]. The rows of a block must stay together.
  System renumbered(const std::vector<int> &numbers) const;
  // The scalars of block (i, j), which must be in the pattern.
  double *block(int i, int j);
};

// A system whose values are another's in other places, or zeros.
class DerivedSystem {
 public:
  DerivedSystem(System original, const std::function<System(const System &)> &derive);

  const System &system() const { return system_; }
  // Takes new values of the original. Its arrays stay where they are.
  void follow(const std::vector<double> &values);

 private:
  System system_;
  std::vector<std::size_t> sources_;  // of each value, counted from 1; 0 for none
};

struct Entry {
  int row;
  int column;
  double value;
};

// Entries at one place are added, and zeros are kept.
System assemble(std::string name, int size, const std::vector<Entry> &entries, int block_size = 1);

}  // namespace bench
