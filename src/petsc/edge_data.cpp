#include "petsc/edge_data.hpp"

#include "petsc/discrete_gradient.hpp"
#include "petsc/local_matrix.hpp"
#include "petsc/off_diagonal.hpp"

namespace gpupc {

void EdgeData::set_gradient(Mat gradient) {
  if (!gradient || as_object(gradient)->classid != MAT_CLASSID) {
    throw_petsc_error(PETSC_ERR_ARG_WRONG, "PCGPUAMSSetDiscreteGradient() takes a Mat");
  }
  gradient_.share(gradient);
  drop_device_copy();
}

void EdgeData::set_coordinates(PetscInt dimension, PetscInt points, const PetscReal *coordinates) {
  if (dimension < 2 || dimension > 3 || points < 0) {
    throw Error(Cause::argument,
                concat("For gpuams, PCSetCoordinates() takes 2 or 3 dimensions and a count from 0 up, not ", dimension,
                       " and ", points));
  }
  geometry_ = Geometry::coordinates;
  dimension_ = static_cast<int>(dimension);
  values_.assign(coordinates, coordinates + (coordinates ? std::ptrdiff_t{dimension_} * points : 0));
  drop_device_copy();
}

void EdgeData::set_edge_vectors(Vec x, Vec y, Vec z) {
  std::vector<PetscScalar> values;
  for (Vec axis : z ? std::vector{x, y, z} : std::vector{x, y}) {
    if (!axis || as_object(axis)->classid != VEC_CLASSID) {
      throw_petsc_error(PETSC_ERR_ARG_WRONG, "PCGPUAMSSetEdgeConstantVectors() takes two or three Vecs");
    }
    PetscInt size = 0, first_size = 0;
    check(VecGetLocalSize(axis, &size));
    check(VecGetLocalSize(x, &first_size));
    if (size != first_size) throw Error(Cause::argument, "PCGPUAMSSetEdgeConstantVectors() takes Vecs of one size");
    const ReadVec components(axis);
    values.insert(values.end(), components.data(), components.data() + size);
  }
  geometry_ = Geometry::edge_vectors;
  dimension_ = z ? 3 : 2;
  values_ = std::move(values);
  drop_device_copy();
}

void EdgeData::clear() {
  gradient_.share(nullptr);
  geometry_ = Geometry::coordinates;
  dimension_ = 0;
  values_ = {};
  drop_device_copy();
}

void EdgeData::drop_device_copy() {
  made_for_.reset();
  mesh_.reset();
}

void EdgeData::require_fitting_gradient(Mat matrix) const {
  const char *cure =
      ". Call PCGPUAMSSetDiscreteGradient() with an assembled AIJ matrix that has the rows of the preconditioning "
      "matrix, and a column for each node";
  const int ranks = size_of(comm_of(Mat{gradient_}));
  if (storage_of(gradient_) != Storage::aij || (ranks > 1 && !OffDiagonal::is_shown(gradient_))) {
    throw Error(Cause::unsupported, concat("The discrete gradient has type ", type_of(Mat{gradient_}), cure));
  }
  if (!is_assembled_and_unfactored(gradient_))
    throw Error(Cause::argument, concat("The discrete gradient is unassembled", cure));
  if (ranks != size_of(comm_of(matrix))) {
    throw Error(Cause::argument, concat("The discrete gradient is on ", ranks, " ranks, but the matrix on ",
                                        size_of(comm_of(matrix)), cure));
  }
  const PetscInt rows = layouts_of(gradient_).rows->n, edges = layouts_of(matrix).rows->n;
  if (rows != edges) {
    throw Error(Cause::argument,
                concat("The discrete gradient has ", rows, " local rows, but the matrix ", edges, cure));
  }
}

Vector EdgeData::send_geometry(const SharedDevice &device, int dimension) const {
  const bool has_coordinates = geometry_ == Geometry::coordinates;
  const auto [edges, nodes] = layouts_of(gradient_);
  const PetscInt needed = has_coordinates ? nodes->n : edges->n;
  const auto given = static_cast<PetscInt>(values_.size() / std::max(dimension_, 1));
  if (given != needed) {
    throw Error(Cause::argument,
                has_coordinates
                    ? concat("PCSetCoordinates() gave ", given, " points, but the discrete gradient has ", needed,
                             " local columns. Call it with the nodes that this rank owns")
                    : concat("PCGPUAMSSetEdgeConstantVectors() gave ", given, " local entries, but there are ", needed,
                             " edges. Call it with vectors from MatCreateVecs() of the matrix"));
  }
  if (has_coordinates)
    return device.send_finite({values_.data()}, dimension * given, "The points of PCSetCoordinates()");
  std::vector<const PetscScalar *> axes(dimension);
  for (int axis = 0; axis < dimension; ++axis) axes[axis] = values_.data() + std::ptrdiff_t{axis} * given;
  return device.send_finite(axes, given, "The vectors of PCGPUAMSSetEdgeConstantVectors()");
}

const std::shared_ptr<const EdgeMesh> &EdgeData::mesh(const SharedDevice &device, Mat matrix) {
  const Group &group = device.group();
  Ranks &ranks = *group.all();
  if (!gradient_) {
    throw Error(Cause::argument,
                "gpuams needs the discrete gradient. Call PCGPUAMSSetDiscreteGradient() or "
                "PCHYPRESetDiscreteGradient(), once the PC has its type");
  }
  const std::pair source{state_of(Mat{gradient_}), layouts_of(matrix).rows->n};
  if (!ranks.any(made_for_ != source)) return mesh_;

  drop_device_copy();
  require_fitting_gradient(matrix);
  // A rank without nodes may have been given no coordinates.
  const auto dimension = static_cast<int>(ranks.max(dimension_));
  const bool has_edge_vectors = ranks.any(geometry_ == Geometry::edge_vectors);
  if (dimension == 0) {
    throw Error(Cause::argument,
                "gpuams needs the nodes' places or the edges' directions. Call PCSetCoordinates() or "
                "PCGPUAMSSetEdgeConstantVectors(), once the PC has its type");
  }
  if ((dimension_ > 0 && dimension_ != dimension) || has_edge_vectors != (geometry_ == Geometry::edge_vectors)) {
    throw Error(Cause::argument, "Call PCSetCoordinates() or PCGPUAMSSetEdgeConstantVectors() alike on all ranks");
  }
  const Vector geometry = send_geometry(device, dimension);
  const SentGradient sent = send_gradient(device, gradient_);
  group.on_owners(
      [&] { mesh_ = std::make_shared<EdgeMesh>(sent.matrix, *sent.nodes, dimension, geometry_, geometry); });
  made_for_ = source;
  return mesh_;
}

}  // namespace gpupc
