#pragma once
#include "inclusions.hpp"
#include "system.hpp"

namespace bench {

// Linear elasticity on an irregular mesh of tetrahedra: a steel cube with a bore, clamped on one face. Before the bore
// it has side^3 nodes.
System tetrahedra(int side, Inclusions inclusions);

}  // namespace bench
