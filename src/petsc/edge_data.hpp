#pragma once
#include "petsc/group/shared_device.hpp"
#include "precond/ams/edge_mesh.hpp"

namespace gpupc {

// What the user tells gpuams of the mesh. Of coordinates and edge vectors, those that came last count.
class EdgeData {
 public:
  // It keeps a reference.
  void set_gradient(Mat gradient);
  // These two copy. Null coordinates are none, and so is a null `z`.
  void set_coordinates(PetscInt dimension, PetscInt points, const PetscReal *coordinates);
  void set_edge_vectors(Vec x, Vec y, Vec z);
  void clear();

  // On the group's owner, for the edges that are the matrix's rows. It is the same object for as long as the data stay.
  // Collective, within Ranks::together.
  const std::shared_ptr<const EdgeMesh> &mesh(const SharedDevice &device, Mat matrix);
  void drop_device_copy();

 private:
  void require_fitting_gradient(Mat matrix) const;
  Vector send_geometry(const SharedDevice &device, int dimension) const;

  Owned<Mat, MatDestroy> gradient_;
  Geometry geometry_ = Geometry::coordinates;
  int dimension_ = 0;                // until there is a geometry
  std::vector<PetscScalar> values_;  // as EdgeMesh takes them

  std::optional<std::pair<PetscObjectState, PetscInt>> made_for_;  // the gradient's state, and the matrix's local rows
  std::shared_ptr<const EdgeMesh> mesh_;
};

}  // namespace gpupc
