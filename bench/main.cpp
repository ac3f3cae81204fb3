// gpupc-bench: what would these preconditioners do for this matrix on this device?
#include <unistd.h>

#include <algorithm>
#include <future>
#include <iostream>
#include <sstream>

#include "device/device.hpp"
#include "files.hpp"
#include "gpupc.h"
#include "measurement.hpp"
#include "petsc/mpi_ranks.hpp"
#include "petsc_system.hpp"
#include "problems.hpp"
#include "report.hpp"

namespace bench {
namespace {

constexpr const char *usage = R"(gpupc-bench: times preconditioners on one matrix, on one rank or under mpiexec.

  -problem NAME,...   poisson, convection, elasticity (the default), reservoir, tetrahedra, stokes, maxwell,
                      unstructured, shuffled
  -size N,...         nodes along a side of those cubes (default 32)
  -file PATH,...      PETSc binary or Matrix Market (.mtx, .mtx.gz) files instead
  -rhs PATH,...       a right-hand side for each file, in either format
  -near_null_space PATH,...
                      for each file, vectors such as the rigid-body modes, for multigrid
  -block_size N       store the matrix as BAIJ with this block size
  -methods "M;M..."   each a name, and perhaps its PC options: "gpuilu;gpuilu -pc_gpuilu_solve_sweeps 3"
                      Names: gpuamg, gpucpr, gpuisai, gpuilu, gpuicc, gpuilut, gpujacobi, viennacl (Chow-Patel),
                      cusparse, cusparse-bsr, cusparse-multicolor, and PETSc's own PC types, such as ilu, gamg and
                      hypre. The default is most of these. For stokes there is also schur-TYPE, and for maxwell
                      gpuams and hypre-ams.
  -ksp_type TYPE      default: cg if the matrix is symmetric with a positive diagonal, else bcgs
  -ksp_rtol TOL       default 1e-8, on the unpreconditioned residual
  -ksp_max_it N       default 5000
  -steps              also time twelve Newton steps, over which the values change
  -gpupc_device D     gpu, cpu, an index or part of a name
  -gpupc_group_size N the most ranks that share one owner of a device
  -csv                print CSV instead of a table

Without -rhs, the right-hand side is the vector that follows the matrix in a binary file, or else A x with
x_i = 1 + sin(i). Other PETSc options reach the methods that run in PETSc.
)";

std::string option(const char *name, const char *otherwise) {
  std::vector<char> value(16384);
  PetscBool found = PETSC_FALSE;
  check(PetscOptionsGetString(nullptr, nullptr, name, value.data(), value.size(), &found));
  if (found && value[0] == '\0') throw std::runtime_error(std::string(name) + " needs a value");
  return found ? value.data() : otherwise;
}

bool flag(const char *name) {
  PetscBool value = PETSC_FALSE;
  check(PetscOptionsGetBool(nullptr, nullptr, name, &value, nullptr));
  return value;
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
  std::string methods = rank_count() == 1 ? "gpuisai;gpuilu;gpujacobi;ilu" : "gpuisai;gpuilu;gpujacobi;bjacobi";
  methods += system.block_size > 1 && !system.suits_cg() ? ";gpuamg;gpucpr" : ";gpuamg";
  if (!system.edges.ends.empty()) methods += ";gpuams";
  if (rank_count() > 1) return methods;
#ifdef BENCH_VIENNACL
  methods += ";viennacl";
#endif
#ifdef BENCH_CUSPARSE
  methods += system.block_size > 1 ? ";cusparse;cusparse-bsr;cusparse-multicolor" : ";cusparse;cusparse-multicolor";
#endif
  return methods;
}

std::string name_in(const std::string &description) { return description.substr(0, description.find(' ')); }

// One of our types may also be nested in one of PETSc's.
bool uses_a_device(const std::string &description) {
  const std::string name = name_in(description);
  return description.find("gpu") != std::string::npos || name.rfind("cusparse", 0) == 0 || name == "viennacl";
}

std::unique_ptr<Method> make_method(const Task &task, const std::string &description) {
  const std::string name = name_in(description);
  if (name != "viennacl" && name.rfind("cusparse", 0) != 0) {
    return petsc_method(task, name, description.substr(name.size()));
  }
  if (rank_count() > 1) throw std::runtime_error("it runs on one rank only");
#ifdef BENCH_VIENNACL
  if (name == "viennacl") return viennacl_method(task, option("-gpupc_device", ""));
#endif
#ifdef BENCH_CUSPARSE
  if (name == "cusparse") return cusparse_method(task, Format::csr);
  if (name == "cusparse-bsr") return cusparse_method(task, Format::bsr);
  if (name == "cusparse-multicolor") {
    const Format format = task.system.block_size > 1 ? Format::bsr : Format::csr;
    return in_multicolour_order(task, [&](const Task &reordered) { return cusparse_method(reordered, format); });
  }
#endif
  throw std::runtime_error("this build does not have it");
}

std::vector<double> default_rhs(const System &system) {
  std::vector<double> solution(system.size());
  for (std::size_t i = 0; i < solution.size(); ++i) solution[i] = 1 + std::sin(static_cast<double>(i));
  return system.times(solution);
}

struct Input {
  System system;
  System doubled;                // see History
  std::vector<double> rhs = {};  // empty for the default
  Columns near_null_space = {};
};

// The paths of an option that has one for each of -file's, or none.
std::vector<std::string> paths_for_files(const char *name, std::size_t files) {
  std::vector<std::string> paths = split(option(name, ""), ',');
  if (!paths.empty() && paths.size() != files) {
    throw std::runtime_error(std::string(name) + " takes one path for each of -file's " + std::to_string(files));
  }
  paths.resize(files);
  return paths;
}

// A file does not tell its coefficients. So a storage term grows instead, in the first fifth of the rows.
System with_more_storage(System system) {
  constexpr double storage = 0.002;  // of the diagonal
  const int size = system.block_size;
  for (int i = 0; 5 * i < system.block_rows(); ++i) {
    for (int at = system.start[i]; at < system.start[i + 1]; ++at) {
      for (int r = 0; r < size && system.column[at] == i; ++r) {
        system.values[(static_cast<std::size_t>(at) * size + r) * size + r] *= 1 + storage;
      }
    }
  }
  return system;
}

Input built_in_input(const std::string &name, int size) {
  std::future<System> doubled = std::async(std::launch::async, make_problem, name, size, Inclusions{2});
  return {make_problem(name, size), doubled.get()};
}

// The last two paths may be empty.
Input read_input(const std::string &path, const std::string &rhs_path, const std::string &near_null_space_path) {
  SystemFile file = read_system(path);
  Input input{file.system, with_more_storage(file.system), std::move(file.rhs)};
  if (!rhs_path.empty()) {
    Columns sides = read_columns(rhs_path, input.system.size());
    if (sides.size() > 1) std::clog << "gpupc-bench: using the first of the right-hand sides in " << rhs_path << '\n';
    input.rhs = std::move(sides.front());
  }
  if (!near_null_space_path.empty()) input.near_null_space = read_columns(near_null_space_path, input.system.size());
  return input;
}

// Returns whether any method converged.
bool run(Input input, const Report &report) {
  System &system = input.system;
  const std::string block_size = option("-block_size", "");
  for (System *each : {&system, &input.doubled}) {
    if (!block_size.empty()) *each = each->with_block_size(positive<int>("-block_size", block_size));
  }
  const History history{std::move(input.doubled.values), flag("-steps")};
  if (input.rhs.empty()) input.rhs = default_rhs(system);
  if (std::all_of(input.rhs.begin(), input.rhs.end(), [](double value) { return value == 0; })) {
    throw std::runtime_error("the right-hand side of " + system.name + " is zero");
  }
  const Task task{system,
                  std::move(input.rhs),
                  std::move(input.near_null_space),
                  option("-ksp_type", system.suits_cg() ? "cg" : "bcgs"),
                  positive<double>("-ksp_rtol", option("-ksp_rtol", "1e-8")),
                  positive<int>("-ksp_max_it", option("-ksp_max_it", "5000"))};
  report.start(task);
  bool converged = false;
  for (const std::string &method : split(option("-methods", default_methods(system).c_str()), ';')) {
    // On a terminal the row then takes this line's place.
    std::clog << "running " << method << " on " << system.name << (isatty(2) ? "" : "\n") << std::flush;
    const Result result =
        measure(task, history, {method, uses_a_device(method), [&] { return make_method(task, method); }});
    if (isatty(2)) std::clog << "\r\033[K" << std::flush;
    report.add(task, result);
    converged |= result.outcome == "converged";
  }
  return converged;
}

// On the first rank only, as the others' contexts would take the device's memory.
DeviceSummary measure_device() {
  DeviceSummary summary;
  gpupc::mpi_ranks(PETSC_COMM_WORLD)->together([&] {
    if (!is_first_rank()) return;
    const gpupc::Device device = gpupc::Device::open(option("-gpupc_device", ""));
    summary = {device.traits().name, device.traits().gpu, copy_rate(device)};
  });
  return summary;
}

bool run_all() {
  if (!is_first_rank()) {
    for (std::ostream *stream : {&std::cout, &std::clog}) stream->setstate(std::ios::failbit);
  }
  check(PetscPushErrorHandler(PetscReturnErrorHandler, nullptr));
  check(GPUPCRegisterAll());
  const Report report(flag("-csv") ? Report::Style::csv : Report::Style::table, measure_device(), rank_count());
  bool all_solved = true;
  const std::vector<std::string> files = split(option("-file", ""), ',');
  const std::vector<std::string> sides = paths_for_files("-rhs", files.size());
  const std::vector<std::string> spaces = paths_for_files("-near_null_space", files.size());
  for (std::size_t k = 0; k < files.size(); ++k) all_solved &= run(read_input(files[k], sides[k], spaces[k]), report);
  for (const std::string &name : split(option("-problem", files.empty() ? "elasticity" : ""), ',')) {
    for (const std::string &size : split(option("-size", "32"), ',')) {
      all_solved &= run(built_in_input(name, positive<int>("-size", size)), report);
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
