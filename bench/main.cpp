// gpupc-bench: what would these preconditioners do for this matrix on this device?
#include <unistd.h>

#include <iostream>
#include <numeric>
#include <sstream>

#include "device/device.hpp"
#include "gpupc.h"
#include "petsc_system.hpp"
#include "problems.hpp"
#include "report.hpp"

namespace bench {
namespace {

constexpr const char *usage = R"(gpupc-bench: times preconditioners on one matrix and one device.

  -problem NAME,...   poisson, convection, elasticity (the default), reservoir, stokes, unstructured, shuffled
  -size N,...         nodes along a side of those cubes (default 32)
  -file PATH,...      PETSc binary or Matrix Market files instead
  -block_size N       store the matrix as BAIJ with this block size
  -methods "M;M..."   each a name, and perhaps its PC options: "gpuilu;gpuilu -pc_gpuilu_solve_sweeps 3"
                      Names: gpuamg, gpucpr, gpuisai, gpuilu, gpuicc, gpuilut, gpujacobi, jacobi (gpuisai on the block
                      diagonal), viennacl (Chow-Patel), cusparse, cusparse-bsr, and PETSc's own PC types, such as
                      ilu. The default is most of these.
  -ksp_type TYPE      default: cg if the matrix is symmetric with a positive diagonal, else bcgs
  -ksp_rtol TOL       default 1e-8, on the unpreconditioned residual
  -ksp_max_it N       default 5000
  -gpupc_device D     gpu, cpu, an index or part of a name
  -csv                print CSV instead of a table

The right-hand side is A x with x_i = 1 + sin(i). Other PETSc options reach the methods that run in PETSc.
)";

std::string option(const char *name, const char *otherwise) {
  std::vector<char> value(16384);
  PetscBool found = PETSC_FALSE;
  check(PetscOptionsGetString(nullptr, nullptr, name, value.data(), value.size(), &found));
  if (found && value[0] == '\0') throw std::runtime_error(std::string(name) + " needs a value");
  return found ? value.data() : otherwise;
}

std::vector<std::string> split(const std::string &list, char separator) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream >> std::ws, item, separator);) {
    if (!item.empty()) items.push_back(item);
  }
  return items;
}

template <class Number>
Number positive(const char *name, const std::string &text) {
  std::istringstream stream(text);
  Number value = 0;
  if (stream >> value && stream.eof() && value > 0) return value;
  throw std::runtime_error(std::string(name) + " takes a positive number, not '" + text + "'");
}

double copy_rate(const gpupc::Device &device) {
  const std::size_t bytes = std::min(std::size_t{device.traits().gpu ? 512U : 64U} << 20, device.traits().memory / 8);
  const cl::CommandQueue &queue = device.queue().commands;
  const gpupc::Buffer<char> from = device.upload(std::vector<char>(bytes, 1)), to = device.allocate<char>(bytes);
  const auto copy = [&](int count) {
    for (int k = 0; k < count; ++k) queue.enqueueCopyBuffer(from.buffer(), to.buffer(), 0, 0, bytes);
    queue.finish();
  };
  const int count = device.traits().gpu ? 50 : 3;
  copy(count);
  return 2e-9 * count * static_cast<double>(bytes) / seconds([&] { copy(count); });
}

std::string default_methods(const System &system) {
  std::string methods = "gpuisai;gpuilu;jacobi;ilu";
  methods += system.block_size > 1 && !system.suits_cg() ? ";gpuamg;gpucpr" : ";gpuamg";
#ifdef BENCH_VIENNACL
  methods += ";viennacl";
#endif
#ifdef BENCH_CUSPARSE
  methods += system.block_size > 1 ? ";cusparse;cusparse-bsr" : ";cusparse";
#endif
  return methods;
}

std::unique_ptr<Method> make_method(const Task &task, const std::string &description) {
  const std::string name = description.substr(0, description.find(' '));
#ifdef BENCH_VIENNACL
  if (name == "viennacl") return viennacl_method(task, option("-gpupc_device", ""));
#endif
#ifdef BENCH_CUSPARSE
  if (name == "cusparse" || name == "cusparse-bsr") return cusparse_method(task, name == "cusparse-bsr");
#endif
  if (name == "viennacl" || name.rfind("cusparse", 0) == 0) throw std::runtime_error("this build does not have it");
  return petsc_method(task, name, description.substr(name.size()));
}

