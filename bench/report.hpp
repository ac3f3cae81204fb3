#pragma once
#include "method.hpp"

namespace bench {

struct Result {
  std::string method;
  std::string outcome;  // "converged", or what went wrong
  double iterations = NAN, residual = NAN;
  double setup_ms = NAN, resetup_ms = NAN, solve_ms = NAN;
  Traffic traffic;
};

// Prints results to standard output as they come, as a table or as CSV.
class Report {
 public:
  // `copy_rate` is in GB/s, counting bytes read and bytes written.
  Report(bool csv, std::string device, double copy_rate);

  void start(const Task &task) const;
  void add(const Task &task, const Result &result) const;

 private:
  bool csv_;
  std::string device_;
  double copy_rate_;
};

}  // namespace bench
