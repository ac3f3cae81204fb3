// Vectors for a solver to work in. They are attached from the start, and get a host array only if something asks for
// it. PETSc would fill one with zeros at once, which can take a third of a first solve.
#pragma once
#include "petsc/objects.hpp"

namespace gpupc {

// Both are collective, and the caller destroys the result. This one is of the type VECSTANDARD.
Vec create_work_vector(PetscLayout layout);
// As VecDuplicate would make it.
Vec work_vector_like(Vec model);
// False if it has ghosts, or anything else that only its own VecDuplicate can reproduce.
bool is_model_for_work_vectors(Vec vector);

// While this lives, MatCreateVecs makes work vectors, if it would make standard ones.
class MatrixMakesWorkVectors {
 public:
  explicit MatrixMakesWorkVectors(Mat matrix);
  ~MatrixMakesWorkVectors();
  MatrixMakesWorkVectors(const MatrixMakesWorkVectors &) = delete;
  MatrixMakesWorkVectors &operator=(const MatrixMakesWorkVectors &) = delete;

 private:
  Mat hooked_ = nullptr;
};

}  // namespace gpupc
