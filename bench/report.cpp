#include "report.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <sstream>

namespace bench {
namespace {

std::string number(double value, int digits, const char *missing, bool scientific = false) {
  std::ostringstream out;
  out << (scientific ? std::scientific : std::fixed) << std::setprecision(digits) << value;
  return std::isnan(value) ? missing : out.str();
}

std::vector<std::string> cells(const Result &result, const char *missing) {
  return {number(result.iterations, 0, missing),         number(result.residual, 1, missing, true),
          number(result.setup_ms, 2, missing),           number(result.resetup_ms, 2, missing),
          number(result.solve_ms, 2, missing),           number(result.traffic.memory_mb, 1, missing),
          number(result.traffic.apply_rate, 0, missing), number(result.traffic.product_rate, 0, missing)};
}

std::string field(const std::string &text) {
  std::ostringstream out;
  out << std::quoted(text, '"', '"');
  return text.find_first_of(",\"\n") == std::string::npos ? text : out.str();
}

void print_row(const std::string &method, const std::vector<std::string> &row, const std::string &note) {
  constexpr int first_width = 13;
  std::cout << std::left << std::setw(first_width) << method << std::right;
  if (method.size() > first_width) std::cout << '\n' << std::string(first_width, ' ');
  for (const std::string &cell : row) std::cout << std::setw(11) << cell;
  std::cout << (note.empty() ? "" : "  ") << note << std::endl;
}

double matrix_mb(const System &system) {
  return 1e-6 * static_cast<double>(sizeof(double) * system.values.size() +
                                    sizeof(int) * (system.column.size() + system.start.size()));
}

}  // namespace

Report::Report(Style style, DeviceSummary device, int ranks)
    : style_(style), device_(std::move(device)), ranks_(ranks) {
  if (style_ == Style::csv) {
    std::cout << "device,copy_gbs,problem,unknowns,block_size,matrix_mb,krylov,method,iterations,residual,setup_ms,"
                 "resetup_ms,solve_ms,memory_mb,apply_gbs,matmult_gbs,outcome,step_ms,ranks\n";
  } else {
    std::cout << "Device: " << device_name() << ", which copies at " << number(device_.copy_rate, 0, "") << " GB/s\n";
    if (ranks_ > 1) std::cout << "Ranks: " << ranks_ << '\n';
    if (!device_.gpu) std::cout << "No GPU is in use, so the times below say nothing about one.\n";
  }
}

void Report::start(const Task &task) const {
  if (style_ == Style::csv) return;
  const System &system = task.system;
  std::cout << '\n'
            << system.name << ": " << system.size() << " unknowns, block size " << system.block_size << ", "
            << system.values.size() << " entries (" << number(matrix_mb(system), 1, "") << " MB); " << task.krylov
            << " to " << task.tolerance << '\n';
  print_row("method", {"iterations", "true", "set-up", "new values", "solve", "device", "apply", "MatMult"}, "");
  print_row("", {"", "residual", "ms", "ms", "ms", "MB", "GB/s", "GB/s"}, "");
}

void Report::add(const Task &task, const Result &result) const {
  if (style_ == Style::table) {
    const std::string step = std::isnan(result.step_ms) ? "" : "a step: " + number(result.step_ms, 2, "") + " ms";
    return print_row(result.method, cells(result, "-"), result.outcome == "converged" ? step : result.outcome);
  }
  const System &system = task.system;
  std::cout << field(device_name()) << ',' << number(device_.copy_rate, 0, "") << ',' << field(system.name) << ','
            << system.size() << ',' << system.block_size << ',' << number(matrix_mb(system), 1, "") << ','
            << task.krylov << ',' << field(result.method);
  for (const std::string &cell : cells(result, "")) std::cout << ',' << cell;
  std::cout << ',' << field(result.outcome) << ',' << number(result.step_ms, 2, "") << ',' << ranks_ << std::endl;
}

}  // namespace bench
