// PETSc's own ViennaCL vectors, through their raw OpenCL handles. ViennaCL's headers must stay out of this library:
// they would make a second context beside PETSc's.
#pragma once
#include <optional>

#include "linalg/vector.hpp"
#include "petsc/objects.hpp"

namespace gpupc {

// PETSc's context and queue, if the matrix goes with ViennaCL vectors.
std::optional<Device> viennacl_device(Mat matrix);

// Calls launch(x, y) with the vectors' device memory, and returns true, if both are ViennaCL vectors on `device`.
bool with_viennacl_vectors(const Device &device, Vec x, Vec y,
                           const std::function<void(const Vector &, const Vector &)> &launch);

bool is_viennacl(Vec vector);

}  // namespace gpupc
