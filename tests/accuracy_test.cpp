// Answers under PETSc's default norms, where the matrix has very weak modes.
#include "support.hpp"
#include "weak_systems.hpp"

namespace {

using NullSpace = bench::Handle<MatNullSpace, MatNullSpaceDestroy>;
using MakeSystem = WeakSystem (*)(Random &);

const std::string defaults = " -ksp_rtol 1e-5 -ksp_max_it 500";

Matrix matrix_of(const WeakSystem &system) {
  Matrix matrix = system.a.matrix(MATAIJ);
  if (system.coordinates.empty()) return matrix;
  const NullSpace modes;
  check(MatNullSpaceCreateRigidBody(to_vector(matrix, {system.coordinates.begin(), system.coordinates.end()}),
                                    modes.out()));
  check(MatSetNearNullSpace(matrix, modes));
  return matrix;
}

class Judge {
 public:
  explicit Judge(const WeakSystem &system) : matrix(matrix_of(system)), system_(system) {
    if (!system.is_singular) direct_ = Solve(matrix, "lu -pc_factor_zeropivot 1e-300").apply(system.b);
  }

  // Beside a direct solver's answer. A singular system has many, so there the true residual stands in.
  double error_of(const Outcome &outcome) const {
    return system_.is_singular ? true_residual(matrix, outcome.x, system_.b) : relative_error(outcome.x, direct_);
  }

  // Infinite unless it reports convergence.
  double error_of_petscs(const std::string &options) const {
    Outcome outcome;
    const bool raised = !::error_of([&] { outcome = Solve(matrix, options).solve(system_.b); }).empty();
    return raised || outcome.reason <= 0 ? HUGE_VAL : error_of(outcome);
  }

  Matrix matrix;

 private:
  const WeakSystem &system_;
  Values direct_;
};

class WeakKinds : public testing::TestWithParam<MakeSystem> {};
INSTANTIATE_TEST_SUITE_P(Accuracy, WeakKinds,
                         testing::Values(inclusions, layers, weak_storage, floating_parts, long_strip, slender_beam,
                                         closed_reservoir));

// GPUPC_CASES asks for a longer run.
TEST_P(WeakKinds, ASolveThatReportsConvergenceIsRight) {
  const int first = number_from_environment("GPUPC_FIRST_CASE", 0);
  const int seeds = std::max(3, number_from_environment("GPUPC_CASES", 0) / 100);
  for (int seed = first; seed < first + seeds; ++seed) {
    Random random(seed);
    const WeakSystem system = GetParam()(random);
    const Judge judge(system);
    const std::string method = defaults + (seed % 2 == 0         ? ""
                                           : system.is_symmetric ? " -ksp_type cg"
                                                                 : " -ksp_type bcgs");
    const double of_petsc = std::min(judge.error_of_petscs("gamg" + method), judge.error_of_petscs("ilu" + method));
    const double limit = std::isfinite(of_petsc) ? std::max(1e-2, 10 * of_petsc) : 1e-2;
    const std::string multilevel = system.is_symmetric ? "gpuamg" : "gpucpr";
    for (const std::string &type : {multilevel, std::string("gpuisai")}) {
      const Solve solve(judge.matrix, type + method);
      const Outcome outcome = solve.solve(system.b);
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", " << type << method << ", " << outcome.iterations
                                      << " iterations\n"
                                      << solve.view());
      EXPECT_TRUE(outcome.reason > 0 || type != multilevel) << outcome.reason;
      EXPECT_LT(outcome.reason > 0 ? judge.error_of(outcome) : 0, limit);
    }
  }
}

}  // namespace
