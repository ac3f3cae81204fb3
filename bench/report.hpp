#pragma once
#include "method.hpp"

namespace bench {

struct Result {
  std::string method;
  std::string outcome;  // "converged", or what went wrong
  double iterations = NAN, residual = NAN;
  double setup_ms = NAN, resetup_ms = NAN, solve_ms = NAN, step_ms = NAN;
  Traffic traffic = {};
};

struct DeviceSummary {
  std::string name;
  bool gpu;
  double copy_rate;  // in GB/s, counting bytes read and bytes written
};

// Prints results to standard output as they come, as a table or as CSV.
class Report {
 public:
  enum class Style { table, csv };
  Report(Style style, DeviceSummary device, int ranks);

  void start(const Task &task) const;
  void add(const Task &task, const Result &result) const;

 private:
  std::string device_name() const { return device_.name + (device_.gpu ? "" : " (a CPU)"); }

  Style style_;
  DeviceSummary device_;
  int ranks_;
};

}  // namespace bench
