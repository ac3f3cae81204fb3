// The coarse matrices of a hierarchy that spans the ranks, against PETSc's own parallel products.
#include "core/reference.hpp"
#include "edge_systems.hpp"
#include "linalg/blocking.hpp"
#include "linalg/matrix_product.hpp"
#include "petsc/couplings.hpp"
#include "petsc/local_matrix.hpp"
#include "petsc/mpi_ranks.hpp"
#include "precond/amg/smoothed_aggregation.hpp"
#include "precond/ams/auxiliary_spaces.hpp"
#include "precond/decoupling.hpp"
#include "precond/jacobi.hpp"
#include "problems.hpp"

namespace gpupc::reference {
namespace {

PetscScalar to_scalar(Complex value) {
#if defined(PETSC_USE_COMPLEX)
  return value;
#else
  return value.real();
#endif
}

Numbering numbering_of(const Halo &halo) { return Numbering(halo.distribution(), halo.ghosts()); }

// The sum of all ranks' matrices, whose rows and columns have these numberings.
bench::Matrix to_petsc(const Matrix &matrix, const Numbering &rows, const Numbering &columns) {
  const auto global = [](const Numbering &numbering, int index, int block_size) {
    const GlobalIndex node = numbering.global(index / block_size) - numbering.distribution().starts[0];
    return static_cast<PetscInt>(node * block_size + index % block_size);
  };
  const PetscInt own_rows = rows.distribution().own() * matrix.block.rows;
  const PetscInt own_columns = columns.distribution().own() * matrix.block.columns;
  const auto all_columns = static_cast<PetscInt>(columns.distribution().total() * matrix.block.columns);
  bench::Matrix result;
  check(MatCreateAIJ(PETSC_COMM_WORLD, own_rows, own_columns, PETSC_DETERMINE, PETSC_DETERMINE, own_columns, nullptr,
                     all_columns - own_columns, nullptr, result.out()));
  for (const auto &[place, value] : entries_of(matrix).at) {
    check(MatSetValue(result, global(rows, place.first, matrix.block.rows),
                      global(columns, place.second, matrix.block.columns), to_scalar(value), ADD_VALUES));
  }
  check(MatAssemblyBegin(result, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(result, MAT_FINAL_ASSEMBLY));
  return result;
}

bench::Matrix to_petsc(const OverlappedMatrix &a) {
  return to_petsc(a.own_rows(), numbering_of(*a.halo), numbering_of(*a.halo));
}

double distance(const bench::Matrix &found, Mat expected) {
  const bench::Matrix difference;
  PetscReal size = 0, error = 0;
  check(MatDuplicate(found, MAT_COPY_VALUES, difference.out()));
  check(MatAXPY(difference, -1, expected, DIFFERENT_NONZERO_PATTERN));
  check(MatNorm(expected, NORM_FROBENIUS, &size));
  check(MatNorm(difference, NORM_FROBENIUS, &error));
  return error / size;
}

bench::Matrix product(Mat left, Mat middle, Mat right) {
  bench::Matrix result;
  check(MatMatMatMult(left, middle, right, MAT_INITIAL_MATRIX, 2, result.out()));
  return result;
}

// A coarse unknown whose mode depends on the others has no entries but the diagonal that the library gives it.
void take_mended_diagonal(Mat found, Mat expected) {
  const bench::Vector of_found, of_expected;
  check(MatCreateVecs(found, of_found.out(), of_expected.out()));
  check(MatGetDiagonal(found, of_found));
  check(MatGetDiagonal(expected, of_expected));
  PetscInt first = 0, end = 0;
  check(MatGetOwnershipRange(expected, &first, &end));
  for (PetscInt i = first; i < end; ++i) {
    if (ReadVec(of_expected).data()[i - first] != PetscScalar(0)) continue;
    const PetscScalar mended = ReadVec(of_found).data()[i - first];
    EXPECT_NE(mended, PetscScalar(0));
    check(MatSetValue(expected, i, i, mended, INSERT_VALUES));
  }
  check(MatAssemblyBegin(expected, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(expected, MAT_FINAL_ASSEMBLY));
}

class ParallelGalerkin : public testing::Test {
 protected:
  // This program has its own copy of the core, whose device PetscFinalize does not close.
  void TearDown() override { Device::close_all(); }

  DistributedMatrix import(Mat matrix, int block_size) const {
    LocalMatrix local(matrix, local_parts(matrix).diagonal);
    const Matrix diagonal = with_block_size(MatrixImport(device(), local.host(), nullptr).matrix(), block_size);
    return Couplings().add_to(diagonal, OffDiagonal::of(matrix), {*group_, layouts_of(matrix).columns});
  }

  // Coarsens down to a level on one rank. `whole` is PETSc's own copy of the matrix.
  static void check_levels(const DistributedMatrix &parts, bench::Matrix whole, Symmetry symmetry, Vector modes,
                           const CoarseningParameters &parameters) {
    OverlappedMatrix a = Overlapper().overlap(parts);
    a.square = copy_on(a.square.pattern->with_twins(), a.square);
    int level = 0;
    for (; a.total_size() > parameters.most_gathered_rows; ++level) {
      SCOPED_TRACE(testing::Message() << "level " << level);
      const auto coarsening = smoothed_aggregation({a, modes}, symmetry, parameters);
      Jacobi jacobi(device());
      EXPECT_FALSE(jacobi.set_up(a.square, a.own_nodes()));
      const Transfer transfer = coarsening->transfer_for(a, {jacobi.inverse_diagonal(), 2});
      const LevelMatrix next = coarsening->coarse_matrix({a}, transfer, DeviceStatus(device()));
      const Numbering fine = numbering_of(*a.halo), coarse = numbering_of(*transfer.halo);
      const bench::Matrix p = to_petsc(transfer.prolongator, fine, coarse);
      const bench::Matrix r = to_petsc(transfer.restriction, coarse, fine);
      if (modes && parameters.prolongator_steps == 1) {
        const Matrix inverse{identity_pattern(device(), a.own_nodes()), a.square.block, jacobi.inverse_diagonal()};
        check_smoothing(p, to_petsc(coarsening->tentative(), fine, coarse), whole, inverse, fine);
      }
      const bench::Matrix expected = product(r, whole, p);
      whole = to_petsc(next.a);
      take_mended_diagonal(whole, expected);
      EXPECT_LT(distance(whole, expected), 1e-13);
      a = next.a;
      modes = next.modes;
    }
    EXPECT_GE(level, 2);
  }

  // P = T - 2/3 inverse(D) A T, with all couplings.
  static void check_smoothing(const bench::Matrix &p, Mat tentative, Mat a, const Matrix &inverse,
                              const Numbering &fine) {
    const bench::Matrix expected = product(to_petsc(inverse, fine, fine), a, tentative);
    check(MatAYPX(expected, -2.0 / 3, tentative, DIFFERENT_NONZERO_PATTERN));
    EXPECT_LT(distance(p, expected), 1e-13);
  }

  std::shared_ptr<Group> group_ = Group::of_single_ranks(PETSC_COMM_WORLD);
};

// This rank's rows, mode by mode.
Vector rigid_body_modes(const bench::System &system, const Distribution &nodes) {
  const int rows = 3 * nodes.own();
  Values modes(6 * rows);
  for (int row = 0; row < rows; ++row) {
    const int axis = row % 3, next = (axis + 1) % 3, last = (axis + 2) % 3;
    const double *place = &system.coordinates[3 * (nodes.first() + row / 3)];
    modes[axis * rows + row] = 1;
    modes[(3 + next) * rows + row] = place[last];
    modes[(3 + last) * rows + row] = -place[next];
  }
  return to_vector(modes, petsc_field, 6);
}

TEST_F(ParallelGalerkin, OfScalarsWithAnyNumberOfSmoothingSteps) {
  // The last has a pattern without symmetry.
  ::Entries upwind = ::problem_entries("convection", 10);
  for (int i = 100; i < upwind.size; i += 2) upwind.at.erase({i - 100, i});
  for (const auto &[entries, symmetry] :
       {std::pair{::grid_entries(30), Symmetry::upper_symmetric}, {::with_phases(upwind), Symmetry::general}}) {
    const bench::Matrix matrix = entries.matrix(MATAIJ, PETSC_COMM_WORLD);
    for (const int steps : {0, 1, 2}) check_levels(import(matrix, 1), matrix, symmetry, {}, {0.25, steps, 40});
  }
}

TEST_F(ParallelGalerkin, OfElasticityWithRigidBodyModes) {
  const bench::System system = bench::make_problem("elasticity", 9);
  const ::Entries entries = ::entries_of(system);
  for (MatType type : {MATAIJ, MATBAIJ}) {
    const DistributedMatrix parts = import(entries.matrix(type, PETSC_COMM_WORLD), 3);
    check_levels(parts, entries.matrix(MATAIJ, PETSC_COMM_WORLD), Symmetry::upper_symmetric,
                 rigid_body_modes(system, parts.halo->distribution()), {0.25, 1, 60});
  }
}

TEST_F(ParallelGalerkin, OfAReservoirAndOfItsPressure) {
  const ::Entries entries = ::problem_entries("reservoir", 8);
  const bench::Matrix whole = entries.matrix(MATAIJ, PETSC_COMM_WORLD);
  for (MatType type : {MATAIJ, MATBAIJ}) {
    const DistributedMatrix parts = import(entries.matrix(type, PETSC_COMM_WORLD), 3);
    check_levels(parts, whole, Symmetry::general, {}, {0.25, 1, 60});

    Jacobi jacobi(device());
    EXPECT_FALSE(jacobi.set_up(parts.diagonal));
    const Numbering cells(parts.halo->distribution());
    const PressureTransfer transfer =
        pressure_transfer(parts.diagonal, 0, {}, jacobi.inverse_diagonal(), identity_pattern(device(), cells.size()));
    const Decoupling decoupled = decouple(parts, 0, transfer.weights);
    const bench::Matrix pressure =
        product(to_petsc(transfer.weights, cells, cells), whole, to_petsc(transfer.unit, cells, cells));
    EXPECT_LT(distance(to_petsc(Overlapper().overlap(decoupled.pressure)), pressure), 1e-13);
    check_levels(decoupled.pressure, pressure, Symmetry::general, {}, {0.25, 1, 20});
  }
}

// For this rank's edges, and the nodes that PETSc's copy of the gradient gives it.
EdgeMesh import_mesh(const Edges &list, const Distribution &edges, Mat gradient) {
  Numbering nodes(Distribution::of_counts(edges.ranks, layouts_of(gradient).columns->n));
  Entries own;
  for (int edge = 0; edge < edges.own(); ++edge) {
    const auto [from, to] = list.ends[edges.first() + edge];
    own.at[{edge, nodes.local(from)}] = -1;
    own.at[{edge, nodes.local(to)}] = 1;
  }
  own.shape = {edges.own(), nodes.size()};
  const auto first = list.node_coordinates.begin() + list.dimension * nodes.distribution().first();
  const Values coordinates(first, first + std::ptrdiff_t{list.dimension} * nodes.distribution().own());
  return {to_matrix(own, petsc_field), nodes, list.dimension, Geometry::coordinates,
          to_vector(coordinates, petsc_field)};
}

// From its definition: a field that is linear along an edge has the mean of its ends' values there.
bench::Matrix interpolation_of(const Edges &list, Mat gradient) {
  const auto [edges, nodes] = layouts_of(gradient);
  const int dimension = list.dimension, per_row = 2 * dimension;
  ::Entries entries;
  for (int axis = 0; axis < dimension; ++axis) {
    const ::Values along = edge_vector(list, axis);
    for (int edge = 0; edge < edges->N; ++edge) {
      for (const int node : list.ends[edge]) entries.at[{edge, dimension * node + axis}] = along[edge] / 2.0;
    }
  }
  bench::Matrix pi;
  check(MatCreateAIJ(PETSC_COMM_WORLD, edges->n, dimension * nodes->n, PETSC_DETERMINE, PETSC_DETERMINE, per_row,
                     nullptr, per_row, nullptr, pi.out()));
  entries.insert_into(pi);
  return pi;
}

// P^T A P, where P has no rows for the edges whose rows in A are only a diagonal.
bench::Matrix product_beside_walls(const ::Entries &a, Mat to_edges) {
  const std::vector<bool> is_on_wall = find_walls(a);
  ::Entries without_walls = a;
  for (int edge = 0; edge < a.size; ++edge) {
    if (is_on_wall[edge]) without_walls.at[{edge, edge}] = 0;
  }
  const bench::Matrix transposed;
  check(MatTranspose(to_edges, MAT_INITIAL_MATRIX, transposed.out()));
  return product(transposed, without_walls.matrix(MATAIJ, PETSC_COMM_WORLD), to_edges);
}

TEST_F(ParallelGalerkin, OfEdgeElementsInBothAuxiliarySpaces) {
  for (const auto &[entries, list] : {tetrahedra(5, uniform_conductor), staggered_grid(2, 9, 3)}) {
    const bench::Matrix matrix = entries.matrix(MATAIJ, PETSC_COMM_WORLD), gradient = discrete_gradient(list, matrix);
    const bench::Matrix interpolation = interpolation_of(list, gradient);
    const OverlappedMatrix a = Overlapper().overlap(import(matrix, 1));
    const Numbering edges(a.halo->distribution());
    const EdgeMesh mesh = import_mesh(list, edges.distribution(), gradient);
    EXPECT_LT(distance(to_petsc(mesh.interpolation, edges, mesh.nodes), interpolation), 1e-15);

    const AuxiliarySpaces spaces = AuxiliarySpaces::find(a, mesh).value();
    for (const auto &[ours, petscs] : {std::pair{mesh.gradient, gradient}, {mesh.interpolation, interpolation}}) {
      const LevelMatrix found = spaces.matrix_for(a, spaces.transfer_for(a, ours));
      EXPECT_LT(distance(to_petsc(found.a), product_beside_walls(entries, petscs)), 1e-12);
    }
  }
}

TEST_F(ParallelGalerkin, OfRowsWhoseGlobalNumbersPassThirtyTwoBits) {
  const bench::Matrix matrix = ::grid_entries(30).matrix(MATAIJ, PETSC_COMM_WORLD);
  DistributedMatrix parts = import(matrix, 1);
  Distribution distribution = parts.halo->distribution();
  std::vector<GlobalIndex> ghosts = parts.halo->ghosts();
  constexpr GlobalIndex shift = (GlobalIndex{1} << 32) - 400;
  for (GlobalIndex &start : distribution.starts) start += shift;
  for (GlobalIndex &ghost : ghosts) ghost += shift;
  parts.halo = std::make_shared<Halo>(device(), distribution, ghosts);
  check_levels(parts, matrix, Symmetry::upper_symmetric, {}, {0.25, 1, 40});
}

}  // namespace
}  // namespace gpupc::reference
