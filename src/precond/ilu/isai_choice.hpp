#pragma once
#include "precond/ilu/isai.hpp"
#include "precond/ilu/parameters.hpp"

namespace gpupc {

struct IsaiChoice {
  int power = 1;
  int steps = 0;
  double error = 0;           // of the approximate solves, if it was measured
  bool exact_solves = false;  // in their place, as no choice was good enough
};

// The cheapest power and steps, of those that `asked` leaves open, whose error is small enough; and their inverses.
std::pair<IsaiChoice, Triangles> choose_isai(Isai &isai, const Factors &factors, const IsaiSolve &asked);

}  // namespace gpupc
