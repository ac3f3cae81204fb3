// gpuams on edge elements, on any number of ranks. No test may stop early on one rank, so none uses ASSERT.
#include <numeric>

#include "edge_systems.hpp"
#include "support.hpp"

namespace {

constexpr int side = 6;
constexpr int few_iterations = 20;

// Even these small meshes then have several levels.
const std::string deep = "gpuams -nodal_pc_gpuamg_coarse_eq_limit 60 -gradient_pc_gpuamg_coarse_eq_limit 20";
const std::string cg = " -ksp_type cg -ksp_norm_type unpreconditioned", gmres = " -ksp_pc_side right";

Solve solver_for(const Matrix &matrix, const Edges &mesh, const std::string &options = deep + cg) {
  Solve solve(matrix, options);
  give_mesh(solve.pc, mesh, matrix);
  return solve;
}

Solve solver_for(const EdgeSystem &system, const std::string &options = deep + cg) {
  return solver_for(spread(system.a), system.mesh, options);
}

PetscInt iterations_for(const EdgeSystem &system, const std::string &options = deep + cg) {
  return checked_iterations(solver_for(system, options));
}

enum class WallNodes { kept, removed };

EdgeSystem without_wall_edges(const EdgeSystem &whole, WallNodes wall_nodes) {
  const std::vector<bool> is_on_wall = find_walls(whole.a);
  std::vector<int> new_node(whole.mesh.nodes()), new_edge(whole.a.size);
  for (int edge = 0; edge < whole.a.size && wall_nodes == WallNodes::removed; ++edge) {
    for (const int node : whole.mesh.ends[edge]) {
      if (is_on_wall[edge]) new_node[node] = Edges::removed;
    }
  }
  EdgeSystem inner;
  for (int node = 0; node < whole.mesh.nodes(); ++node) {
    if (new_node[node] == Edges::removed) continue;
    new_node[node] = inner.mesh.nodes();
    for (int axis = 0; axis < 3; ++axis)
      inner.mesh.node_coordinates.push_back(whole.mesh.node_coordinates[3 * node + axis]);
  }
  for (int edge = 0; edge < whole.a.size; ++edge) {
    if (is_on_wall[edge]) continue;
    new_edge[edge] = inner.a.size++;
    inner.mesh.ends.push_back({new_node[whole.mesh.ends[edge][0]], new_node[whole.mesh.ends[edge][1]]});
  }
  for (const auto &[place, value] : whole.a.at) {
    if (!is_on_wall[place.first]) inner.a.at[{new_edge[place.first], new_edge[place.second]}] = value;
  }
  return inner;
}

TEST(Maxwell, IsSolvedOnTheDeviceWithNoOption) {
  const EdgeSystem system = tetrahedra(side, uniform_conductor);
  const Values x = Random(1).values(system.a.size), b = system.a.times(x);
  const Solve solve = solver_for(system, "gpuams -ksp_type cg");
  check(KSPSetUp(solve.ksp));
  const Counted outcome = count(solve, b);
  EXPECT_LE(outcome.iterations, few_iterations);
  EXPECT_LT(relative_error(outcome.x, x), 1e-8);
  EXPECT_LT(true_residual(solve.matrix, outcome.x, b), 1e-8);
  EXPECT_LE(outcome.crossings, 2);
  expect_in_view(solve, "resident on the device");
}

TEST(Maxwell, TakesFewIterationsWithAnyWallsAndMaterials) {
  const auto poor_conductor = [](const bench::Place &) { return bench::Material{1, /*conductivity=*/1e-6}; };
  for (const bench::Walls walls : {bench::Walls::conducting, bench::Walls::natural}) {
    for (const auto material_at : {+poor_conductor, insulator, iron_core}) {
      const Solve solve = solver_for(tetrahedra(side, material_at, walls));
      EXPECT_LE(checked_iterations(solve), few_iterations);
      EXPECT_GE(solve.figure("multigrid_levels"), 2);
    }
  }
}

TEST(Maxwell, TakesFewIterationsOnSquaresAndCubes) {
  for (const double conductivity : {1, 0}) {
    EXPECT_LE(iterations_for(staggered_grid(2, 20, conductivity)), few_iterations) << conductivity;
    EXPECT_LE(iterations_for(staggered_grid(3, 7, conductivity)), few_iterations) << conductivity;
  }
}

TEST(Maxwell, WallsMayBeRemovedWithOrWithoutTheirNodes) {
  const EdgeSystem whole = tetrahedra(side, iron_core);
  for (const WallNodes wall_nodes : {WallNodes::kept, WallNodes::removed})
    EXPECT_LE(iterations_for(without_wall_edges(whole, wall_nodes)), few_iterations);
}

TEST(Maxwell, WallsMayBeZeroedRowsOrPenalties) {
  const std::vector<bool> is_on_wall = find_walls(tetrahedra(side, uniform_conductor).a);
  EdgeSystem zeroed = tetrahedra(side, uniform_conductor, bench::Walls::natural), penalized = zeroed;
  for (auto &[place, value] : zeroed.a.at) {
    if (!is_on_wall[place.first]) continue;
    value = place.first == place.second ? 1 : 0;
    penalized.a.at[place] += 1e30 * value;
  }
  Values x = Random(1).values(zeroed.a.size);
  for (int edge = 0; edge < zeroed.a.size; ++edge) {
    if (is_on_wall[edge]) x[edge] = 0;
  }
  for (const EdgeSystem *system : {&zeroed, &penalized}) {
    const Outcome outcome = solver_for(*system, deep).solve(system->a.times(x));
    EXPECT_LE(outcome.iterations, few_iterations);
    EXPECT_LT(relative_error(outcome.x, x), 1e-8);
  }
}

TEST(Maxwell, EdgeVectorsGiveWhatCoordinatesGive) {
  for (const EdgeSystem &system : {tetrahedra(4, uniform_conductor), staggered_grid(2, 8, 1)}) {
    const Solve solve(spread(system.a), deep);
    std::array<Vector, 3> axes;
    for (int axis = 0; axis < system.mesh.dimension; ++axis)
      axes[axis] = to_vector(solve.matrix, edge_vector(system.mesh, axis));
#if defined(PETSC_HAVE_HYPRE)
    check(PCHYPRESetDiscreteGradient(solve.pc, discrete_gradient(system.mesh, solve.matrix)));
    check(PCHYPRESetEdgeConstantVectors(solve.pc, axes[0], axes[1], axes[2]));
#else
    check(PCGPUAMSSetDiscreteGradient(solve.pc, discrete_gradient(system.mesh, solve.matrix)));
    check(PCGPUAMSSetEdgeConstantVectors(solve.pc, axes[0], axes[1], axes[2]));
#endif
    const Values b = Random(1).values(system.a.size);
    EXPECT_LT(relative_error(solve.apply(b), solver_for(system, deep).apply(b)), 1e-12);
  }
}

TEST(Maxwell, ThePreconditionerIsSymmetricAndDefiniteInAnyStorage) {
  const EdgeSystem system = tetrahedra(5, iron_core);
  Random random(1);
  const auto dot = [](const Values &x, const Values &y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), PetscScalar(0));
  };
  for (MatType type : {MATAIJ, MATBAIJ, MATSBAIJ}) {
    const Solve solve = solver_for(spread(system.a, type), system.mesh);
    const Values x = random.values(system.a.size), y = random.values(system.a.size), image = solve.apply(x);
    EXPECT_LT(relative_error(Values{dot(y, image)}, {dot(x, solve.apply(y))}), 1e-9) << type;
    Values conjugate = x;
    for (PetscScalar &entry : conjugate) entry = PetscConj(entry);
    EXPECT_GT(PetscRealPart(dot(conjugate, image)), 0) << type;
    EXPECT_LE(checked_iterations(solve), few_iterations) << type;
  }
}

