#pragma once
#include "linalg/matrix.hpp"
#include "petsc/group/shared_device.hpp"

namespace gpupc {

// A group's rows of a discrete gradient, without their stored zeros. Only the owner has them.
struct SentGradient {
  Matrix matrix;
  std::optional<Numbering> nodes;  // of its columns
};

// For an AIJ matrix. It throws if a row is no edge. Collective, within Ranks::together.
SentGradient send_gradient(const SharedDevice &device, Mat gradient);

}  // namespace gpupc
