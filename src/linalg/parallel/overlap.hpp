// The form of a distributed matrix in which kernels that were written for one rank can set up multigrid.
#pragma once
#include "linalg/parallel/distributed_matrix.hpp"
#include "linalg/parallel/entry_scatter.hpp"

namespace gpupc {

// All entries in this rank's rows or columns, as a square matrix on its own nodes and then its ghosts. So each entry
// has its twin at hand. The ghosts' rows have nothing in the ghosts' columns.
struct OverlappedMatrix {
  OverlappedMatrix() = default;
  // The halo is null on a single rank.
  OverlappedMatrix(Matrix own_square, std::shared_ptr<Halo> own_halo = nullptr)
      : square(std::move(own_square)), halo(std::move(own_halo)) {}

  Ranks &ranks() const { return *ranks_of(halo); }
  int own_nodes() const { return halo ? halo->distribution().own() : square.pattern->rows(); }
  // In scalars.
  int own_size() const { return own_nodes() * square.block.rows; }
  GlobalIndex first_row() const { return halo ? halo->distribution().first() * square.block.rows : 0; }
  GlobalIndex total_size() const { return halo ? halo->distribution().total() * square.block.rows : own_size(); }

  // On the same values.
  Matrix own_rows() const;
  DistributedMatrix parts() const { return split(own_rows(), halo); }
  // Collective. For an array that has these bytes for each node of the square.
  void fill_ghosts(const Memory &array, std::size_t node_bytes) const;

  Matrix square;
  std::shared_ptr<Halo> halo;
};

// A plan that makes an OverlappedMatrix from entries that the ranks hold for any rows. All of it is collective.
class Assembly {
 public:
  // For the sum of what all ranks contribute, in rows and columns that have this numbering.
  Assembly(const Device &device, const Pattern &contribution, const Numbering &numbering);
  OverlappedMatrix assemble(const Matrix &contribution) const { return assemble(contribution, contribution); }

  // For a square matrix that stores all its entries, or has no halo.
  explicit Assembly(const DistributedMatrix &parts);
  OverlappedMatrix assemble(const DistributedMatrix &parts) const {
    return assemble(parts.diagonal, parts.off_diagonal);
  }

 private:
  // What lies in this rank's own rows and columns stays on the device. The rest, the border, is shipped.
  void plan(const Device &device, const Pattern &inner, const EntryScatter::Entries &border,
            const Distribution &distribution);
  OverlappedMatrix assemble(const Matrix &inner, const Matrix &border) const;

  std::optional<EntryScatter> border_;  // none on a single rank
  SharedPattern square_;
  std::shared_ptr<Halo> halo_;
};

// Overlaps one matrix after another, with one plan for as long as the patterns and the halo stay on all ranks.
class Overlapper {
 public:
  // Collective.
  OverlappedMatrix overlap(const DistributedMatrix &parts);

 private:
  std::tuple<SharedPattern, SharedPattern, std::shared_ptr<Halo>> planned_for_;
  std::optional<Assembly> assembly_;
};

}  // namespace gpupc