// -(curl curl u + i sigma u), without the i for real scalars. The walls' rows keep their sign.
TEST(Maxwell, TakesFewIterationsForEddyCurrentsAndForEitherSign) {
  const PetscScalar phase = complex_build ? PetscSqrtScalar(PetscScalar(-1)) : 1;
  const Entries curls = tetrahedra(side, [](const bench::Place &place) {
                          return bench::Material{iron_core(place).reluctivity, /*conductivity=*/0};
                        }).a;
  for (const double frequency : {1e-2, 1e3}) {
    EdgeSystem system = tetrahedra(side, iron_core);
    const std::vector<bool> is_on_wall = find_walls(system.a);
    for (auto &[place, value] : system.a.at) {
      const PetscScalar curl = curls.at.at(place), mass = value - curl;
      if (!is_on_wall[place.first]) value = -(curl + phase * frequency * mass);
    }
    EXPECT_LE(iterations_for(system, deep + gmres), few_iterations) << frequency;
  }
}

// curl curl u - k^2 u, below the cavity's first resonance. The gradients' matrix is negative definite.
TEST(Maxwell, TakesFewIterationsForLongWaves) {
  const auto dielectric = [](const bench::Place &) { return bench::Material{1, /*conductivity=*/-4}; };
  EXPECT_LE(iterations_for(tetrahedra(side, dielectric), deep + gmres), few_iterations);
}

