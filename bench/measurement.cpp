#include "measurement.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "petsc_system.hpp"

namespace bench {
namespace {

double relative_residual(const System &system, const std::vector<double> &b, const std::vector<double> &x) {
  const std::vector<double> product = system.times(x);
  const auto squared_gap = [](double left, double right) { return (left - right) * (left - right); };
  return std::sqrt(std::inner_product(b.begin(), b.end(), product.begin(), 0.0, std::plus<>(), squared_gap) /
                   std::inner_product(b.begin(), b.end(), b.begin(), 0.0));
}

// All ranks start together, and the slowest counts.
double milliseconds(const std::function<void()> &work) {
  MPI_Barrier(PETSC_COMM_WORLD);
  double taken = 1e3 * seconds(work);
  MPI_Allreduce(MPI_IN_PLACE, &taken, 1, MPI_DOUBLE, MPI_MAX, PETSC_COMM_WORLD);
  return taken;
}

// Three time steps, in each of which Newton's method comes so far in four iterations.
void measure_steps(const Task &task, const History &history, Method &method, Result &result) {
  constexpr int time_steps = 3;
  constexpr std::array newton_progress{0.6, 0.9, 0.99, 1.0};
  System now = task.system;
  double total_ms = 0;
  bool has_converged = true;
  for (int time_step = 0; time_step < time_steps; ++time_step) {
    for (const double progress : newton_progress) {
      const double contrast = 2 * std::pow(30, (time_step + progress) / time_steps);
      std::transform(task.system.values.begin(), task.system.values.end(), history.doubled.begin(), now.values.begin(),
                     [&](double first, double doubled) { return first + (contrast - 1) * (doubled - first); });
      method.assemble(now.values);
      const auto step = [&] {
        method.set_up();
        has_converged &= method.solve(task.most_iterations) < task.most_iterations;
      };
      total_ms += milliseconds(step);
    }
  }
  if (!has_converged || !(relative_residual(now, task.rhs, method.solution()) <= 2 * task.tolerance)) {
    result.outcome = "steps not converged";
    return;
  }
  result.step_ms = total_ms / (time_steps * newton_progress.size());
}

}  // namespace

Result measure(const Task &task, const History &history, const MethodMaker &maker) {
  Result result{maker.description, "converged"};
  try {
    // A set-up is timed with one iteration, so that nothing can be put off.
    const auto set_up = [&](Method &method) { return milliseconds([&] { method.set_up(), method.solve(1); }); };
    if (maker.compiles_kernels) {  // outside the figures
      const std::unique_ptr<Method> rehearsal = maker.make();
      rehearsal->set_up();
      rehearsal->solve(std::min(task.most_iterations, 3));
    }
    const std::unique_ptr<Method> method = maker.make();
    result.setup_ms = set_up(*method);
    result.solve_ms = milliseconds([&] { result.iterations = method->solve(task.most_iterations); });
    result.residual = relative_residual(task.system, task.rhs, method->solution());
    if (!(result.residual <= 2 * task.tolerance)) result.outcome = "not converged";
    method->assemble(history.doubled);
    result.resetup_ms = set_up(*method);
    result.traffic = method->traffic();
    if (history.has_steps && result.outcome == "converged") measure_steps(task, history, *method, result);
  } catch (const std::exception &error) {
    const std::string message = error.what();
    result.outcome = message.substr(0, message.find('\n'));
  }
  return result;
}

}  // namespace bench
