// A KSP makes its work vectors, and is given its callbacks, before its PC sees it. So the types that may be resident
// need a few hooks from the start.
#pragma once

namespace gpupc {

// Wraps their constructors, which from now on add those hooks.
void reach_into_krylov_types();

}  // namespace gpupc
