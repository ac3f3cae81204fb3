// Between the benchmark's matrices and PETSc's. Failures throw.
#pragma once
#include <petscksp.h>

#include <memory>
#include <stdexcept>

#include "system.hpp"

namespace bench {

// Throws PETSc's message.
void check(PetscErrorCode code);

// Of PETSC_COMM_WORLD.
int rank_count();
bool is_first_rank();

// Shares a PETSc object, and destroys it with its last owner.
template <class Object, PetscErrorCode (*destroy)(Object *)>
class Handle {
 public:
  Handle() : object_(new Object(), [](Object *own) { static_cast<void>(destroy(own)), delete own; }) {}
  operator Object() const { return *object_; }
  Object *out() const { return object_.get(); }

 private:
  std::shared_ptr<Object> object_;
};
using Matrix = Handle<Mat, MatDestroy>;
using Vector = Handle<Vec, VecDestroy>;
using Solver = Handle<KSP, KSPDestroy>;

// Each rank has the whole system and all values, and takes its own rows of them.
// AIJ for block size 1, else BAIJ.
Matrix to_petsc(const System &system, MPI_Comm comm = PETSC_COMM_SELF);
// Assembles values for the system's pattern into a matrix that has that pattern and block size.
void insert_values(const System &system, const std::vector<double> &all_values, Mat matrix);
// With the rows of `layout`.
Matrix discrete_gradient(const Edges &edges, Mat layout);
// Of the nodes that this rank has in the gradient.
void set_coordinates(PC pc, const Edges &edges, Mat gradient);
Vector to_petsc(Mat layout, const std::vector<double> &values);

}  // namespace bench
