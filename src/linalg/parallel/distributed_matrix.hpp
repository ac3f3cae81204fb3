#pragma once
#include "linalg/matrix.hpp"
#include "linalg/parallel/halo.hpp"

namespace gpupc {

// What the ghosts of a matrix stand for. The products of ghost rows are added to their owners' own.
enum class Ghosts { columns, rows };

// One rank's share of a matrix, in the parts that a product needs. On a single rank it is all in the first member.
struct DistributedMatrix {
  Matrix diagonal;
  Matrix off_diagonal = {};  // its columns, or its rows, are the halo's ghosts
  std::shared_ptr<Halo> halo = {};
  Ghosts ghosts = Ghosts::columns;
  std::optional<Matrix> conjugate_off_diagonal = {};  // if only the upper triangle of a Hermitian matrix is stored
};

// The parts of a matrix whose columns, or rows, are the halo's own nodes and then its ghosts. The halo may be null.
DistributedMatrix split(const Matrix &joined, const std::shared_ptr<Halo> &halo, Ghosts ghosts = Ghosts::columns);

// Those of a halo that may be null.
inline const std::shared_ptr<Ranks> &ranks_of(const std::shared_ptr<Halo> &halo) {
  return halo ? halo->distribution().ranks : Ranks::alone();
}

}  // namespace gpupc
