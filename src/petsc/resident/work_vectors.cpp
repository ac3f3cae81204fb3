// Private members that are used here: all that VecDuplicate passes on, and a Mat's getvecs.
#include "petsc/resident/work_vectors.hpp"

#include <petsc/private/matimpl.h>

#include "petsc/resident/device_vec.hpp"
#include "petsc/resident/stock_code.hpp"

namespace gpupc {
namespace {

void create_without_array(PetscLayout layout, const std::string &type, OwnedVec &vector) {
  check(type == VECSEQ ? VecCreateSeqWithArray(layout->comm, 1, layout->n, nullptr, vector.out())
                       : VecCreateMPIWithArray(layout->comm, 1, layout->n, layout->N, nullptr, vector.out()));
  Vec created = vector;
  check(PetscLayoutReference(layout, &created->map));
}

Vec attached_as_zero(OwnedVec &vector) {
  DeviceVec state;
  state.owner = Owner::solver;
  state.current = Offload::zero;
  attach_vector(vector, state);
  return vector.release();
}

const _VecOps &own_operations(Vec vector) { return find_attached(vector) ? base_operations(vector) : *vector->ops; }

PetscErrorCode create_vectors(Mat matrix, Vec *right, Vec *left) {
  return guarded([&] {
    if (right) *right = create_work_vector(matrix->cmap);
    if (left) *left = create_work_vector(matrix->rmap);
  });
}

}  // namespace

Vec create_work_vector(PetscLayout layout) {
  OwnedVec vector;
  create_without_array(layout, layout->size == 1 ? VECSEQ : VECMPI, vector);
  return attached_as_zero(vector);
}

Vec work_vector_like(Vec model) {
  OwnedVec owned;
  create_without_array(model->map, type_of(model), owned);
  Vec vector = owned;
  *vector->ops = own_operations(model);
  vector->stash.donotstash = model->stash.donotstash;
  vector->stash.ignorenegidx = model->stash.ignorenegidx;
  vector->bstash.bs = model->bstash.bs;
  check(PetscObjectListDuplicate(as_object(model)->olist, &as_object(vector)->olist));
  check(PetscFunctionListDuplicate(as_object(model)->qlist, &as_object(vector)->qlist));
  return attached_as_zero(owned);
}

bool is_model_for_work_vectors(Vec vector) {
  if (why_not_resident(vector) || local_form_of(vector)) return false;
  const _VecOps &own = own_operations(vector);
  return own.replacearray && is_petsc_code(own.duplicate) && is_petsc_code(own.duplicatevecs) &&
         is_petsc_code(own.destroy);
}

MatrixMakesWorkVectors::MatrixMakesWorkVectors(Mat matrix) {
  VecType type = nullptr;
  check(MatGetVecType(matrix, &type));
  if (matrix->ops->getvecs || type != std::string(VECSTANDARD)) return;
  hooked_ = matrix;
  hooked_->ops->getvecs = create_vectors;
}

MatrixMakesWorkVectors::~MatrixMakesWorkVectors() {
  if (hooked_) hooked_->ops->getvecs = nullptr;
}

}  // namespace gpupc
