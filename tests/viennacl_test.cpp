// PETSc's ViennaCL types, where PETSc has them, and the class for ViennaCL's own solvers.
#include "support.hpp"

#define VIENNACL_WITH_OPENCL
#include "gpupc/viennacl.hpp"

namespace {

#if defined(PETSC_HAVE_VIENNACL)
TEST(PetscViennacl, NoVectorIsCopied) {
  const Entries a = grid_entries(96);
  const Values solution = Random(1).values(a.size);
  for (const std::string type : {"gpuilu", "gpuicc", "gpuisai"}) {
    const Solve solve(a.matrix(MATAIJVIENNACL), type + " -ksp_type cg");
    const Vector b = to_vector(solve.matrix, Values(a.size)), x = to_vector(solve.matrix, solution);
    check(MatMult(solve.matrix, x, b));  // on the device: PETSc itself would copy a b that is only on the host
    const Outcome outcome = solve.solve(b, x);
    spy::log = {};
    check(KSPSolve(solve.ksp, b, x));
    EXPECT_EQ(spy::log.transfers_of_at_least(a.size * sizeof(PetscScalar)), 0) << type;
    EXPECT_LT(relative_error(outcome.x, solution), 1e-6);
    EXPECT_NEAR(outcome.iterations, Solve(a.matrix(), type + " -ksp_type cg").solve(a.times(solution)).iterations, 1);
    EXPECT_THAT(solve.view(), HasSubstr("resident in PETSc's ViennaCL vectors"));
  }
}
#endif

viennacl::compressed_matrix<double> on_device(const Entries &a) {
  std::vector<std::map<unsigned, double>> rows(a.size);
  for (const auto &[place, value] : a.at) rows[place.first][place.second] = PetscRealPart(value);
  viennacl::compressed_matrix<double> matrix;
  viennacl::copy(rows, matrix);
  return matrix;
}

Values applied(const gpupc::viennacl_preconditioner &preconditioner, const Values &x) {
  std::vector<double> host(x.size());
  std::transform(x.begin(), x.end(), host.begin(), [](PetscScalar value) { return PetscRealPart(value); });
  viennacl::vector<double> vector(host.size());
  viennacl::copy(host, vector);
  preconditioner.apply(vector);
  viennacl::copy(vector, host);
  return {host.begin(), host.end()};
}

TEST(ViennaclClass, EqualsThePetscTypesAndTakesNewValues) {
  Entries a = random_entries(1, 30, 3, Symmetry::values);
  for (auto &[place, value] : a.at) value = PetscRealPart(value);
  const Values x(a.size, 1);
  for (const char *type : {"gpuilu", "gpuicc", "gpuisai", "gpujacobi", "gpuamg", "gpucpr"}) {
    gpupc::viennacl_preconditioner preconditioner(on_device(a), type, 3, 1);
    const Values expected = Solve(a.matrix(), type + std::string(" -pc_factor_levels 1")).apply(x);
    EXPECT_LT(relative_error(applied(preconditioner, x), expected), 1e-6) << type;
    preconditioner.update(on_device(a.scaled(Values(a.size, 2), x)));
    EXPECT_LT(relative_error(applied(preconditioner, Values(a.size, 2)), expected), 1e-6) << type;
  }
}

TEST(ViennaclClass, FailuresThrowTheirCause) {
  const auto error = [](const Entries &a, const char *type, int block_size) {
    return error_of([&] { const gpupc::viennacl_preconditioner preconditioner(on_device(a), type, block_size); });
  };
  EXPECT_THAT(error(dense_entries(2, {1, 1, 1, 1}), "gpuilu", 1), HasSubstr("Zero pivot in row 1"));
  EXPECT_THAT(error(grid_entries(2), "gamg", 1), HasSubstr("gpuicc, gpuilut, gpuamg, gpucpr or gpuams"));
  EXPECT_THAT(error(grid_entries(2), "gpucpr", 1), HasSubstr("use gpuamg"));
  EXPECT_THAT(error(grid_entries(2), "gpuilu", 3), HasSubstr("a whole number of blocks"));
  EXPECT_THAT(error_of([] { applied(gpupc::viennacl_preconditioner(on_device(grid_entries(2))), Values(5)); }),
              HasSubstr("the matrix's size"));
}

TEST(ViennaclClass, HasTheDefaultsOfThePetscTypeAndAdvisesNoOption) {
  // The multicolour order meets a zero pivot here.
  Entries saddle{3, 1, {{{0, 0}, 2}, {{0, 1}, 1}, {{1, 0}, 1}, {{1, 1}, 2}, {{1, 2}, 1}, {{2, 1}, 1}, {{2, 2}, 0}}};
  const Values x{1, 2, 3};
  const gpupc::viennacl_preconditioner preconditioner(on_device(saddle));
  EXPECT_LT(relative_error(applied(preconditioner, x), Solve(saddle.matrix(), "gpuisai").apply(x)), 1e-14);
  saddle.at.erase({2, 2});
  for (const Entries &bad : {saddle, dense_entries(2, {1, 1, 1, 1})}) {
    EXPECT_THAT(error_of([&] { gpupc::viennacl_preconditioner(on_device(bad), "gpuilu"); }),
                AllOf(HasSubstr(" in row "), Not(HasSubstr("-pc_"))));
  }
}

TEST(ViennaclClass, AMatrixInHostMemoryIsRefused) {
  viennacl::compressed_matrix<double> matrix = on_device(grid_entries(2));
  matrix.switch_memory_context(viennacl::context(viennacl::MAIN_MEMORY));
  EXPECT_THAT(error_of([&] { const gpupc::viennacl_preconditioner preconditioner(matrix); }),
              HasSubstr("must have its entries in OpenCL memory"));
}

TEST(ViennaclClass, StaysInOrderWithAnotherQueue) {
  const Entries a = grid_entries(200);
  const Values x(a.size, 1);
  const gpupc::viennacl_preconditioner preconditioner(on_device(a), "gpuilu");
  const Values expected = applied(preconditioner, x);
  viennacl::ocl::context &context = viennacl::ocl::current_context();
  context.add_queue(context.current_device());
  context.switch_queue(1);
  EXPECT_EQ(applied(preconditioner, x), expected);
  context.switch_queue(0);
}

}  // namespace