TEST(Maxwell, TheUnitsOfTheMatrixAndOfTheMeshDoNotMatter) {
  const EdgeSystem plain = tetrahedra(side, iron_core);
  const PetscInt expected = iterations_for(plain);
  for (const double unit : {1e-60, 1e60}) {
    EdgeSystem scaled = plain;
    for (auto &entry : scaled.a.at) entry.second *= unit;
    for (PetscReal &coordinate : scaled.mesh.node_coordinates) coordinate *= std::cbrt(unit);
    EXPECT_NEAR(iterations_for(scaled), expected, 1) << unit;
  }
}

TEST(Maxwell, NewValuesKeepThePatternsAndMayBringOrEndAllConductivity) {
  const Solve solve = solver_for(tetrahedra(side, uniform_conductor));
  checked_iterations(solve);
  const int analyses = event_count("GPUPCAnalysis");
  check(MatScale(solve.matrix, 2));
  EXPECT_LE(checked_iterations(solve), few_iterations);
  EXPECT_EQ(event_count("GPUPCAnalysis"), analyses);
  for (const auto material_at : {insulator, iron_core, uniform_conductor}) {
    const EdgeSystem system = tetrahedra(side, material_at);
    system.a.insert_into(solve.matrix);
    EXPECT_LE(checked_iterations(solve), iterations_for(system) + 2);
  }
}

TEST(Maxwell, ANewMeshTakesEffectAtOnce) {
  const EdgeSystem system = staggered_grid(2, 12, 1);
  const Values b = Random(1).values(system.a.size);
  const Solve solve = solver_for(spread(system.a), arbitrary_mesh(system.a.size));
  solve.apply(b);
  give_mesh(solve.pc, system.mesh, solve.matrix);
  EXPECT_EQ(solve.apply(b), solver_for(system).apply(b));
}

TEST(Maxwell, RanksMayHaveNoEdges) {
  const EdgeSystem system = staggered_grid(2, 12, 1);
  for (const int with_all : {0, PetscGlobalSize - 1}) {
    const Matrix matrix = spread(system.a, MATAIJ, PetscGlobalRank == with_all ? system.a.size : 0);
    EXPECT_LE(checked_iterations(solver_for(matrix, system.mesh)), few_iterations);
  }
}

TEST(Maxwell, EachBlockOfBjacobiMayHaveItsOwnMesh) {
  const EdgeSystem own = staggered_grid(2, 12, 1);
  Entries all{own.a.size * PetscGlobalSize, 1, {}};
  for (int first = 0; first < all.size; first += own.a.size) {
    for (const auto &[place, value] : own.a.at) all.at[{first + place.first, first + place.second}] = value;
  }
  const Solve solve(spread(all), "bjacobi -sub_pc_type gpuams" + cg);
  check(PCSetUp(solve.pc));
  give_mesh(pc_of(solve.first_block()), own.mesh, own.a.matrix());
  EXPECT_LE(checked_iterations(solve), few_iterations);
}

TEST(Maxwell, EachMultigridTakesItsOwnOptions) {
  const Solve solve = solver_for(staggered_grid(2, 20, 1), deep + " -gradient_pc_gpuamg_levels 2");
  EXPECT_EQ(solve.figure("gradient_levels"), 2);
  EXPECT_GT(solve.figure("multigrid_levels"), 2);
  check(PCGPUAMGSetLevels(solve.pc, 1));
  EXPECT_EQ(solve.figure("gradient_levels"), 1);
  EXPECT_EQ(solve.figure("multigrid_levels"), 1);
}

