#pragma once
#include "inclusions.hpp"
#include "system.hpp"

namespace bench {

// The Jacobian of one implicit step of three-phase flow on side^3 flat cells of layered rock. A cell's unknowns are the
// pressure and two saturations, and its equations the balances of the three phases.
System reservoir(int side, Inclusions inclusions);

}  // namespace bench