Result measure(const Task &task, const std::string &description) {
  Result result{description, "converged", NAN, NAN, NAN, NAN, NAN, {}};
  std::vector<double> x(task.rhs.size());
  try {
    // A set-up is timed with one iteration, so that nothing can be put off.
    const auto set_up = [&](Method &method) { return 1e3 * seconds([&] { method.set_up(), method.solve(1, x); }); };
    if (description != "ilu") {  // kernels are compiled outside the figures
      const std::unique_ptr<Method> rehearsal = make_method(task, description);
      rehearsal->set_up();
      rehearsal->solve(std::min(task.most_iterations, 3), x);
    }
    const std::unique_ptr<Method> method = make_method(task, description);
    result.setup_ms = set_up(*method);
    result.resetup_ms = set_up(*method);
    result.solve_ms = 1e3 * seconds([&] { result.iterations = method->solve(task.most_iterations, x); });
    result.traffic = method->traffic();
  } catch (const std::exception &error) {
    const std::string message = error.what();
    result.outcome = message.substr(0, message.find('\n'));
    return result;
  }
  const std::vector<double> product = task.system.times(x);
  const auto squared_gap = [](double a, double b) { return (a - b) * (a - b); };
  const std::vector<double> &b = task.rhs;
  result.residual = std::sqrt(std::inner_product(b.begin(), b.end(), product.begin(), 0.0, std::plus<>(), squared_gap) /
                              std::inner_product(b.begin(), b.end(), b.begin(), 0.0));
  if (!(result.residual <= 2 * task.tolerance)) result.outcome = "not converged";
  return result;
}

// Returns whether any method converged.
bool run(System system, const Report &report) {
  const std::string block_size = option("-block_size", "");
  if (!block_size.empty()) system = system.with_block_size(positive<int>("-block_size", block_size));
  std::vector<double> solution(system.size());
  for (std::size_t i = 0; i < solution.size(); ++i) solution[i] = 1 + std::sin(static_cast<double>(i));
  const Task task{system, system.times(solution), option("-ksp_type", system.suits_cg() ? "cg" : "bcgs"),
                  positive<double>("-ksp_rtol", option("-ksp_rtol", "1e-8")),
                  positive<int>("-ksp_max_it", option("-ksp_max_it", "5000"))};
  report.start(task);
  bool converged = false;
  for (const std::string &method : split(option("-methods", default_methods(system).c_str()), ';')) {
    // On a terminal the row then takes this line's place.
    std::cerr << "running " << method << " on " << system.name << (isatty(2) ? "" : "\n") << std::flush;
    const Result result = measure(task, method);
    if (isatty(2)) std::cerr << "\r\033[K" << std::flush;
    report.add(task, result);
    converged |= result.outcome == "converged";
  }
  return converged;
}

bool run_all() {
  int ranks = 1;
  MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  if (ranks > 1) throw std::runtime_error("it runs on one rank");
  check(PetscPushErrorHandler(PetscReturnErrorHandler, nullptr));
  check(GPUPCRegisterAll());
  PetscBool csv = PETSC_FALSE;
  check(PetscOptionsGetBool(nullptr, nullptr, "-csv", &csv, nullptr));
  const gpupc::Device device = gpupc::Device::open(option("-gpupc_device", ""), 0);
  const Report report(csv, device.traits().name + (device.traits().gpu ? "" : " (a CPU)"), copy_rate(device));
  bool all_solved = true;
  const std::vector<std::string> files = split(option("-file", ""), ',');
  for (const std::string &path : files) all_solved &= run(read_system(path), report);
  for (const std::string &name : split(option("-problem", files.empty() ? "elasticity" : ""), ',')) {
    for (const std::string &size : split(option("-size", "32"), ',')) {
      all_solved &= run(make_problem(name, positive<int>("-size", size)), report);
    }
  }
  return all_solved;
}

}  // namespace
}  // namespace bench

// Exits with 1 if no method solved some system, and with 2 for bad input.
int main(int argc, char **argv) {
  for (int k = 1; k < argc; ++k) {
    const std::string word = argv[k];
    const bool help = word == "-h" || word == "-help" || word == "--help";
    if (!help && (k > 1 || word[0] == '-')) continue;
    (help ? std::cout : std::cerr) << bench::usage;
    return help ? 0 : 2;
  }
  if (PetscInitialize(&argc, &argv, nullptr, nullptr) != 0) return 2;
  int status = 2;
  try {
    status = bench::run_all() ? 0 : 1;
    bench::check(PetscOptionsLeft(nullptr));
  } catch (const std::exception &error) {
    std::cerr << "gpupc-bench: " << error.what() << '\n';
  }
  return PetscFinalize() != 0 ? 2 : status;
}
