#pragma once
#include <array>
#include <cmath>

namespace bench {

// Eight balls of another material, one in each octant of the unit cube. Together they fill a fifth of it.
struct Inclusions {
  double contrast = 1;  // of their coefficient to the rest's

  double coefficient_at(const std::array<double, 3> &place) const {
    constexpr double radius = 0.18;
    const auto from_centre = [&](int axis) { return std::abs(place[axis] - 0.5) - 0.25; };
    return std::hypot(from_centre(0), from_centre(1), from_centre(2)) < radius ? contrast : 1;
  }
};

}  // namespace bench
