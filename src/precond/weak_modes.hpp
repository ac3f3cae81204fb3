#pragma once
#include "linalg/matrix.hpp"

namespace gpupc {

// Over 1 if the matrix may have a weak mode: a vector that it takes nearly to zero, such as the level of a conductor in
// an insulator, or of a closed field with little storage. It grows as that mode weakens. One pass over the matrix.
double weakness_of(const Matrix &a);

}  // namespace gpupc