// Each error reaches all ranks, and the PC works once it has the right data.
TEST(Maxwell, MissingOrIllFittingDataNameTheCallToMake) {
  const EdgeSystem system = staggered_grid(2, 5, 1);
  const Matrix matrix = spread(system.a);
  const auto expect_refused = [&](const std::function<void(PC)> &give_data, const char *cause, const char *call) {
    const Solve solve(matrix, "none" + cg);
    check(PCSetType(solve.pc, PCGPUAMS));
    const std::string error = error_of([&] { give_data(solve.pc), check(PCSetUp(solve.pc)); });
    EXPECT_THAT(error, AllOf(HasSubstr(cause), HasSubstr(call)));
    give_mesh(solve.pc, system.mesh, matrix);
    EXPECT_LE(checked_iterations(solve), few_iterations) << cause;
  };
  const auto instead = [&](const Matrix &gradient) {
    return
        [&, gradient](PC pc) { give_mesh(pc, system.mesh, matrix), check(PCGPUAMSSetDiscreteGradient(pc, gradient)); };
  };
  const auto with_entry = [&](int row, int column, PetscScalar value) {
    Matrix gradient = discrete_gradient(system.mesh, matrix);
    check(MatSetOption(gradient, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    Entries{0, 1, {{{row, column}, value}}}.insert_into(gradient);
    return gradient;
  };
  const char *gradient_call = "PCGPUAMSSetDiscreteGradient()", *coordinates_call = "PCSetCoordinates()";
  const int last = system.a.size - 1, end_of_last = system.mesh.ends[last][1];
  const Matrix smaller = spread(grid_entries(3)), zero = discrete_gradient(system.mesh, matrix), dense;
  check(MatZeroEntries(zero));
  check(MatConvert(discrete_gradient(system.mesh, matrix), MATDENSE, MAT_INITIAL_MATRIX, dense.out()));

  expect_refused([](PC) {}, "needs the discrete gradient", gradient_call);
  expect_refused(instead(discrete_gradient(system.mesh, smaller)), "local rows, but the matrix", gradient_call);
  expect_refused(instead(dense), "has type", gradient_call);
  expect_refused(instead(zero), "only zeros", gradient_call);
  expect_refused(instead(with_entry(last, 0, 1)), "Row 39 of the discrete gradient is no edge", gradient_call);
  expect_refused(instead(with_entry(last, end_of_last, -1)), "not opposite", gradient_call);
  expect_refused(instead(with_entry(last, end_of_last, NAN)), "NaN or Inf in row 39", gradient_call);

  const auto after_gradient = [&](const std::function<PetscErrorCode(PC)> &give_geometry) {
    return [&, give_geometry](PC pc) {
      check(PCGPUAMSSetDiscreteGradient(pc, discrete_gradient(system.mesh, matrix)));
      check(give_geometry(pc));
    };
  };
  std::array<PetscReal, 4> points{};
  const Vector too_short = to_vector(smaller, Values(9, 1));
  Edges poisoned = system.mesh;
  poisoned.node_coordinates.back() = HUGE_VAL;
  expect_refused(after_gradient([](PC) { return PetscErrorCode{}; }), "needs the nodes' places", coordinates_call);
  expect_refused(after_gradient([&](PC pc) { return PCSetCoordinates(pc, 2, 2, points.data()); }), "gave 2 points",
                 coordinates_call);
  expect_refused(after_gradient([&](PC pc) { return PCSetCoordinates(pc, 4, 1, points.data()); }), "2 or 3 dimensions",
                 coordinates_call);
  expect_refused([&](PC pc) { give_mesh(pc, poisoned, matrix); }, "NaN or Inf", coordinates_call);
  expect_refused(
      after_gradient([&](PC pc) { return PCGPUAMSSetEdgeConstantVectors(pc, too_short, too_short, nullptr); }),
      "local entries, but there are", "PCGPUAMSSetEdgeConstantVectors()");
}

TEST(Maxwell, AMatrixOfBlocksIsRefused) {
  const Solve solve(spread(random_entries(1, 6, 2)), "gpuams");
  EXPECT_THAT(error_of([&] { check(PCSetUp(solve.pc)); }), HasSubstr("Convert it to AIJ"));
}

TEST(MaxwellCounts, FromThreeThousandEdgesToAHundredThousandGrowByAtMostHalf) {
  for (const auto material_at : {uniform_conductor, insulator}) {
    const auto iterations = [&](const bench::System &system) {
      const Matrix matrix = bench::to_petsc(system, PETSC_COMM_WORLD);
      return checked_iterations(solver_for(matrix, system.edges, "gpuams" + cg));
    };
    const bench::System small = bench::maxwell(8, material_at), large = bench::maxwell(27, material_at);
    EXPECT_LE(small.size(), 3000);
    EXPECT_GE(large.size(), 100000);
    const PetscInt on_small = iterations(small);
    EXPECT_LE(on_small, few_iterations);
    EXPECT_LE(iterations(large), 1.5 * on_small);
  }
}

}  // namespace
