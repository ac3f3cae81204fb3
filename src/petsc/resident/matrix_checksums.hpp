#pragma once
#include <deque>

#include "petsc/local_matrix.hpp"
#include "petsc/off_diagonal.hpp"

namespace gpupc {

// Those of the arrays that hold this rank's rows of an AIJ, BAIJ or SBAIJ matrix: for each part, of its values, its
// offsets and its columns. The diagonal part comes first. The matrix must not change while this lives.
class MatrixChecksums {
 public:
  enum class Parts { all, off_diagonal };

  explicit MatrixChecksums(Mat matrix, Parts wanted = Parts::all);

  // See HostChecksums.
  void start() { checksums_.start(); }
  Checksums finish() { return checksums_.finish(); }

 private:
  std::deque<LocalMatrix> parts_;
  std::optional<OffDiagonal> copied_part_;
  HostChecksums checksums_;
};

}  // namespace gpupc
