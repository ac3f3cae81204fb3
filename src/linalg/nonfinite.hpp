// The scalar row of the first stored value that is NaN or Inf, if there is one.
#pragma once
#include "linalg/host_matrix.hpp"

namespace gpupc {

std::optional<int> find_nonfinite_row(const Matrix &matrix);
std::optional<int> find_nonfinite_row(const HostMatrix &matrix);

}  // namespace gpupc
