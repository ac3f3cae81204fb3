#pragma once
#include <map>
#include <optional>

#include "precond/triangles.hpp"

namespace gpupc {

struct IsaiChoice {
  int power = 1;
  int relaxations = 0;
  double error = 0;           // of the approximate solves, if it was measured
  bool exact_solves = false;  // in their place, as no choice was good enough
};

// Incomplete sparse approximate inverses of both factors. Their patterns are kept from one set of values to the
// next.
class Isai {
 public:
  explicit Isai(const Analysis &analysis) : analysis_(analysis) {}

  Triangles invert(const Triangles &factors, int power);
  // The cheapest power and relaxations, of those that the settings leave open, whose error is small enough.
  // Their inverses go to `inverses`.
  IsaiChoice choose(const Factors &factors, const Settings &settings, Triangles &inverses);

 private:
  // The rows that are too long for one work-item.
  struct LongRows {
    int threshold = 0;
    std::size_t count = 0;
    Buffer list;
  };
  struct Power {
    std::optional<TrianglePatterns> patterns;  // none if they were refused
    std::int64_t entries = 0;
    LongRows lower, upper;
  };

  struct Residual {
    double mean = 0;        // the root of the mean square
    bool has_peak = false;  // some entry is three times the probe's, which the mean of a large matrix would hide
  };

  const Power &power_of(int power, std::int64_t limit);
  LongRows find_long_rows(PatternView pattern) const;
  Residual error_of(const Triangles &factors, const Triangles &inverses, const Buffer &weights, int relaxations) const;

  const Analysis &analysis_;
  std::map<int, Power> powers_;
};

}  // namespace gpupc
