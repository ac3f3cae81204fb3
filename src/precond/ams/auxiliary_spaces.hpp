#pragma once
#include "precond/amg/coarsening.hpp"
#include "precond/amg/galerkin_product.hpp"
#include "precond/ams/edge_mesh.hpp"

namespace gpupc {

// A plan for the matrices that a matrix A on a mesh's edges has on its nodes. A must store all its entries, on a
// symmetric pattern. All of it is collective.
class AuxiliarySpaces {
 public:
  // Returns nothing if those would be too dense.
  static std::optional<AuxiliarySpaces> find(const OverlappedMatrix &a, const EdgeMesh &mesh);

  // For the mesh's gradient or its interpolation. It leaves out the edges on walls, whose rows in A are only a
  // diagonal.
  Transfer transfer_for(const OverlappedMatrix &a, const Matrix &to_edges) const;
  // restriction A prolongator, with the diagonal energies that its unknowns have in A.
  LevelMatrix matrix_for(const OverlappedMatrix &a, const Transfer &transfer) const;
  // The same, made fit for multigrid. It has the symmetry of A, which the rounding of its terms may have drowned. An
  // unknown whose equation is all rounding is decoupled. And each of a node's unknowns gets a graph Laplacian, whose
  // weights are this fraction of its couplings.
  OverlappedMatrix regularized(const LevelMatrix &product, Symmetry symmetry, double laplacian_fraction);

 private:
  AuxiliarySpaces(GalerkinProduct galerkin, std::shared_ptr<Halo> halo)
      : galerkin_(std::move(galerkin)), halo_(std::move(halo)) {}

  GalerkinProduct galerkin_;
  std::shared_ptr<Halo> halo_;   // of the mesh's nodes
  SharedPattern with_diagonal_;  // the product's pattern, also for nodes that have no edge
};

}  // namespace gpupc
