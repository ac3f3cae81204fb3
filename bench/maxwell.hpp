#pragma once
#include <functional>

#include "mesh.hpp"
#include "system.hpp"

namespace bench {

struct Material {
  double reluctivity = 1;
  double conductivity = 1;  // times the frequency, or over the time step
};

// The edges on a conducting wall are kept, as rows and columns of the identity.
enum class Walls { conducting, natural };

// curl reluctivity curl u + conductivity u, in lowest-order edge elements on the bored cube of mesh.hpp, scaled to a
// side of 1. The walls are its six faces. An element has the material at its centre.
System maxwell(int side, const std::function<Material(const Place &)> &material_at, Walls walls = Walls::conducting);

}  // namespace bench
